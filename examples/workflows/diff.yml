name: Op support
on: pull_request
permissions: {}
jobs:
  diff:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions: { contents: read, issues: read }
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { fetch-depth: 2, persist-credentials: false } # the merge and its parents
      - uses: OWNER/optriage@0000000000000000000000000000000000000000 # replace with its address and a commit
        with: { mode: diff }
