"""The paths outside a project that the policy knows by name: credentials, caches, sockets and devices."""

import os
import sys
from contextlib import suppress

from soloncode.workspace.project import expand_home

_CREDENTIALS = """
~/.ssh ~/.gnupg/private-keys-v1.d ~/.gnupg/secring.gpg ~/.password-store ~/.local/share/keyrings
~/.netrc ~/.authinfo ~/.git-credentials ~/.pypirc ~/.pgpass ~/.my.cnf ~/.gem/credentials ~/.vault-token
~/.aws ~/.azure ~/.oci ~/.kube ~/.boto ~/.s3cfg ~/.docker/config.json ~/.terraform.d/credentials.tfrc.json
~/.bash_history ~/.zsh_history ~/.local/share/fish/fish_history ~/.mozilla ~/.soloncode
~/.claude/.credentials.json ~/.claude.json ~/.codex/auth.json ~/.gemini/oauth_creds.json
~/.local/share/opencode/auth.json
$CARGO_HOME/credentials $CARGO_HOME/credentials.toml $XDG_CACHE_HOME/huggingface/token
$XDG_CONFIG_HOME/git/credentials $XDG_CONFIG_HOME/gh/hosts.yml $XDG_CONFIG_HOME/glab-cli $XDG_CONFIG_HOME/hub
$XDG_CONFIG_HOME/gcloud $XDG_CONFIG_HOME/op $XDG_CONFIG_HOME/rclone $XDG_CONFIG_HOME/sops
$XDG_CONFIG_HOME/github-copilot $XDG_CONFIG_HOME/containers/auth.json
$XDG_CONFIG_HOME/io.datasette.llm/keys.json $XDG_CONFIG_HOME/google-chrome $XDG_CONFIG_HOME/chromium
$GOOGLE_APPLICATION_CREDENTIALS $AWS_SHARED_CREDENTIALS_FILE $AWS_WEB_IDENTITY_TOKEN_FILE
"""
_MACOS_CREDENTIALS = "~/Library/Keychains ~/Library/Cookies ~/Library/Safari"
_MACOS_APPLICATIONS = (  # those with logins or keys under ~/Library/Application Support
    *("Google/Chrome", "Chromium", "Firefox", "BraveSoftware", "Microsoft Edge", "1Password", "Bitwarden"),
    *("Bitwarden CLI", "Claude", "Code/User/globalStorage", "Cursor/User/globalStorage", "glab-cli", "sops"),
    *("io.datasette.llm/keys.json", "pypoetry/auth.toml", "doctl", "com.vercel.cli", "Slack"),
)
# These hold passwords beside the address of a private registry. Without them a build would fail, or
# quietly fetch from the public registry, so they stay readable and their secrets are masked.
_BUILD_SETTINGS = "~/.npmrc ~/.m2/settings.xml $GRADLE_USER_HOME/gradle.properties"

