package integration

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/labtest"
)

// seedAdoption creates 500 infra nodes and 4,500 app nodes in three zones, with 50,000 pods of Deployments. The app nodes
// have 1,000 infra workloads that can move, and 500 that no infra node has room for. It returns the pods that are at home.
func seedAdoption(ctx context.Context, client kubernetes.Interface) (atHome []*v1.Pod, _ error) {
	for _, name := range []string{"monitoring", "shop"} {
		if _, err := client.CoreV1().Namespaces().Create(ctx, &v1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{}); err != nil {
			return nil, err
		}
	}
	var writes errgroup.Group
	writes.SetLimit(32)
	sizes := map[string]int{"infra": 500, "app": 4500}
	for pool, size := range sizes {
		for i := range size {
			node := labtest.Node(fmt.Sprint(pool, "-", i), "16", fmt.Sprintf("pool=%s,%s=zone-%d", pool, v1.LabelTopologyZone, i%3))
			if pool == "infra" {
				node.Spec.Taints = []v1.Taint{{Key: "dedicated", Value: "infra", Effect: v1.TaintEffectNoSchedule}}
			}
			writes.Go(func() error {
				_, err := client.CoreV1().Nodes().Create(ctx, node, metav1.CreateOptions{})
				return err
			})
		}
	}
	placed := map[string]int{}
	for _, kind := range []struct {
		namespace, name, cpu, pool string
		count, replicas            int
		isAtHome                   bool
	}{
		{"monitoring", "settled", "1200m", "infra", 1000, 5, true},
		{"shop", "web", "400m", "app", 860, 50, true},
		{"monitoring", "blocked", "6", "app", 500, 2, false},
		{"monitoring", "movable", "100m", "app", 1000, 1, false},
	} {
		for i := range kind.count {
			name := fmt.Sprint(kind.name, "-", i)
			var pods []*v1.Pod
			for j := range kind.replicas {
				pod := labtest.Pod(kind.namespace, fmt.Sprint(name, "-", j), kind.cpu, "app="+name)
				pod.Spec.NodeName = fmt.Sprint(kind.pool, "-", placed[kind.pool]%sizes[kind.pool])
				pod.Spec.SchedulerName = v1.DefaultSchedulerName
				placed[kind.pool]++
				pods = append(pods, pod)
			}
			if kind.isAtHome {
				atHome = append(atHome, pods...)
			}
			writes.Go(func() error { return createRunning(ctx, client, name, pods) })
		}
	}
	return atHome, writes.Wait()
}
