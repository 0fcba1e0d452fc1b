// Package manifests embeds the files that users install, so that the scheduler and the lab work from the same ones.
package manifests

import _ "embed"

// Install is install.yaml: the chart with its default values, in the namespace bulkhead-system.
// Its documents are in an order in which they can be applied.
//
//go:embed install.yaml
var Install []byte

// StampWebhook is stamp-webhook.yaml, which stands in for the MutatingAdmissionPolicy of Install before Kubernetes 1.36.
//
//go:embed stamp-webhook.yaml
var StampWebhook []byte

// CRD is the PlacementPolicy CustomResourceDefinition, which Install also contains.
//
//go:embed chart/files/bulkhead.dev_placementpolicies.yaml
var CRD []byte
