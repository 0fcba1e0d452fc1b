package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bulkhead-scheduler/bulkhead/internal/advise/audit"
	"github.com/bulkhead-scheduler/bulkhead/internal/advise/capacity"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/workload"
	"github.com/bulkhead-scheduler/bulkhead/internal/simulate"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

func reasonText(reason string, disks []cluster.Disk) string {
	reason = cmp.Or(reason, "no node is left")
	if len(disks) > 0 {
		reason += "; " + disksText(disks)
	}
	return reason
}

func wouldNotFit(group *policy.Group, pods int, atRestart bool, reason string) string {
	if atRestart {
		return "a restart would leave a pod Pending: " + reason
	}
	return fmt.Sprintf("%s would not fit in %s: %s", Count(pods, "pod"), group, reason)
}

// stranded is about pods that no added node would help.
func stranded(s *cluster.Snapshot, group *policy.Group, pods int, atRestart bool, unschedulable *capacity.UnschedulablePod) (problem, fix string) {
	problem = wouldNotFit(group, pods, atRestart, reasonText(unschedulable.Reason, unschedulable.Disks))
	namespace := unschedulable.Pod.Namespace
	switch {
	case policy.IsPinned(unschedulable.Pod):
		return problem, "it is pinned: set pinnedPods: Anywhere on " + group.Name
	case unschedulable.HasNoNodes:
		return problem, "give " + group.Name + " nodes before moving pods there; `kubectl bulkhead plan --node-size cpu=4,memory=16Gi` says how many"
	case unschedulable.Selection != "":
		return wouldNotFit(group, pods, atRestart, "no node there has what it selects ("+unschedulable.Selection+")"),
			"change its selector, or give the nodes of " + group.Name + " those labels"
	case unschedulable.RoutingHelps && s.MayRoute(namespace):
		return problem, "default-scheduler holds it to the stamp's zone spread, which Bulkhead lifts for a disk: " + route(namespace)
	case unschedulable.RoutingHelps:
		return problem, "default-scheduler holds it to the stamp's zone spread: give it zones: Preferred under spread.overrides"
	case slices.ContainsFunc(unschedulable.Disks, func(disk cluster.Disk) bool { return len(disk.Nodes) > 0 }):
		return problem, "a local disk cannot follow its pod: move the data, or list the pods under spec.exempt"
	}
	return problem, "more nodes like those of " + group.Name + " would not help: add another kind, or change the pod's requests, rules or group"
}

func shutOut(group *policy.Group) (problem, fix string) {
	return fmt.Sprintf("it has no pod now, and its next pod would stay Pending: no node of %s has the labels that it selects and the taints that it tolerates", group),
		"change the node selector or the tolerations in its template, or put its pods in another group"
}

func shortage(f *audit.Finding, short audit.Shortage) (problem, fix string) {
	problem = wouldNotFit(f.Group, len(short.Pods), f.Check == audit.Restart, reasonText(short.Reason, short.Disks))
	if fix = addNodes(f.Group, short.Models); f.Check != audit.Restart {
		fix += " before moving pods there"
	}
	return problem, fix
}

func addNodes(group *policy.Group, models []*v1.Node) string {
	fix := fmt.Sprintf("add %s like %s to %s", Count(len(models), "node"), models[0].Name, group)
	if share := shareOfNode(group, models[0]); share != "" {
		fix += " with " + share
	}
	switch zones := cluster.Zones(models); len(zones) {
	case 0:
		return fix
	case 1:
		return fix + " in zone " + zones[0]
	default:
		return fix + " over zones " + strings.Join(zones, ", ")
	}
}

// lossOf names a node or a zone.
func lossOf(check audit.Check, name string) string {
	switch {
	case check == audit.ZoneLoss:
		return "zone " + name
	case simulate.IsMadeUp(name):
		return "an added node"
	}
	return name
}

func loss(s *cluster.Snapshot, f *audit.Finding, l audit.Loss) (problem, fix string) {
	workloads, others := sets.New[string](), []string{}
	for _, pod := range f.Pods {
		workloads.Insert(workload.Of(s, pod).String())
	}
	for _, name := range l.Others {
		others = append(others, lossOf(f.Check, name))
	}
	whose := Count(len(workloads), "workload")
	if len(workloads) <= named {
		whose = Some(sets.List(workloads))
	}
	problem = fmt.Sprintf("without %s, %s of %s would not fit (%s)", lossOf(f.Check, l.Name), Count(len(f.Pods), "pod"), whose, reasonText(l.Reason, nil))
	if len(others) > 0 {
		problem += "; likewise without " + Some(others)
	}
	if len(f.Group.OverflowTo) > 0 {
		problem += "; they would have to overflow"
	}
	return problem, addNodes(f.Group, l.Models)
}

func lostReplicas(f *audit.Finding, lost *audit.LostReplicas) string {
	remains := fmt.Sprintf("it would keep %d of %d replicas", lost.ReadyAtEnd, lost.Replicas)
	switch {
	case lost.ReadyAtEnd == 0:
		remains = "it would stay down"
	case lost.LacksMajorityAtEnd():
		remains += ", which is no majority"
	}
	return fmt.Sprintf("without %s, %s: %s", lossOf(f.Check, lost.Name), remains, preflightCauses[lost.Cause].problem)
}

func stuckRollout(f *audit.Finding, stuck audit.StuckRollout) (problem, fix string) {
	node, fix := "node", "add a node"
	if !stuck.MayUseAnyNode {
		node, fix = f.Group.Name+" node", "add a node to "+f.Group.Name
	}
	problem = fmt.Sprintf("its next rollout would deadlock: no %s takes a new pod (%s), and no old one goes until it runs", node, reasonText(stuck.Reason, nil))
	if stuck.MaxUnavailable > 0 {
		fix = fmt.Sprintf("set spec.strategy.rollingUpdate.maxUnavailable to %d, or %s", stuck.MaxUnavailable, fix)
	}
	return problem, fix
}
