//go:build faults

package faults

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/bulkhead-scheduler/bulkhead/internal/apis/podmove"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/embedded"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/labtest"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

// released returns the path of one of the last release's programs.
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
	controller, err := r.StartControllerBinary(t.Context(), released(t, "bulkhead-controller"), "--leader-elect=false")
	r.Must(err)
	side := r.flip()
	r.awaitPods("four moves", func(pods []*v1.Pod) bool { return len(seq.Filter(pods, cluster.IsMoving)) == 4 && len(pods) == 10 })
	controller.Kill()
	r.awaitPods("two Ready successors", func(pods []*v1.Pod) bool { return len(seq.Filter(pods, podutil.IsPodReady)) >= 8 })

	_, err = r.StartController(t.Context())
	r.Must(err)
	r.Eventually(func(ctx context.Context) error { return r.isAtRest(ctx, side) })
	_, err = readiness.Check()
	r.Must(err)
	recovered := map[podmove.Phase]int{}
	for _, m := range r.podMoves("moving") {
		if m.Spec.Recovered {
			recovered[m.Status.Phase]++
		}
	}
	if recovered[podmove.Succeeded] == 0 || recovered[podmove.Succeeded]+recovered[podmove.Undone] != 4 {
		t.Errorf("the four moves ended as %v", recovered)
	}
	t.Logf("the four moves ended as %v", recovered)
}
