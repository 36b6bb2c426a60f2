# Regenerates the snapshots from the newest releases, and checks the verdicts against those releases.
name: New releases
on:
  schedule: [{ cron: "17 4 * * 1" }]
  workflow_dispatch:
permissions: { contents: read }
jobs:
  snapshots:
    runs-on: ubuntu-latest
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false }
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with: { python-version: "3.11" }
      - name: Install, with the newest release of each converter
        run: |
          scripts/install
          scripts/refresh environments
      - name: Regenerate the snapshots
        run: |
          scripts/refresh definitions
          scripts/refresh cases
          scripts/refresh converters
      - name: Collect the changes
        run: scripts/refresh patch "$RUNNER_TEMP/snapshots.patch" >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: snapshots
          path: ${{ runner.temp }}/snapshots.patch
      - name: Run the conformance suite
        run: .venv/bin/python -m conformance
      - name: Score whole networks
        run: .venv/bin/python -m conformance.networks --only tvm onnx2tf-2
      - name: Fail if the committed snapshots are out of date
        run: git diff --cached --quiet
