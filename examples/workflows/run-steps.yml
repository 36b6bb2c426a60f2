# The bot for a repository that may not use third-party actions or workflows. optriage runs in `run:` steps alone.
# Replace the two values under `env`. An input of the Action is a variable here: `auto-reproduce` is INPUT_AUTO_REPRODUCE.
name: optriage
on: # zizmor: ignore[dangerous-triggers] the default branch is all that is checked out
  issues:
    types: [opened, edited]
  issue_comment:
    types: [created, edited, deleted]
env:
  OPTRIAGE_URL: https://github.com/OWNER/optriage
  OPTRIAGE_COMMIT: "0000000000000000000000000000000000000000"
permissions: {}
cache-mode: none # `permissions` does not govern the cache, and a stranger's model must not write to it

jobs:
  triage:
    if: ${{ !github.event.issue.pull_request }} # saves a runner; optriage would ignore it too
    runs-on: ubuntu-latest
    timeout-minutes: 30
    concurrency: # the two jobs that write the comment take turns, and no command is displaced
      group: optriage-${{ github.event.issue.number }}
      queue: max
    permissions:
      contents: read
      issues: write
      pull-requests: read
    outputs:
      order: ${{ steps.optriage.outputs.order }}
      scaffold: ${{ steps.optriage.outputs.scaffold }}
      missing-ops: ${{ steps.optriage.outputs.missing-ops }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - &install
        id: install
        name: Install optriage
        run: |
          git init --quiet "$RUNNER_TEMP/optriage" && cd "$RUNNER_TEMP/optriage"
          git fetch --quiet --depth 1 "$OPTRIAGE_URL" "$OPTRIAGE_COMMIT" && git checkout --quiet FETCH_HEAD
          python3 -I scripts/install_action.py
      - id: optriage
        env:
          PYTHON: ${{ steps.install.outputs.python }}
          GITHUB_TOKEN: ${{ github.token }}
          INPUT_HOME: ${{ steps.install.outputs.home }}
          INPUT_HAND_OVER: "true"
        run: '"$PYTHON" -I -m bot.github.action triage'

  reproduce: # the only job that runs the model
    needs: triage
    if: ${{ needs.triage.outputs.order }}
    runs-on: ubuntu-latest
    timeout-minutes: 45
    permissions: {}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - *install
      - id: reproduce
        env:
          PYTHON: ${{ steps.install.outputs.python }}
          INPUT_ORDER: ${{ needs.triage.outputs.order }}
        run: '"$PYTHON" -I -m bot.github.action reproduce'
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: optriage-result
          path: ${{ runner.temp }}/optriage-result
          overwrite: true
          retention-days: 1
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: reproducers
          path: ${{ runner.temp }}/optriage-reproducers
          overwrite: true
          if-no-files-found: ignore

  report:
    needs: [triage, reproduce]
    if: ${{ always() && needs.triage.outputs.order }} # a run that was killed is reported too
    runs-on: ubuntu-latest
    timeout-minutes: 30
    concurrency:
      group: optriage-${{ github.event.issue.number }}
      queue: max
    permissions:
      contents: read
      issues: write
      pull-requests: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        continue-on-error: true # there is none after a kill
        timeout-minutes: 2
        with:
          name: optriage-result
          path: ${{ runner.temp }}/optriage-result
      - *install
      - id: report
        env:
          PYTHON: ${{ steps.install.outputs.python }}
          GITHUB_TOKEN: ${{ github.token }}
          INPUT_HOME: ${{ steps.install.outputs.home }}
          INPUT_ORDER: ${{ needs.triage.outputs.order }}
        run: '"$PYTHON" -I -m bot.github.action report'

  scaffold: # the only job that may push
    needs: triage
    if: ${{ needs.triage.outputs.scaffold == 'true' }}
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: write
      issues: write
      pull-requests: write
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - *install
      - id: choose
        env:
          PYTHON: ${{ steps.install.outputs.python }}
          GITHUB_TOKEN: ${{ github.token }}
          INPUT_MISSING_OPS: ${{ needs.triage.outputs.missing-ops }}
        run: '"$PYTHON" -I -m bot.github.action choose'
      - id: test
        if: ${{ steps.choose.outputs.batches || steps.choose.outputs.bugs }}
        continue-on-error: true # the pull request then says that its test was not run
        env:
          PYTHON: ${{ steps.install.outputs.python }}
          INPUT_HOME: ${{ steps.install.outputs.home }}
          INPUT_EXAMPLES: ${{ steps.choose.outputs.examples }}
          INPUT_BATCHES: ${{ steps.choose.outputs.batches }}
          INPUT_BUGS: ${{ steps.choose.outputs.bugs }}
          INPUT_BACKEND: ${{ steps.choose.outputs.backend }}
        run: '"$PYTHON" -I -m bot.github.action test'
      - id: publish
        if: ${{ steps.choose.outputs.publish == 'true' }}
        env:
          PYTHON: ${{ steps.install.outputs.python }}
          GITHUB_TOKEN: ${{ github.token }}
          INPUT_MISSING_OPS: ${{ needs.triage.outputs.missing-ops }}
          INPUT_EXAMPLES: ${{ steps.choose.outputs.examples }}
          INPUT_TRIALS: ${{ steps.test.outputs.trials }}
        run: '"$PYTHON" -I -m bot.github.action publish'
