package audit

import (
	"fmt"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/diagnosis/phrase"
	"github.com/bulkhead-scheduler/bulkhead/internal/diagnosis/snapshot"
)

const (
	nodesPerReplica = 16
	coresPerReplica = 256
)

func isDNS(pod *v1.Pod) bool {
	app := pod.Labels["k8s-app"]
	return pod.Namespace == metav1.NamespaceSystem && (app == "kube-dns" || app == "coredns") && pod.DeletionTimestamp == nil
}

func (a *auditor) dns() {
	all := filter(a.cluster.Pods, isDNS)
	if len(all) == 0 {
		return
	}
	serving := filter(all, func(pod *v1.Pod) bool { return pod.Spec.NodeName != "" })
	finding := Finding{Check: DNS, Workload: snapshot.WorkloadOf(all[0]), Pods: phrase.Names(serving), Nodes: nodesOf(serving)}

	nodes, cores := len(a.cluster.Nodes), 0
	for _, node := range a.cluster.Nodes {
		cores += int(node.Status.Capacity.Cpu().Value())
	}
	if wanted := max(roundUp(nodes, nodesPerReplica), roundUp(cores, coresPerReplica)); len(serving) < wanted {
		finding.Problem = fmt.Sprintf("%s for %s and %s; one per %d nodes or %d cores makes %d",
			phrase.Count(len(serving), "replica"), phrase.Count(nodes, "node"), phrase.Count(cores, "core"), nodesPerReplica, coresPerReplica, wanted)
		finding.Fix = fmt.Sprintf("scale it to %d, or run cluster-proportional-autoscaler", wanted)
		if len(all) >= wanted {
			finding.Fix = "it has enough pods, but some are Pending: ask `kubectl bulkhead why`"
		}
		a.add(finding)
	}
	if len(finding.Nodes) == 1 && nodes > 1 {
		finding.Problem = "every replica is on " + finding.Nodes[0]
		finding.Fix = "run two or more, with spread.nodes: Required in their group, and restart them"
		a.add(finding)
	}
}

func roundUp(n, per int) int {
	return (n + per - 1) / per
}
