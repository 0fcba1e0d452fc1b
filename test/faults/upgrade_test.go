//go:build faults

package faults

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/bulkhead-scheduler/bulkhead/internal/apis/podmove"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/apply"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/embedded"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/labtest"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/poll"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
	"github.com/bulkhead-scheduler/bulkhead/manifests"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

// released returns the path of one of the last release's programs, or of a file in its .source.
func released(t *testing.T, program string) string {
	dir := os.Getenv("RELEASED")
	if dir == "" {
		t.Fatal("set RELEASED to the directory that has the last release's programs, as `make test-faults` does")
	}
	return filepath.Join(dir, program)
}

// During an upgrade, the new controller writes a status while the old scheduler still leads.
func TestTheReleasedSchedulerWorksBesideAStatus(t *testing.T) {
	binary := released(t, "bulkhead-scheduler")
	c := labtest.Start(t, embedded.Options{Without: bare})
	_, err := c.StartController(t.Context())
	c.Must(err)
	c.SetPolicy(wakePolicy)
	c.Eventually(func(ctx context.Context) error {
		stored, err := c.Objects.Dynamic.Resource(v1alpha1.Resource).Get(ctx, v1alpha1.PolicyName, metav1.GetOptions{})
		if err == nil && stored.Object["status"] == nil {
			err = errors.New("the policy has no status")
		}
		return err
	})
	placesPods(t, c, c.AddScheduler(embedded.SchedulerOptions{Binary: binary}))
}

// The released controller is killed with moves under way: some have a Ready successor by the time of the upgrade, and some do not.
func TestMovesOfTheReleasedControllerEnd(t *testing.T) {
	r := startMoveRun(t)
	for i, readyAfter := range []string{"2s", "2s", "20s", "20s"} {
		r.addDeployment("moving", fmt.Sprint("web-", i), 1+i%2, embedded.ReadyAfterAnnotation+": "+readyAfter, "")
	}
	r.Eventually(r.settled)
	readiness := r.watch("kind=web", nil)
	install, err := os.ReadFile(released(t, ".source/manifests/install.yaml"))
	r.Must(err)
	r.applyControllerRules(install)
	controller, err := r.StartControllerBinary(t.Context(), released(t, "bulkhead-controller"), "--leader-elect=false")
	r.Must(err)
	side := r.flip()
	r.awaitPods("four moves", func(pods []*v1.Pod) bool { return len(seq.Filter(pods, isDetachedByRelease)) == 4 && len(pods) == 10 })
	controller.Kill()
	left := r.podMoves("moving")
	if len(left) != 4 {
		t.Fatalf("the released controller has left %d PodMoves, want 4", len(left))
	}
	r.awaitPods("two Ready successors", func(pods []*v1.Pod) bool { return len(seq.Filter(pods, podutil.IsPodReady)) >= 8 })

	r.applyControllerRules(manifests.Install)
	_, err = r.StartController(t.Context())
	r.Must(err)
	r.Eventually(func(ctx context.Context) error { return r.isAtRest(ctx, side) })
	_, err = readiness.Check()
	r.Must(err)
	phases := map[types.UID]podmove.Phase{}
	for _, m := range r.podMoves("moving") {
		phases[m.UID] = m.Status.Phase
		t.Log(m.Status.Message)
	}
	ended := map[podmove.Phase]int{}
	for _, m := range left {
		ended[phases[m.UID]]++
	}
	if ended[podmove.Succeeded] == 0 || ended[podmove.Succeeded]+ended[podmove.Undone] != 4 {
		t.Errorf("the four moves ended as %v", ended)
	}
	t.Logf("the four moves ended as %v", ended)
}

// applyControllerRules applies what decides which reads and writes a controller may make: the CRDs, the ClusterRoles and the admission policies.
func (r *moveRun) applyControllerRules(install []byte) {
	objects, err := apply.Parse("install.yaml", bytes.NewReader(install))
	r.Must(err)
	for _, object := range objects {
		if slices.Contains([]string{"CustomResourceDefinition", "ClusterRole", "ValidatingAdmissionPolicy"}, object.GetKind()) {
			r.Must(r.Objects.Apply(r.t.Context(), object))
		}
	}
	r.awaitAdmissionPolicies()
}

// awaitAdmissionPolicies waits until the API server enforces the policies that have been applied. It reads all of them
// anew once a second, so the last policy to be applied shows that.
func (r *moveRun) awaitAdmissionPolicies() {
	name := "last-" + rand.String(5)
	r.Apply(fmt.Sprintf(`
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: %[1]s}, spec: {validations: [{expression: "false"}],
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps], resourceNames: [%[1]s]}]}}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: %[1]s}, spec: {policyName: %[1]s, validationActions: [Deny]}}`, name))
	r.Eventually(func(ctx context.Context) error {
		_, err := r.Client.CoreV1().ConfigMaps("moving").Create(ctx, &v1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return poll.Unless(apierrors.IsInvalid(err))
	})
}

// isDetachedByRelease is true of a pod that the released controller is moving: the pod's controller is its Deployment.
func isDetachedByRelease(pod *v1.Pod) bool {
	owner := metav1.GetControllerOf(pod)
	return cluster.IsMoving(pod) && owner != nil && owner.Kind == cluster.KindDeployment
}
