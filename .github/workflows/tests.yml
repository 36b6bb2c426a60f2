name: Tests
on:
  push: { branches: [main] }
  pull_request:
permissions: { contents: read }
concurrency:
  group: tests-${{ github.ref }}
  cancel-in-progress: true
jobs:
  tests:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false }
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with: { python-version: "3.11" }
      - name: Install actionlint
        run: |
          go install github.com/rhysd/actionlint/cmd/actionlint@v1.7.12
          echo "$(go env GOPATH)/bin" >>"$GITHUB_PATH"
      - run: .ci/run

  # The tests have optriage installed already, so only this job takes the Action through its own installation.
  action:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false }
      - id: optriage
        uses: ./ # zizmor: ignore[self-repository] actionlint does not know the newer syntax
        with: { mode: install }
      - env:
          OPTRIAGE: ${{ steps.optriage.outputs.command }}
        run: |
          "$OPTRIAGE" scan examples/model.zip >report.txt || test $? = 1
          grep Erfc report.txt
