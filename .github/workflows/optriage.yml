# The bot, as a workflow that a converter's repository calls. `optriage init` writes the caller; see docs/action.md.
#
# Each job has only the permissions that its work needs. `$/` is this project's Action, at the commit that was called.
name: optriage
on:
  workflow_call:
    inputs:
      converter:
        description: A release to judge against in place of the checkout, as NAME or NAME==VERSION.
        type: string
        default: ""
      registry:
        description: A registry file to judge against, for a converter that optriage does not know.
        type: string
        default: ""
      backend:
        description: One of the converter's registries. By default, the one that it would use.
        type: string
        default: ""
      labels:
        description: Other names for labels, one LABEL=NAME a line. A label with no name is not used.
        type: string
        default: ""
      allowed-hosts:
        description: More hosts to download models from.
        type: string
        default: ""
      dry-run:
        description: Write replies to the step summary only.
        type: boolean
        default: false
      auto-reproduce:
        description: Run the converter unasked whenever triage leaves a reported failure unexplained.
        type: boolean
        default: false
      auto-scaffold:
        description: Open a pull request unasked for a missing op whose generated handler passes its test.
        type: boolean
        default: false
permissions: {}
cache-mode: none # `permissions` does not govern the cache, and a stranger's model must not write to it

jobs:
  triage:
    if: ${{ !github.event.issue.pull_request }} # saves a runner; the Action would ignore it too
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
      - id: optriage
        uses: $/
        with:
          mode: triage
          hand-over: true
          converter: ${{ inputs.converter }}
          registry: ${{ inputs.registry }}
          backend: ${{ inputs.backend }}
          labels: ${{ inputs.labels }}
          allowed-hosts: ${{ inputs.allowed-hosts }}
          dry-run: ${{ inputs.dry-run }}
          auto-reproduce: ${{ inputs.auto-reproduce }}
          auto-scaffold: ${{ inputs.auto-scaffold }}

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
      - uses: $/
        with:
          mode: reproduce
          order: ${{ needs.triage.outputs.order }}
          converter: ${{ inputs.converter }}
          registry: ${{ inputs.registry }}
          backend: ${{ inputs.backend }}
          allowed-hosts: ${{ inputs.allowed-hosts }}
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
      - uses: $/
        with:
          mode: report
          order: ${{ needs.triage.outputs.order }}
          converter: ${{ inputs.converter }}
          registry: ${{ inputs.registry }}
          backend: ${{ inputs.backend }}
          labels: ${{ inputs.labels }}
          allowed-hosts: ${{ inputs.allowed-hosts }}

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
      - uses: $/
        with:
          mode: scaffold
          missing-ops: ${{ needs.triage.outputs.missing-ops }}
          converter: ${{ inputs.converter }}
          registry: ${{ inputs.registry }}
          backend: ${{ inputs.backend }}
          allowed-hosts: ${{ inputs.allowed-hosts }}
          dry-run: ${{ inputs.dry-run }}
          auto-scaffold: ${{ inputs.auto-scaffold }}
