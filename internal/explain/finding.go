package explain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/advise/audit"
	"github.com/bulkhead-scheduler/bulkhead/internal/advise/diagnose"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/taints"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/workload"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

func finding(s *cluster.Snapshot, f *audit.Finding) (problem, fix string) {
	switch fact := f.Fact.(type) {
	case audit.MissingPolicy:
		return "there is no PlacementPolicy, so nothing is separated", "write one with `kubectl bulkhead init`, and see what it takes with `kubectl bulkhead plan --policy FILE`"
	case audit.NoStamping:
		return noStamping(s)
	case audit.IdleAgentRule:
		return fact.Rule.String() + " matches the pods of no DaemonSet", "correct the rule, or remove it"
	case audit.Mistyped:
		return mistyped(fact)
	case audit.Waiting:
		return waiting(s, f.Pods, fact.Diagnosis)
	case audit.OutOfPlace:
		return outOfPlace(s, f)
	case audit.OffSplit:
		return offSplit(s, f, fact)
	case audit.UnlabelledSplit:
		return fmt.Sprintf("no node of %s has the label %s, so the split's new pods would be Pending", f.Group, fact.Label), "correct the label, or label the nodes"
	case audit.NodesOutsideSplit:
		return fmt.Sprintf("the split's pods cannot use %s, where the label %s is missing or names no share", Some(f.Nodes), fact.Label),
			"label those nodes, or give the split a `pods` list that leaves out the workloads that should run there"
	case audit.ForeignCosts:
		return foreignCosts(f)
	case audit.ShutOut:
		return shutOut(f.Group)
	case audit.NoShares:
		return "new pods get no share, since " + noSharesCause, noSharesRepair
	case audit.Stranded:
		return stranded(s, f.Group, len(f.Pods), f.Check == audit.Restart, fact.UnschedulablePod)
	case audit.Shortage:
		return shortage(f, fact)
	case audit.Gathered:
		return "its replicas are on several nodes now, and would all be on one, however many nodes were added",
			"remove the affinity that draws them together, or give " + f.Group.Name + " spread: {nodes: Required}"
	case audit.Loss:
		return loss(s, f, fact)
	case audit.StuckRollout:
		return stuckRollout(f, fact)
	case audit.LostReplicas:
		return lostReplicas(f, &fact), ""
	case audit.InUpgrade:
		return inUpgrade(s, &fact.Finding)
	case audit.BlocksAutoscalers:
		return blocksAutoscalers(f, &fact.HeldDespiteBudget)
	case audit.HoldsDown:
		return holdsDown(fact.Fault)
	case audit.UnzonedNodes:
		return fmt.Sprintf("spread.zones is Required, so no spread pod can use a node without the label %s: %s", v1.LabelTopologyZone, Some(f.Nodes)),
			"label the nodes, or set spread.zones: Preferred"
	case audit.TooFewZones:
		return fmt.Sprintf("it has %s (%s) and minZones is %d, so no workload can run more than %s",
				Count(len(fact.Zones), "zone"), strings.Join(fact.Zones, ", "), fact.MinZones, Count(len(fact.Zones), "replica")),
			fmt.Sprintf("give %s nodes in %d zones, or lower minZones", f.Group, fact.MinZones)
	case audit.Crowd:
		return crowd(s, f, fact)
	case audit.Strangers:
		return "its pods differ in the label " + Some(fact.Labels) + ", so they are not one another's peers",
			fmt.Sprintf("add to the spread of %s: ignoreLabels: [%s]", f.Group, strings.Join(fact.Labels, ", "))
	case audit.MissedNodes:
		return missedNodes(f, fact)
	case audit.UnsizedAgent:
		return unsizedAgent(fact)
	case audit.WrongRequests:
		return wrongRequests(fact.Requests)
	case audit.Overfill:
		return overfill(f, fact)
	case audit.StrayNodes:
		return strayNodes(s, f, fact)
	case audit.OneDomain:
		return oneDomain(f, fact)
	case audit.OwnSkew:
		return ownSkew(s, fact)
	case audit.MixedPlatforms:
		return mixedPlatforms(fact)
	case audit.OverflowAsRoom:
		return overflowAsRoom(f)
	case audit.OpenNodes:
		return openNodes(f, fact)
	case audit.IdleRule:
		return idleRule(fact)
	case audit.TooLittleDNS:
		return tooLittleDNS(s, f, fact)
	case audit.DNSOnOneNode:
		return dnsOnOneNode(s, f)
	}
	panic(fmt.Sprintf("no words for %T", f.Fact))
}