# By the programs that use them. Never a tool's whole folder: its `bin` runs outside the sandbox.
_CACHES = {
    "pip pip3": "$PIP_CACHE_DIR $XDG_CACHE_HOME/pip",
    "uv": "$UV_CACHE_DIR $XDG_CACHE_HOME/uv",
    "poetry": "$XDG_CACHE_HOME/pypoetry",
    "pre-commit": "$PRE_COMMIT_HOME $XDG_CACHE_HOME/pre-commit",
    "npm": "$npm_config_cache $NPM_CONFIG_CACHE ~/.npm",
    "yarn": "$XDG_CACHE_HOME/yarn ~/.yarn/berry",
    "pnpm": "$XDG_CACHE_HOME/pnpm ~/.local/share/pnpm/store",
    "bun": "~/.bun/install/cache",
    "deno": "$XDG_CACHE_HOME/deno",
    "cargo": "$CARGO_HOME/registry $CARGO_HOME/git $CARGO_TARGET_DIR",
    "go": "$GOCACHE $GOMODCACHE $XDG_CACHE_HOME/go-build $GOPATH/pkg",
    "golangci-lint": "$XDG_CACHE_HOME/golangci-lint",
    "mvn mvnw": "~/.m2/repository ~/.m2/wrapper",
    "gradle gradlew": " ".join(
        f"$GRADLE_USER_HOME/{name}"
        for name in ("caches", "daemon", "jdks", "native", "notifications", "workers", "wrapper", ".tmp")
    ),
    "sbt": "~/.ivy2 ~/.sbt/boot $XDG_CACHE_HOME/coursier",
    "dotnet": "~/.nuget/packages ~/.local/share/NuGet",
    "composer": "$XDG_CACHE_HOME/composer",
    "bundle": "~/.bundle/cache",
    "ccache": "$CCACHE_DIR $XDG_CACHE_HOME/ccache",
    "bazel": "$XDG_CACHE_HOME/bazel",
    "zig": "$XDG_CACHE_HOME/zig",
}
_CACHES_IF_PRESENT = "$XDG_CACHE_HOME/node $XDG_CACHE_HOME/node-gyp $XDG_CACHE_HOME/sccache ~/.ccache"
_MACOS_CACHES = "~/Library/Caches ~/Library/pnpm/store"
# The names of sockets behind which nothing runs commands: key agents, databases, the log and user accounts.
# Seatbelt reads this pattern too, so it keeps to POSIX syntax.
HARMLESS_SOCKETS = (
    r"/(agent\.[0-9]+|ssh-auth\.sock|S\.(gpg-agent|keyboxd|scdaemon)[a-z.]*|\.s\.PGSQL\.[0-9]+"
    r"|[^/]*(postgres|mysql|mariadb|redis|valkey|mongo|memcached|database)[^/]*|(db|pg)\.sock(et)?)$"
    r"|^/dev/log$|/systemd/(journal|userdb)/[^/]*$|/sss/pipes/nss$|^/private/var/run/syslog$"
)
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts", "dri", "kfd", "dxg")
_DEFAULTS = {
    "$XDG_CACHE_HOME": "~/.cache",
    "$XDG_CONFIG_HOME": "~/.config",
    "$CARGO_HOME": "~/.cargo",
    "$GRADLE_USER_HOME": "~/.gradle",
    "$GOPATH": "~/go",
}


def credential_stores() -> list[str]:
    stores = _expand(_CREDENTIALS)
    if sys.platform == "darwin":
        stores += _expand(_MACOS_CREDENTIALS)
        stores += [expand_home(f"~/Library/Application Support/{name}") for name in _MACOS_APPLICATIONS]
    return stores


def agent_sockets() -> list[str]:
    return [os.path.realpath(path) for path in _expand("$SSH_AUTH_SOCK")]


def build_settings() -> list[str]:
    return _expand(_BUILD_SETTINGS)


def public_ssh_files() -> list[str]:
    """What `ssh` and `git` read when the keys are with an agent."""
    folder = expand_home("~/.ssh")
    with suppress(OSError):
        public = ("config", "config.d", "known_hosts", "known_hosts2", "allowed_signers")
        return [f"{folder}/{name}" for name in os.listdir(folder) if name in public or name.endswith(".pub")]
    return []


def devices() -> list[str]:
    return [f"/dev/{name}" for name in os.listdir("/dev") if name in _DEVICES or name.startswith("nvidia")]


def build_caches() -> list[str]:
    caches = _expand(" ".join([*_CACHES.values(), _CACHES_IF_PRESENT]))
    if sys.platform == "darwin":
        caches += _expand(_MACOS_CACHES)
    return caches


def missing_caches(root: str) -> list[str]:
    """The caches that an installed tool has yet to make, and could not make from inside the sandbox."""
    places = [root, f"{root}/.venv/bin", f"{root}/node_modules/.bin", *os.get_exec_path()]
    folders = [folder for folder in dict.fromkeys(places) if os.path.isdir(folder)]
    return [
        path
        for programs, caches in _CACHES.items()
        if (missing := [path for path in _expand(caches) if not os.path.lexists(path)])
        and any(os.access(f"{folder}/{name}", os.X_OK) for name in programs.split() for folder in folders)
        for path in missing
    ]


def _expand(names: str) -> list[str]:
    paths = []
    for name in names.split():
        first, slash, rest = name.partition("/")
        base = first if first == "~" else os.environ.get(first[1:]) or _DEFAULTS.get(first, "")
        if os.path.isabs(base := expand_home(base)):
            paths.append(os.path.normpath(base + slash + rest))
    return paths
