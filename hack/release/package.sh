#!/usr/bin/env bash
# Packs the programs that `make release` has built into dist/release, and leaves the image index in dist/image.
# The Makefile sets the variables.
set -euo pipefail
cd "$(dirname "$0")/../.."

out=dist/release
rm -rf "$out" dist/image dist/chart
mkdir -p "$out"

schedulers=()
for arch in $IMAGE_ARCHES; do
  cp "dist/bulkhead_${VERSION}_linux_$arch.tar.gz" "$out"
  schedulers+=("dist/bulkhead_${VERSION}_linux_$arch/bulkhead-scheduler")
done
go run ./hack/image index dist/image "${schedulers[@]}"
tar -C dist/image -cf "$out/bulkhead-scheduler_$VERSION.oci.tar" oci-layout index.json blobs

# The published chart differs from manifests/chart in two defaults, which describe the published image.
architecture=$IMAGE_ARCHES
((${#schedulers[@]} == 1)) || architecture='""'
cp -R manifests/chart dist/chart
sed -e "s|^  repository: .*|  repository: $REGISTRY/bulkhead-scheduler|" -e "s|^  architecture: .*|  architecture: $architecture|" \
  manifests/chart/values.yaml >dist/chart/values.yaml
"$HELM" package dist/chart --version "$VERSION" --app-version "$VERSION" --destination "$out"
hack/render.sh "$out/bulkhead-$VERSION.tgz" "$out"

{
  cat hack/release/krew.yaml
  echo "  version: v$VERSION"
  echo "  platforms:"
} >"$out/bulkhead.yaml"
for platform in $PLUGIN_PLATFORMS; do
  os=${platform%_*} arch=${platform#*_}
  program=kubectl-bulkhead$(GOOS=$os go env GOEXE)
  archive=kubectl-bulkhead_${VERSION}_$platform.tar.gz
  tar -czf "$out/$archive" LICENSE -C "dist/bulkhead_${VERSION}_$platform" "$program"
  cat >>"$out/bulkhead.yaml" <<EOF
  - selector:
      matchLabels: {os: $os, arch: $arch}
    uri: $DOWNLOADS/$archive
    sha256: "$($SHA256SUM <"$out/$archive" | cut -d ' ' -f 1)"
    bin: $program
EOF
done

# Without -test, the tool leaves out some modules that both a test and a program use.
bin/tools/cyclonedx-gomod mod -json -std -test -type application -output "$out/bulkhead_$VERSION.cdx.json" .

cd "$out"
files=(*)
$SHA256SUM "${files[@]}" >checksums.txt
echo "The release is in $out."
