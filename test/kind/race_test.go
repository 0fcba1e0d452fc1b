package kind

import (
	"fmt"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/poll"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

// BenchmarkRace creates pairs of pods for a node that has room for one, and reports how often its kubelet had to refuse the other.
func BenchmarkRace(b *testing.B) {
	c := connect(b, "race")
	nodes, err := c.client.CoreV1().Nodes().List(c.ctx, metav1.ListOptions{LabelSelector: "pool=app"})
	c.must(err)
	c.kubectl("wait", "--for=create", "serviceaccount/default")
	for _, pair := range []struct {
		first string
		apart time.Duration
	}{{v1alpha1.SchedulerName, 0}, {v1.DefaultSchedulerName, 0}, {v1.DefaultSchedulerName, 10 * time.Millisecond}, {v1.DefaultSchedulerName, 100 * time.Millisecond}} {
		b.Run(fmt.Sprintf("%s,bulkhead/%v-apart", pair.first, pair.apart), func(b *testing.B) {
			c := &cluster{TB: b, ctx: c.ctx, client: c.client, namespace: c.namespace}
			refused := 0
			for b.Loop() {
				var creations errgroup.Group
				creations.Go(func() error { return c.createLargePod(&nodes.Items[0], pair.first) })
				time.Sleep(pair.apart)
				c.must(c.createLargePod(&nodes.Items[0], v1alpha1.SchedulerName))
				c.must(creations.Wait())
				refused += c.awaitRefusals()
				c.kubectl("delete", "pods", "--all")
			}
			if pair.first == v1alpha1.SchedulerName && refused > 0 {
				b.Errorf("Bulkhead raced itself %d times", refused)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(100*float64(refused)/float64(b.N), "%OutOfcpu")
		})
	}
}

func (c *cluster) createLargePod(node *v1.Node, scheduler string) error {
	pod := &v1.Pod{ObjectMeta: metav1.ObjectMeta{GenerateName: scheduler + "-"}, Spec: podSpec()}
	pod.Spec.SchedulerName, pod.Spec.NodeSelector = scheduler, map[string]string{v1.LabelHostname: node.Name}
	pod.Spec.Containers[0].Resources.Requests = v1.ResourceList{
		v1.ResourceCPU: *resource.NewMilliQuantity(node.Status.Allocatable.Cpu().MilliValue()*6/10, resource.DecimalSI),
	}
	_, err := c.client.CoreV1().Pods(c.namespace).Create(c.ctx, pod, metav1.CreateOptions{})
	return err
}

// awaitRefusals waits until one pod runs, and the other has no node or has been refused by it.
func (c *cluster) awaitRefusals() (refused int) {
	c.await(func() error {
		return poll.Unless(len(c.pods("status.phase=Running")) == 1 && len(c.pods("status.phase=Pending,spec.nodeName!=")) == 0)
	})
	for _, pod := range c.pods("status.phase=Failed") {
		if refused++; pod.Status.Reason != "OutOfcpu" {
			c.Errorf("pod %s failed with %s", pod.Name, pod.Status.Reason)
		}
	}
	return refused
}
