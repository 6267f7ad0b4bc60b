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
  commands-from:
    description: >-
      Where commands, rules and project config are read: `base` (a pull request's base branch, else the
      checkout), `checkout`, or a ref.
    default: base
  post:
    description: "`auto` posts a review on its pull request; `true` posts any result; `false` posts nothing."
    default: auto
  cache:
    description: "`false` makes a review read every file again."
    default: "true"
  github-token:
    description: Fetches history and posts. A review never gets it.
    default: ${{ github.token }}
  python:
    description: The Python, 3.11 or later, that soloncode is installed with.
    default: python3

outputs:
  status:
    description: passed, failed, error, limit or interrupted.
    value: ${{ steps.run.outputs.status }}
  result:
    description: The answer, cut at 120 KB so that it fits in a variable.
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
      run: bash "$GITHUB_ACTION_PATH/scripts/install.sh"
    - name: Fetch the history
      id: prepare
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        ACTION_COMMAND: ${{ inputs.command }}
        ACTION_ARGUMENTS: ${{ inputs.arguments }}
        ACTION_STDIN_FILE: ${{ inputs.stdin-file }}
        ACTION_DIRECTORY: ${{ inputs.working-directory }}
        ACTION_COMMANDS_FROM: ${{ inputs.commands-from }}
        ACTION_POST: ${{ inputs.post }}
        ACTION_CACHE: ${{ inputs.cache }}
        ACTION_TOKEN: ${{ inputs.github-token }}
        ACTION_MATRIX_INDEX: ${{ strategy.job-index }}
      run: exec "$RUNNER_TEMP/soloncode-venv/bin/python" -Es "$GITHUB_ACTION_PATH/scripts/prepare.py"
    - name: Restore the review cache
      if: steps.prepare.outputs.cache-key != ''
      uses: actions/cache/restore@v5
      with:
        path: ${{ steps.prepare.outputs.cache-path }}
        key: ${{ steps.prepare.outputs.cache-key }}${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: ${{ steps.prepare.outputs.cache-key }}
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
        ACTION_SETUP: ${{ steps.prepare.outputs.setup }}
      run: exec "$RUNNER_TEMP/soloncode-venv/bin/python" -Es "$GITHUB_ACTION_PATH/scripts/action.py"
    # actions/cache by itself saves only when the job passes, and a failed review is what the next push follows.
    - name: Save the review cache
      if: ${{ !cancelled() && steps.prepare.outputs.cache-key != '' }}
      uses: actions/cache/save@v5
      with:
        path: ${{ steps.prepare.outputs.cache-path }}
        key: ${{ steps.prepare.outputs.cache-key }}${{ github.run_id }}-${{ github.run_attempt }}
    - name: Post the result
      if: ${{ !cancelled() && steps.prepare.outputs.post-as != '' && steps.run.outputs.result-file != '' }}
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        GITHUB_TOKEN: ${{ inputs.github-token }}
        ACTION_NAME: ${{ steps.prepare.outputs.post-as }}
        ACTION_RESULT: ${{ steps.run.outputs.result-file }}
      run: |
        "$RUNNER_TEMP/soloncode-venv/bin/soloncode" report --post --shard-alone \
          --name "$ACTION_NAME" "$ACTION_RESULT" 2>&1 ||
          echo "::warning title=soloncode::The result could not be posted. The verdict stands."
