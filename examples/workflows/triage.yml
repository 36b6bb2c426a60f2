name: optriage
on: # zizmor: ignore[dangerous-triggers] the default branch is all that is checked out
  issues:
    types: [opened, edited]
  issue_comment:
    types: [created, edited, deleted]
permissions: {}
jobs:
  optriage:
    uses: OWNER/optriage/.github/workflows/optriage.yml@0000000000000000000000000000000000000000
    permissions: # the most that any of its jobs gets
      contents: write
      issues: write
      pull-requests: write
