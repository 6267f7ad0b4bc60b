#!/usr/bin/env bash
# The Action's first step: installs soloncode in a virtual environment of its own, once a job.
set -euo pipefail

venv=$RUNNER_TEMP/soloncode-venv
[ -x "$venv/bin/soloncode" ] && exit 0

python=$("$ACTION_PYTHON" -I -c 'import sys; print(sys.executable)')
source=$(cd "$GITHUB_ACTION_PATH" && pwd)
# In the checkout, uv would take its package index from a file that the pull request can write.
cd "$RUNNER_TEMP"

pip_install=(-I -m pip install --quiet --disable-pip-version-check --no-compile)

with_uv() {
    local uv
    if ! uv=$(command -v uv); then
        "$python" "${pip_install[@]}" --no-deps --target soloncode-uv uv || return
        uv=$PWD/soloncode-uv/bin/uv
    fi
    "$uv" venv --quiet --python "$python" "$venv" && "$uv" pip install --quiet --python "$venv" "$source"
}

with_pip() {
    "$python" -I -m venv --clear "$venv"
    "$venv/bin/python" "${pip_install[@]}" "$source"
}

# uv does not read pip's settings, and a company's mirror may be named only there.
if [ -n "${PIP_INDEX_URL:-}" ] && [ -z "${UV_DEFAULT_INDEX:-}${UV_INDEX_URL:-}" ]; then
    export UV_DEFAULT_INDEX=$PIP_INDEX_URL
fi
with_uv || with_pip
