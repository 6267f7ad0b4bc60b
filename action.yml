name: soloncode
description: Run a soloncode command. The step fails when the task fails.
branding:
  icon: terminal
  color: gray-dark

inputs:
  command:
    description: A /command, with any fixed arguments, or a plain prompt.
    required: true
  arguments:
    description: Text for the command, passed whole as one argument. It is never read as an option or by a shell.
    default: ""
  model:
    description: A litellm model name. Give its key in the step's `env`.
    default: ""
  options:
    description: Options of `soloncode run`, quoted as in a shell. Keep other people's text out of them.
    default: ""
  stdin-file:
    description: A file for the command's stdin.
    default: ""
  working-directory:
    description: Where the command runs.
    default: "."
  python:
    description: The Python, 3.11 or later, that soloncode is installed with.
    default: python3

outputs:
  status:
    description: passed, failed, error, limit or interrupted.
    value: ${{ steps.run.outputs.status }}
  result:
    description: The answer, cut at 400 KB.
    value: ${{ steps.run.outputs.result }}
  exit-code:
    description: The exit code of `soloncode run`.
    value: ${{ steps.run.outputs.exit-code }}
  result-file:
    description: The path of a file with the whole JSON result.
    value: ${{ steps.run.outputs.result-file }}

runs:
  using: composite
  steps:
    # Inputs reach the scripts through the environment. An expression inside `run` would be shell code.
    - name: Install soloncode
      shell: bash
      env:
        ACTION_PYTHON: ${{ inputs.python }}
      run: |
        venv="$RUNNER_TEMP/soloncode-venv"
        if [ ! -x "$venv/bin/soloncode" ]; then
          "$ACTION_PYTHON" -I -m venv "$venv"
          "$venv/bin/pip" install --quiet --disable-pip-version-check --no-compile "$GITHUB_ACTION_PATH"
        fi
    - name: Run soloncode
      id: run
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        ACTION_COMMAND: ${{ inputs.command }}
        ACTION_ARGUMENTS: ${{ inputs.arguments }}
        ACTION_MODEL: ${{ inputs.model }}
        ACTION_OPTIONS: ${{ inputs.options }}
        ACTION_STDIN_FILE: ${{ inputs.stdin-file }}
      run: exec "$RUNNER_TEMP/soloncode-venv/bin/python" -I "$GITHUB_ACTION_PATH/scripts/action.py"
