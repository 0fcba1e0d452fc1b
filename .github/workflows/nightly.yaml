name: Nightly
on:
  schedule:
  - cron: "17 2 * * *"
  workflow_dispatch:
permissions:
  contents: read
jobs:
  suite:
    strategy:
      fail-fast: false
      matrix:
        target: [test-faults, test-race, test-karpenter, kind-test, test-release, vulncheck]
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    steps:
    - uses: actions/checkout@v5
      with:
        # Some suites build the last release.
        fetch-depth: 0
        persist-credentials: false
    - uses: ./.github/actions/setup
    - if: matrix.target == 'test-faults'
      uses: mamba-org/setup-micromamba@v2
    - if: matrix.target == 'kind-test'
      run: sudo sysctl fs.inotify.max_user_instances=512 fs.inotify.max_user_watches=524288
    - run: make ${{ matrix.target }}
