name: optriage
description: Answers issues on a model converter with the ops and constraints that block the model, and scaffolds handlers.
branding:
  icon: search
  color: blue

inputs:
  mode:
    description: "`triage`, `scaffold`, `issues` for both, `diff`, or `install` to run the command line in later steps."
    default: issues
  source:
    description: The converter's checkout, from which the registry is read.
    default: .
  converter:
    description: For triage, a release to judge against in place of `source`, as NAME or NAME==VERSION.
    default: ""
  registry:
    description: For triage, a registry file to judge against in place of `source`.
    default: ""
  backend:
    description: One of the converter's registries. By default, the one that it would use.
    default: ""
  labels:
    description: Other names for labels, one LABEL=NAME a line. A label with no name is not used.
    default: ""
  allowed-hosts:
    description: More hosts to download models from.
    default: ""
  dry-run:
    description: Write the reply to the step summary only.
    default: "false"
  auto-scaffold:
    description: After triage, open a pull request unasked for a missing op whose generated handler passes its test.
    default: "false"
  converter-python:
    description: An interpreter that can run the converter's tests. By default, one is made when a test is to be run.
    default: ""
  token:
    description: The token for GitHub's API.
    default: ${{ github.token }}
  login:
    description: The account that the token writes as.
    default: github-actions[bot]

outputs:
  replied:
    description: "`true` if triage had something to say."
    value: ${{ steps.triage.outputs.replied }}
  comment-url:
    description: The address of the triage comment.
    value: ${{ steps.triage.outputs.comment-url }}
  labels:
    description: The labels that fit the issue, separated by commas.
    value: ${{ steps.triage.outputs.labels }}
  missing-ops:
    description: The ops that need a handler, separated by spaces.
    value: ${{ steps.triage.outputs.missing-ops }}
  pull-request-urls:
    description: The pull requests that hold the scaffolds, separated by spaces.
    value: ${{ steps.publish.outputs.pull-request-urls }}
  added-ops:
    description: The ops to which a pull request adds a handler, separated by spaces.
    value: ${{ steps.diff.outputs.added-ops }}
  untested-ops:
    description: Those of the added ops that no test mentions.
    value: ${{ steps.diff.outputs.untested-ops }}
  command:
    description: The path of the `optriage` command.
    value: ${{ steps.install.outputs.command }}

