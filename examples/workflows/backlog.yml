name: Backlog
on: workflow_dispatch
permissions: {}
jobs:
  shard:
    runs-on: ubuntu-latest
    timeout-minutes: 240
    permissions: { contents: read, issues: read }
    strategy:
      fail-fast: false
      matrix: { shard: [1, 2, 3, 4] }
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false }
      - id: optriage
        uses: OWNER/optriage@0000000000000000000000000000000000000000 # replace with its address and a commit
        with: { mode: install }
      - name: Triage this shard's issues
        env:
          OPTRIAGE: ${{ steps.optriage.outputs.command }}
          GITHUB_TOKEN: ${{ github.token }}
          SHARD: ${{ matrix.shard }}
          SHARDS: ${{ strategy.job-total }}
        run: |
          "$OPTRIAGE" backlog "$GITHUB_REPOSITORY" --source . --shard "$SHARD/$SHARDS" --format json >"shard-$SHARD.json"
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: shard-${{ matrix.shard }}
          path: shard-${{ matrix.shard }}.json

  report:
    needs: shard
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - id: optriage
        uses: OWNER/optriage@0000000000000000000000000000000000000000 # replace with its address and a commit
        with: { mode: install }
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: { pattern: shard-*, merge-multiple: true }
      - name: Merge the shards
        env:
          OPTRIAGE: ${{ steps.optriage.outputs.command }}
        run: |
          "$OPTRIAGE" backlog --merge shard-*.json >>"$GITHUB_STEP_SUMMARY"
          "$OPTRIAGE" backlog --merge shard-*.json --format html >backlog.html
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with: { name: backlog, path: backlog.html }
