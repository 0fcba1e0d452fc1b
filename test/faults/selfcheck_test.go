//go:build faults

package faults

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/embedded"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/labtest"
)

// The test plays a bad scheduler. Two witnesses watch: one allows no lag, and the other any.
func TestCheckerCatchesEachFault(t *testing.T) {
	c, ctx := labtest.Start(t, embedded.Options{Without: bare}), t.Context()
	strict, lenient := newWitness(t, c, 0), newWitness(t, c, time.Hour)
	c.AddNamespace("apps", "")
	c.AddNamespace("moved", "")
	c.SetPolicy(churnPolicy("ops"))
	for _, name := range []string{"a1", "a2", "a3", "b1", "c1", "regrouped", "removed"} {
		c.AddNodes(churnNode(name, "app", strings.Replace(name[:1], "r", "c", 1)))
	}
	c.AddNodes(churnNode("infra", "infra", "a"))

	bind := func(namespace, name, cpu, node string) {
		set, _, _ := strings.Cut(name, "-")
		c.AddPod(replica(namespace, set, name, cpu))
		binding := &v1.Binding{ObjectMeta: metav1.ObjectMeta{Name: name}, Target: v1.ObjectReference{Name: node}}
		c.Must(c.Client.CoreV1().Pods(namespace).Bind(ctx, binding, metav1.CreateOptions{}))
	}
	bind("apps", "stray-0", "1m", "infra")
	bind("apps", "twin-0", "1m", "a1")
	bind("apps", "twin-1", "1m", "a1")
	bind("apps", "skewed-0", "1m", "a1")
	bind("apps", "skewed-1", "1m", "a2")
	bind("apps", "skewed-2", "1m", "a3")
	bind("apps", "exact-0", nodeCPU, "b1")
	bind("apps", "extra-0", "1m", "b1")
	bind("apps", "lost-0", "1m", "nowhere")

	c.Must(relabelNode(ctx, c, "regrouped", "pool", "infra"))
	c.Must(c.Client.CoreV1().Nodes().Delete(ctx, "removed", metav1.DeleteOptions{}))
	c.SetPolicy(churnPolicy("ops", "moved"))
	bind("apps", "relabel-0", "1m", "regrouped")
	bind("apps", "removal-0", "1m", "removed")
	bind("moved", "edit-0", "1m", "c1")

	always := []string{
		"wrong group: pod stray-0 on node infra",
		"shared node: pod twin-1 on node a1",
		"zone skew: pod skewed-2 on node a3",
		"overcommitted: pod extra-0 on node b1",
		"unknown node: pod lost-0 on node nowhere",
	}
	for w, want := range map[*witness][]string{
		lenient: always,
		strict: append(always,
			"wrong group: pod relabel-0 on node regrouped",
			"unknown node: pod removal-0 on node removed",
			"wrong group: pod edit-0 on node c1"),
	} {
		w.catchUp(ctx)
		got, _ := w.snapshot()
		if diff := cmp.Diff(want, got.violations); diff != "" {
			t.Errorf("with a lag of %v (-want +got):\n%s", got.lag, diff)
		}
	}

	c.AddPod(replica("apps", "huge", "huge-0", "100"))
	strict.catchUp(ctx)
	c.Must(strict.look((*checker).stranded))
	c.AddPod(replica("apps", "skewed", "skewed-3", "1m"))
	strict.catchUp(ctx)
	if err := strict.look((*checker).stranded); err == nil || !strings.Contains(err.Error(), "skewed-3 is pending, but fits on node c1") {
		t.Errorf("the checker should miss no pod that fits, and said: %v", err)
	}
}