func mistyped(typo audit.Mistyped) (problem, fix string) {
	lack := map[audit.Noun]string{
		audit.NamespaceName: "no namespace", audit.NamespaceLabel: "no namespace has the label", audit.NodeLabel: "no node has the label",
		audit.PodLabel: "no pod has the label", audit.TaintName: "none of its nodes has the taint", audit.OwnLabel: "Bulkhead ignores the label",
		audit.OwnAnnotation: "Bulkhead takes the strictest value in place of",
		audit.CheckName:     audit.SkipAnnotation + " names no check",
		audit.StopDelay:     "Bulkhead ignores the annotation",
	}[typo.Noun]
	problem = fmt.Sprintf("%s `%s`", lack, typo.Given)
	switch {
	case typo.Near != "":
		return fmt.Sprintf("%s; is it `%s`?", problem, typo.Near), ""
	case typo.Noun == audit.StopDelay:
		return problem, "give it a duration that is not negative, such as 10s, or 0s for no delay"
	}
	return problem, ""
}

// waiting is the short form of why.
func waiting(s *cluster.Snapshot, pods []*v1.Pod, d *diagnose.Diagnosis) (problem, fix string) {
	problem = Count(len(pods), "pod") + " Pending"
	if d == nil {
		return problem + ": " + cmp.Or(cluster.LastVerdict(pods[0]), "no scheduler has reported"), "ask `kubectl bulkhead why`"
	}
	e := &Explanation{}
	e.pending(s, d)
	var reasons []string
	if len(e.Obstacles) > 0 {
		reasons = append(reasons, strings.ReplaceAll(e.Obstacles[0].Reason, "node(s) ", ""), e.Obstacles[0].Detail)
	}
	if i := slices.IndexFunc(e.Notes, func(n Note) bool { return n.Topic != Autoscaler && n.Topic != Overflow }); i >= 0 {
		reasons = append(reasons, e.Notes[i].Text)
	}
	reasons = slices.DeleteFunc(reasons, func(reason string) bool { return reason == "" })
	return problem + ": " + strings.Join(reasons, "; "), strings.Join(append(e.Steps, e.Options[:min(len(e.Options), 1)]...), ", and ")
}

func outOfPlace(s *cluster.Snapshot, f *audit.Finding) (problem, fix string) {
	where := fmt.Sprintf("%s on %s", Count(len(f.Pods), "pod"), Some(f.Nodes))
	if host := s.Host(f.Pods[0]); f.Group != nil && host != f.Group {
		where += fmt.Sprintf(" (%s, not %s)", host, f.Group)
	}
	how, fix := explainCause(s, f.Pods[0], f.ControllerMoves)
	return where + ": " + how, fix
}

func crowd(s *cluster.Snapshot, f *audit.Finding, c audit.Crowd) (problem, fix string) {
	pod, lack := f.Pods[len(f.Pods)-1], "add a node to "+f.Group.Name
	problem = fmt.Sprintf("%d of %d replicas share %s: the group asks for spread.nodes: %s", len(f.Pods), c.Peers, pod.Spec.NodeName, c.Mode)
	if c.PerZone != nil {
		var tally []string
		for _, zone := range slices.Sorted(maps.Keys(c.PerZone)) {
			tally = append(tally, fmt.Sprintf("%d in %s", c.PerZone[zone], zone))
		}
		problem = fmt.Sprintf("replicas are %s: the group asks for spread.zones: %s", strings.Join(tally, ", "), c.Mode)
		if lack += " in zone " + strings.Join(c.Emptier, " or "); c.MinZones > 0 {
			lack = fmt.Sprintf("give %s nodes in %d zones, as minZones asks", f.Group, c.MinZones)
		}
	}
	removal := "`" + remove(s, pod) + "`" + lossWarning(pod)
	fix = removal + "; its successor fits on " + c.Better
	if f.ControllerMoves {
		removal, fix = awaitMove, awaitMove
	}
	if c.Better == "" {
		fix = lack + ", then " + removal
	}
	// default-scheduler knows nothing of the group's spread but what is stamped, and Preferred never is.
	mode := s.Admission(pod.Namespace)
	if !s.Stamping.Works() && !cluster.IsEnrolled(workload.Successor(s.View, pod, "")) {
		return problem, admit(s, pod.Namespace) + ", then " + fix
	}
	if pod.Spec.SchedulerName != v1alpha1.SchedulerName && (mode == "" || mode == v1alpha1.AdmissionStamp && c.Mode == v1alpha1.SpreadPreferred && s.MayRoute(pod.Namespace)) {
		fix = label(s, pod.Namespace) + ", then " + fix
	}
	return problem, fix
}

