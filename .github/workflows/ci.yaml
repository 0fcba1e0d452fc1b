name: CI
on:
  pull_request:
  push:
    branches: [main]
  workflow_call:
permissions:
  contents: read
jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 75
    steps:
    - uses: actions/checkout@v5
      with:
        # make verify compares the Go API with earlier releases.
        fetch-depth: 0
        persist-credentials: false
    - uses: ./.github/actions/setup
    # .ci/run updates the package lists only if it runs as root.
    - run: sudo apt-get update -qq
    - run: .ci/run
