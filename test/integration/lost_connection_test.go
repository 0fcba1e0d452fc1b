package integration

import (
	"context"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/embedded"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/labtest"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/poll"
)

// Each case has a namespace and nodes of its own. A node has room for one pod.
func TestLostConnection(t *testing.T) {
	t.Parallel()
	cluster := labtest.Start(t, embedded.Options{Without: embedded.Processes | embedded.Admission})
	tap := newTap(t, cluster, "pods")
	scheduler := cluster.AddScheduler(embedded.SchedulerOptions{Server: tap.url})
	defer scheduler.Kill()
	start := func(t *testing.T, name string) (c *labtest.Cluster, pod func(name string) *v1.Pod) {
		c = cluster.For(t)
		c.AddNamespace(name, "")
		return c, func(podName string) *v1.Pod {
			pod := labtest.Pod(name, podName, "1", "")
			pod.Spec.NodeSelector = map[string]string{"case": name}
			return pod
		}
	}
	recreate := func(ctx context.Context, c *labtest.Cluster, pod *v1.Pod) *v1.Pod {
		c.Must(c.Client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, *metav1.NewDeleteOptions(0)))
		return c.AddPod(pod)
	}

	t.Run("a binding succeeds and its answer is lost", func(t *testing.T) {
		c, pod := start(t, "unanswered")
		pods := []*v1.Pod{c.AddPod(pod("a")), c.AddPod(pod("b"))}
		for _, pod := range pods {
			c.WaitUnschedulable(pod, "")
		}
		tap.hold()
		defer tap.release()
		tap.loseBindingAnswers.Store(true)
		defer tap.loseBindingAnswers.Store(false)
		c.AddNodes(labtest.Node("unanswered", "1", "case=unanswered"))
		var bound *v1.PodList
		c.Eventually(func(ctx context.Context) (err error) {
			rechecked := strings.Contains(scheduler.Log(), "The pod is bound, though")
			if bound, err = c.Client.CoreV1().Pods("unanswered").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=unanswered"}); err != nil {
				return err
			}
			return poll.Unless(rechecked || len(bound.Items) > 1)
		})
		if len(bound.Items) != 1 {
			t.Errorf("the node has %d pods, and room for one", len(bound.Items))
		}
	})

	t.Run("a bound pod is recreated", func(t *testing.T) {
		c, pod := start(t, "bound")
		c.AddNodes(labtest.Node("bound", "1", "case=bound"))
		c.WaitBound(c.AddPod(pod("db-0")))
		// The watch delivers in order, so by this verdict the scheduler has seen the binding.
		c.WaitUnschedulable(c.AddPod(labtest.Pod("bound", "too-large", "2", "")), "Insufficient cpu")
		tap.hold()
		second := recreate(t.Context(), c, pod("db-0"))
		tap.expire()
		c.WaitBound(second)
	})

	t.Run("a bound pod is recreated on another node", func(t *testing.T) {
		c, pod := start(t, "moved")
		c.AddNodes(labtest.Node("moved-from", "1", "case=moved"))
		c.WaitBound(c.AddPod(pod("db-0")))
		rival := c.AddPod(pod("rival"))
		c.WaitUnschedulable(rival, "Insufficient cpu")
		tap.hold()
		second := pod("db-0")
		second.Spec.NodeName = "moved-to"
		recreate(t.Context(), c, second)
		tap.expire()
		c.WaitBound(rival)
		c.AddNodes(labtest.Node("moved-to", "1", "case=moved"))
		c.WaitUnschedulable(c.AddPod(pod("late")), "2 Insufficient cpu")
	})

	t.Run("a pod is bound and recreated before the scheduler sees the binding", func(t *testing.T) {
		c, pod := start(t, "assumed")
		first := c.AddPod(pod("db-0"))
		c.WaitUnschedulable(first, "")
		tap.hold()
		c.AddNodes(labtest.Node("assumed", "1", "case=assumed"))
		c.WaitBound(first)
		second := recreate(t.Context(), c, pod("db-0"))
		tap.expire()
		c.WaitBound(second)
	})

	cluster.Must(scheduler.Exited())
}
