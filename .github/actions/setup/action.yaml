name: Set up
description: Installs Go, and makes room on the disk for Kubernetes' build cache.
runs:
  using: composite
  steps:
  - uses: actions/setup-go@v6
    with:
      # The newest patch release. go.mod names the oldest that works.
      go-version: "1.26"
      check-latest: true
      # The build cache is larger than a repository may keep.
      cache: false
  - shell: bash
    run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet
