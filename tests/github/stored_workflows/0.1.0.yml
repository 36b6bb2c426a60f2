name: optriage
on: { issues: { types: [opened, edited] }, issue_comment: { types: [created] } } # zizmor: ignore[dangerous-triggers]
permissions: {}
jobs: # twice below, replace OWNER/optriage@000… with this project's address and a commit
  triage:
    if: >- # a passer-by's comment starts no job, so it cannot displace one that is waiting
      !github.event.issue.pull_request && (!github.event.comment || github.event.sender.id == github.event.issue.user.id
      || contains(fromJSON('["OWNER", "MEMBER", "COLLABORATOR"]'), github.event.comment.author_association) || contains(github.event.comment.body, '/triage'))
    runs-on: ubuntu-latest
    timeout-minutes: 30
    concurrency: optriage-${{ github.event.issue.number }}
    permissions: { contents: read, issues: write }
    steps:
      - { uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1, with: { persist-credentials: false } } # v7.0.1
      - { uses: OWNER/optriage@0000000000000000000000000000000000000000, with: { mode: triage } }
  scaffold: # a job of its own, so that the token that may push never meets a stranger's file
    if: ${{ !github.event.issue.pull_request && contains(github.event.comment.body, '/scaffold') }}
    runs-on: ubuntu-latest
    timeout-minutes: 60
    concurrency: optriage-scaffold-${{ github.event.comment.id }} # no command displaces another
    permissions: { contents: write, issues: write, pull-requests: write }
    steps:
      - { uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1, with: { persist-credentials: false } } # v7.0.1
      - { uses: OWNER/optriage@0000000000000000000000000000000000000000, with: { mode: scaffold } }
