name: Scaffold
on:
  issue_comment: { types: [created] } # zizmor: ignore[dangerous-triggers] comments are parsed, never run
permissions: {}
jobs:
  scaffold:
    if: ${{ !github.event.issue.pull_request && contains(github.event.comment.body, '/scaffold') }}
    runs-on: ubuntu-latest
    timeout-minutes: 60
    concurrency: optriage-scaffold-${{ github.event.comment.id }} # no command displaces another
    permissions: { contents: write, issues: write, pull-requests: write }
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false } # the generated tests must not find a token
      - uses: OWNER/optriage@0000000000000000000000000000000000000000 # replace with its address and a commit
        with: { mode: scaffold }
