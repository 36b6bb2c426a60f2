name: optriage
on: { issues: { types: [opened, edited] }, issue_comment: { types: [created, edited, deleted] } } # zizmor: ignore[dangerous-triggers]
permissions: {}
jobs: # twice below, replace OWNER/optriage@000… with this project's address and a commit
  triage:
    if: ${{ !github.event.issue.pull_request && github.event.comment.user.type != 'Bot' }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    # A group for each person, so that a passer-by's comment cannot displace a run that is waiting.
    concurrency: optriage-${{ github.event.issue.number }}-${{ github.event.comment.user.id || github.event.issue.user.id }}
    permissions: { contents: read, issues: write, pull-requests: read }
    steps:
      - { uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1, with: { persist-credentials: false } } # v7.0.1
      - { uses: OWNER/optriage@0000000000000000000000000000000000000000, with: { mode: triage } }
  scaffold: # a job of its own, so that the token that may push never meets a stranger's file
    if: ${{ !github.event.issue.pull_request && github.event.action == 'created' && contains(github.event.comment.body, '/scaffold') }}
    runs-on: ubuntu-latest
    timeout-minutes: 60
    concurrency: optriage-scaffold-${{ github.event.comment.id }} # no command displaces another
    permissions: { contents: write, issues: write, pull-requests: write }
    steps:
      - { uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1, with: { persist-credentials: false } } # v7.0.1
      - { uses: OWNER/optriage@0000000000000000000000000000000000000000, with: { mode: scaffold } }
