name: optriage
description: Answers issues on a model converter with the ops and constraints that block the model, and scaffolds handlers.
branding:
  icon: search
  color: blue

inputs:
  mode:
    description: "`triage`, `scaffold`, `issues` for both, `reproduce`, `report`, `diff`, or `install` to run the command line in later steps."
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
  auto-reproduce:
    description: With `hand-over`, order a reproduction whenever triage leaves a reported failure unexplained.
    default: "false"
  hand-over:
    description: Triage leaves reproductions and scaffolds to later jobs, which it starts by the outputs `order` and `scaffold`.
    default: "false"
  order:
    description: For the modes `reproduce` and `report`, the triage job's output of that name.
    default: ""
  missing-ops:
    description: For `auto-scaffold` in the mode `scaffold`, the triage job's output of that name.
    default: ""
  converter-python:
    description: An interpreter that can run the converter and its tests. By default, one is made when it is needed.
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
  order:
    description: With `hand-over`, what to reproduce. It is empty if there is nothing.
    value: ${{ steps.triage.outputs.order }}
  scaffold:
    description: With `hand-over`, `true` if there is something to scaffold.
    value: ${{ steps.triage.outputs.scaffold }}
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
      run: python3 -I "$GITHUB_ACTION_PATH/scripts/install_action.py"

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
        INPUT_MODE: ${{ inputs.mode }}
        INPUT_HAND_OVER: ${{ inputs.hand-over }}
        INPUT_AUTO_REPRODUCE: ${{ inputs.auto-reproduce }}
        INPUT_AUTO_SCAFFOLD: ${{ inputs.auto-scaffold }}
      run: '"$PYTHON" -I -m bot.github.action triage'

    - id: reproduce
      name: Run the converter in the sandbox, without a token
      if: inputs.mode == 'reproduce'
      shell: bash
      env:
        PYTHON: ${{ steps.install.outputs.python }}
        INPUT_ORDER: ${{ inputs.order }}
        INPUT_SOURCE: ${{ inputs.source }}
        INPUT_CONVERTER: ${{ inputs.converter }}
        INPUT_REGISTRY: ${{ inputs.registry }}
        INPUT_BACKEND: ${{ inputs.backend }}
        INPUT_ALLOWED_HOSTS: ${{ inputs.allowed-hosts }}
        INPUT_CONVERTER_PYTHON: ${{ inputs.converter-python }}
      run: '"$PYTHON" -I -m bot.github.action reproduce'

    - id: report
      name: Report what the run saw
      if: inputs.mode == 'report'
      shell: bash
      env:
        PYTHON: ${{ steps.install.outputs.python }}
        GITHUB_TOKEN: ${{ inputs.token }}
        INPUT_HOME: ${{ steps.install.outputs.home }}
        INPUT_ORDER: ${{ inputs.order }}
        INPUT_SOURCE: ${{ inputs.source }}
        INPUT_CONVERTER: ${{ inputs.converter }}
        INPUT_REGISTRY: ${{ inputs.registry }}
        INPUT_BACKEND: ${{ inputs.backend }}
        INPUT_LABELS: ${{ inputs.labels }}
        INPUT_ALLOWED_HOSTS: ${{ inputs.allowed-hosts }}
        INPUT_LOGIN: ${{ inputs.login }}
      run: '"$PYTHON" -I -m bot.github.action report'

    - id: choose
      name: Choose the ops to scaffold
      if: inputs.mode == 'scaffold' || steps.triage.outputs.scaffold-in-this-job == 'true'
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
        INPUT_ALLOWED_HOSTS: ${{ inputs.allowed-hosts }}
        INPUT_AUTO_SCAFFOLD: ${{ inputs.auto-scaffold }}
        INPUT_MISSING_OPS: ${{ steps.triage.outputs.missing-ops || inputs.missing-ops }}
      run: '"$PYTHON" -I -m bot.github.action choose'

    - id: test
      name: Run the generated tests, without a token
      if: steps.choose.outputs.batches != '' || steps.choose.outputs.bugs != ''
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
        INPUT_BUGS: ${{ steps.choose.outputs.bugs }}
        INPUT_EXAMPLES: ${{ steps.choose.outputs.examples }}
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
        INPUT_MISSING_OPS: ${{ steps.triage.outputs.missing-ops || inputs.missing-ops }}
        INPUT_EXAMPLES: ${{ steps.choose.outputs.examples }}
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