# Python runs with -I throughout, so that nothing in the checkout can be imported in optriage's place.
runs:
  using: composite
  steps:
    - id: install
      name: Install optriage
      shell: bash
      env:
        MODE: ${{ inputs.mode }}
      run: |
        case "$MODE" in
          issues | triage | scaffold | diff | install) ;;
          *) echo "::error::The input mode must be issues, triage, scaffold, diff or install." && exit 2 ;;
        esac
        cd "$RUNNER_TEMP"
        if python3 -I -c 'import bot.github.events' 2>/dev/null; then # the job has installed it already
          bin=$(python3 -I -c 'import sysconfig; print(sysconfig.get_path("scripts"))')
          echo "python=$(command -v python3)" >>"$GITHUB_OUTPUT"
        else
          home=$(mktemp -d "$RUNNER_TEMP/optriage.XXXXXX")
          bin=$home/venv/bin
          pins=$GITHUB_ACTION_PATH/constraints.txt
          python3 -I -m pip install --quiet --disable-pip-version-check --no-compile --target "$home" -c "$pins" uv
          # uv does not look in the runner's tool cache, and would download a Python on every run.
          for cached in "${RUNNER_TOOL_CACHE:-}"/Python/3.*/*/bin; do PATH=$PATH:$cached; done
          # Those that the converters' tests run on come first, then any that is there, and a download last.
          "$home/bin/uv" venv --quiet --no-python-downloads --python '>=3.11,<3.13' "$home/venv" 2>/dev/null ||
            "$home/bin/uv" venv --quiet --no-python-downloads --python '>=3.13,<3.15' "$home/venv" 2>/dev/null ||
            "$home/bin/uv" venv --quiet --python '>=3.11,<3.13' "$home/venv"
          if "$bin/python" -I -c 'import sys; sys.exit(sys.version_info < (3, 13))'; then
            pins=$GITHUB_ACTION_PATH/constraints-3.13.txt
          fi
          "$home/bin/uv" pip install --quiet --python "$bin/python" -c "$pins" "$GITHUB_ACTION_PATH"
          printf 'home=%s\npython=%s\n' "$home" "$bin/python" >>"$GITHUB_OUTPUT"
        fi
        echo "command=$bin/optriage" >>"$GITHUB_OUTPUT"

    - id: triage
      name: Answer the issue
      if: inputs.mode == 'issues' || inputs.mode == 'triage'
      shell: bash
      env:
        PYTHON: ${{ steps.install.outputs.python }}
        GITHUB_TOKEN: ${{ inputs.token }}
        INPUT_HOME: ${{ steps.install.outputs.home }}
        INPUT_SOURCE: ${{ inputs.source }}
        INPUT_CONVERTER: ${{ inputs.converter }}
        INPUT_REGISTRY: ${{ inputs.registry }}
        INPUT_BACKEND: ${{ inputs.backend }}
        INPUT_LABELS: ${{ inputs.labels }}
        INPUT_ALLOWED_HOSTS: ${{ inputs.allowed-hosts }}
        INPUT_DRY_RUN: ${{ inputs.dry-run }}
        INPUT_LOGIN: ${{ inputs.login }}
      run: '"$PYTHON" -I -m bot.github.action triage'

    - id: choose
      name: Choose the ops to scaffold
      if: >-
        inputs.mode == 'scaffold' || inputs.mode == 'issues' && steps.triage.outputs.has-command == 'true'
        || inputs.auto-scaffold != 'false' && steps.triage.outputs.missing-ops != ''
      shell: bash
      env:
        PYTHON: ${{ steps.install.outputs.python }}
        GITHUB_TOKEN: ${{ inputs.token }}
        INPUT_MODE: ${{ inputs.mode }}
        INPUT_SOURCE: ${{ inputs.source }}
        INPUT_CONVERTER: ${{ inputs.converter }}
        INPUT_REGISTRY: ${{ inputs.registry }}
        INPUT_BACKEND: ${{ inputs.backend }}
        INPUT_DRY_RUN: ${{ inputs.dry-run }}
        INPUT_LOGIN: ${{ inputs.login }}
        INPUT_AUTO_SCAFFOLD: ${{ inputs.auto-scaffold }}
        INPUT_MISSING_OPS: ${{ steps.triage.outputs.missing-ops }}
      run: '"$PYTHON" -I -m bot.github.action choose'

    - id: test
      name: Run the generated tests, without a token
      if: steps.choose.outputs.batches != ''
      continue-on-error: true # the pull request then says that its test was not run
      shell: bash
      env:
        PYTHON: ${{ steps.install.outputs.python }}
        GITHUB_TOKEN: ""
        GH_TOKEN: ""
        INPUT_HOME: ${{ steps.install.outputs.home }}
        INPUT_SOURCE: ${{ inputs.source }}
        INPUT_BACKEND: ${{ steps.choose.outputs.backend }}
        INPUT_CONVERTER_PYTHON: ${{ inputs.converter-python }}
        INPUT_BATCHES: ${{ steps.choose.outputs.batches }}
      run: '"$PYTHON" -I -m bot.github.action test'

    - id: publish
      name: Open the pull request and reply
      if: steps.choose.outputs.publish == 'true'
      shell: bash
      env:
        PYTHON: ${{ steps.install.outputs.python }}
        GITHUB_TOKEN: ${{ inputs.token }}
        INPUT_MODE: ${{ inputs.mode }}
        INPUT_SOURCE: ${{ inputs.source }}
        INPUT_CONVERTER: ${{ inputs.converter }}
        INPUT_REGISTRY: ${{ inputs.registry }}
        INPUT_BACKEND: ${{ inputs.backend }}
        INPUT_LOGIN: ${{ inputs.login }}
        INPUT_MISSING_OPS: ${{ steps.triage.outputs.missing-ops }}
        INPUT_TRIALS: ${{ steps.test.outputs.trials }}
      run: '"$PYTHON" -I -m bot.github.action publish'

    - id: diff
      name: Compare the pull request with its base
      if: inputs.mode == 'diff'
      shell: bash
      env:
        PYTHON: ${{ steps.install.outputs.python }}
        GITHUB_TOKEN: ${{ inputs.token }}
        INPUT_SOURCE: ${{ inputs.source }}
        INPUT_BACKEND: ${{ inputs.backend }}
        INPUT_LOGIN: ${{ inputs.login }}
      run: '"$PYTHON" -I -m bot.github.action diff'
