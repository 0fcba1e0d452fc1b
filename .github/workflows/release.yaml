name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  ci:
    uses: ./.github/workflows/ci.yaml
  publish:
    needs: ci
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    permissions:
      contents: write
      packages: write
    steps:
    - uses: actions/checkout@v5
      with:
        persist-credentials: false
    - name: Check that the tag is the chart's version
      run: 'grep -Fx "appVersion: ${GITHUB_REF_NAME#v}" manifests/chart/Chart.yaml'
    - uses: ./.github/actions/setup
    # Helm reads the same file of credentials.
    - name: Log in to the registry
      env:
        GH_TOKEN: ${{ github.token }}
      run: |
        make bin/tools/crane
        bin/tools/crane auth login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
    - name: Push the image and the chart
      run: make push REGISTRY="ghcr.io/${GITHUB_REPOSITORY_OWNER,,}" DOWNLOADS="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME"
    - name: Publish the files
      env:
        GH_TOKEN: ${{ github.token }}
        IS_PRERELEASE: ${{ contains(github.ref_name, '-') }}
      run: >-
        gh release create "$GITHUB_REF_NAME" dist/release/* --verify-tag --prerelease="$IS_PRERELEASE"
        --notes "Before you upgrade, read $GITHUB_SERVER_URL/$GITHUB_REPOSITORY/blob/$GITHUB_REF_NAME/CHANGELOG.md"