func missedNodes(f *audit.Finding, missed audit.MissedNodes) (problem, fix string) {
	format := "misses %s: it does not tolerate %s"
	if missed.StillRuns {
		format = "will miss %s once its pod there is replaced: it does not tolerate %s"
	}
	nodes := Some(f.Nodes)
	if missed.Added > 0 {
		nodes = strings.TrimPrefix(nodes+" and ", " and ") + Count(missed.Added, "added node")
	}
	return fmt.Sprintf(format, nodes, taints.Names(missed.Taints)), "add to its tolerations " + tolerationsText(missed.Taints)
}

// tolerationsText is YAML to paste. Values are quoted, since one such as true would not be read back as text.
func tolerationsText(all []v1.Taint) string {
	var entries []string
	for _, taint := range all {
		match := fmt.Sprintf("value: %q", taint.Value)
		if taint.Value == "" {
			match = "operator: Exists"
		}
		entries = append(entries, fmt.Sprintf("{key: %s, %s, effect: %s}", taint.Key, match, taint.Effect))
	}
	return strings.Join(entries, ", ")
}

func unsizedAgent(agent audit.UnsizedAgent) (problem, fix string) {
	var missing []string
	for i, lacks := range []bool{agent.Lacks.CPURequest, agent.Lacks.MemoryRequest, agent.Lacks.MemoryLimit} {
		if lacks {
			missing = append(missing, []string{"no cpu request", "no memory request", "no memory limit"}[i])
		}
	}
	return fmt.Sprintf("container %s has %s", strings.Join(agent.Containers, ", "), strings.Join(missing, ", ")),
		"set resources in the template: requests are the room kept for an agent, and a memory limit protects its node"
}

func openNodes(f *audit.Finding, open audit.OpenNodes) (problem, fix string) {
	first := "have the group's pods stamped"
	if !open.Tolerated {
		first = "add " + tolerationsText([]v1.Taint{open.Taint}) + " to the group's tolerations and have its pods stamped"
	}
	return "no taint keeps default-scheduler from putting other pods on " + Some(f.Nodes),
		fmt.Sprintf("%s, give DaemonSets the toleration, then taint the nodes and their pool with %s", first, open.Taint.ToString())
}

func idleRule(idle audit.IdleRule) (problem, fix string) {
	const reorder = "reorder the groups, or remove the rule"
	switch _, ofNodes := idle.Rule.(*policy.NodeRule); {
	case ofNodes && idle.Shadowed:
		return idle.Rule.String() + " matches only nodes that an earlier group takes", reorder
	case ofNodes:
		return idle.Rule.String() + " matches no node", "correct the label, add such a node, or remove the rule"
	case idle.Shadowed && idle.IsWithinGroup:
		return idle.Rule.String() + " matches only pods that are exempt, in another group, or taken by an earlier rule of this list", "reorder the list, or correct the rule"
	case idle.Shadowed:
		return idle.Rule.String() + " matches only pods that are exempt or in an earlier group", reorder
	default:
		return idle.Rule.String() + " matches no pod", "correct the rule, or remove it"
	}
}

func dnsOnOneNode(s *cluster.Snapshot, f *audit.Finding) (problem, fix string) {
	apart := "spread.nodes: Required in their group"
	if !s.Policy.HasGroups() {
		apart = "required pod anti-affinity"
	}
	return "every replica is on " + f.Nodes[0], "run two or more, with " + apart + ", and restart them"
}

func tooLittleDNS(s *cluster.Snapshot, f *audit.Finding, dns audit.TooLittleDNS) (problem, fix string) {
	problem = fmt.Sprintf("%s for %s and %s; one per %d nodes or %d cores makes %d",
		Count(len(f.Pods), "replica"), Count(len(s.Nodes), "node"), Count(dns.Cores, "core"), audit.NodesPerDNSReplica, audit.CoresPerDNSReplica, dns.Wanted)
	if dns.HasEnough {
		return problem, "it has enough pods, but some are Pending: ask `kubectl bulkhead why`"
	}
	return problem, fmt.Sprintf("scale it to %d, or run cluster-proportional-autoscaler", dns.Wanted)
}
