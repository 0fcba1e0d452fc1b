//go:build faults

// Package faults holds the long runs behind `make test-faults`: real scheduler processes against a real
// API server, under churn, races and outages.
package faults

import (
	"os"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/component"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/embedded"
)

// bare leaves etcd, the API server, the CRD and RBAC. Without admission no stamp can hide a broken plugin, and
// without controllers and kubelets every event is the test's own, so none can rescue a pod that was not woken.
const bare = embedded.Processes | embedded.Admission

func TestMain(m *testing.M) {
	component.Main()
	os.Exit(m.Run())
}

// controlledBy is all that makes a pod a replica or an agent; the owner need not exist.
func controlledBy(kind, name string) []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: kind, Name: name, UID: "uid-of-owner", Controller: new(true)}}
}

// atOnce deletes a pod without waiting for a kubelet.
var atOnce = *metav1.NewDeleteOptions(0)
