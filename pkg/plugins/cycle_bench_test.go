package plugins_test

import (
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	st "k8s.io/kubernetes/pkg/scheduler/testing"
)

// BenchmarkCycle times what the plugins do for one pod under Required spread, without an API server: update the
// snapshot and the index, find 100 feasible nodes, score them, and assume the pod.
func BenchmarkCycle(b *testing.B) {
	for _, size := range []struct{ nodes, replicas, daemonSets int }{{500, 50, 0}, {5000, 50, 0}, {5000, 1000, 0}, {5000, 50, 30}} {
		b.Run(fmt.Sprintf("nodes=%d/replicas=%d/daemonSets=%d", size.nodes, size.replicas, size.daemonSets), func(b *testing.B) {
			c := newCluster(b)
			c.addNamespace("shop", nil)
			p := compile(b, `groups: [{name: infra, nodes: [{label: infra}], pods: [{namespaces: [monitoring]}]}, {name: app, spread: {nodes: Required, zones: Required}}]`)
			replica := func(i int) *v1.Pod {
				set := fmt.Sprint("set-", i/size.replicas)
				return cpuPod(fmt.Sprint("pod-", i), "10m").Label("app", set).OwnerReference(set, appsv1.SchemeGroupVersion.WithKind("ReplicaSet")).Obj()
			}
			name := func(i int) string { return fmt.Sprint("node-", i%size.nodes) }
			for i := range size.nodes {
				c.addNodes(st.MakeNode().Name(name(i)).Label(v1.LabelHostname, name(i)).Label(zoneKey, fmt.Sprint(i%3)).
					Capacity(map[v1.ResourceName]string{v1.ResourceCPU: "64", v1.ResourcePods: "1000"}).Obj())
			}
			for d := range size.daemonSets {
				ds := c.addDaemonSet(fmt.Sprint("agent-", d), `containers: [{name: a, resources: {requests: {cpu: 10m}}}]`)
				for i := range size.nodes {
					c.addPods(agentPod(ds, ds.Name+name(i), "10m").Node(name(i)).Obj())
				}
			}
			next := 10 * size.nodes
			for i := range next {
				pod := p.Rules(replica(i), nil)
				pod.Spec.NodeName = name(i)
				c.addPods(pod)
			}
			f := c.bulkhead(p)
			for range size.nodes / 100 { // visit every node once
				c.place(f, replica(next), next*100)
				next++
			}
			b.ReportAllocs()
			for b.Loop() {
				c.place(f, replica(next), next*100)
				next++
			}
		})
	}
}

func (c *cluster) place(f framework.Framework, pod *v1.Pod, offset int) {
	cycle, nodes := c.start(f, pod, framework.NewCycleState()), c.nodes()
	var feasible []fwk.NodeInfo
	for i := 0; i < len(nodes) && len(feasible) < 100; i++ {
		if node := nodes[(offset+i)%len(nodes)]; cycle.filter(node).IsSuccess() {
			feasible = append(feasible, node)
		}
	}
	if len(feasible) == 0 {
		c.t.Fatalf("%s fits nowhere", pod.Name)
	}
	pod.Spec.NodeName = framework.NewSortedScoredNodes(cycle.score(feasible)).Pop().Name
	c.must(c.cache.AssumePod(c.logger, pod))
}
