name: Triage
on:
  issues: { types: [opened, edited] }
  issue_comment: { types: [created] } # zizmor: ignore[dangerous-triggers] comments are parsed, never run
permissions: {}
jobs:
  triage:
    # A passer-by's comment starts no job, so it cannot displace one that is waiting.
    if: >-
      !github.event.issue.pull_request && (github.event.comment.author_association != 'NONE'
      || github.event.sender.id == github.event.issue.user.id || contains(github.event.comment.body, '/triage'))
    runs-on: ubuntu-latest
    timeout-minutes: 30
    concurrency: optriage-${{ github.event.issue.number }}
    permissions: { contents: read, issues: write }
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false }
      - uses: OWNER/optriage@0000000000000000000000000000000000000000 # replace with its address and a commit
