#!/usr/bin/env bash
# Fails if `make generate` changes a file. Uncommitted work does not count against it.
set -euo pipefail
cd "$(dirname "$0")/.."

before=$(mktemp -d)
trap 'rm -rf "$before"' EXIT
cp -R docs manifests pkg/apis internal/apis/podmove "$before"
make generate
diff -ru "$before/docs" docs && diff -ru "$before/manifests" manifests && diff -ru "$before/apis" pkg/apis && diff -ru "$before/podmove" internal/apis/podmove && exit
echo "Generated files were stale and have been regenerated: commit them." >&2
exit 1
