package explain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bulkhead-scheduler/bulkhead/internal/advise/audit"
	"github.com/bulkhead-scheduler/bulkhead/internal/advise/capacity"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/workload"
	"github.com/bulkhead-scheduler/bulkhead/internal/move"
	"github.com/bulkhead-scheduler/bulkhead/internal/move/rules"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
	"github.com/bulkhead-scheduler/bulkhead/internal/simulate"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// Plan is the output of kubectl bulkhead plan.
type Plan struct {
	// Stamping is Policy or Webhook, or else AdmissionMissing or AdmissionUnreachable.
	Stamping   string       `json:"stamping"`
	NodesToAdd []NodesToAdd `json:"nodesToAdd"`
	Namespaces []Namespace  `json:"namespaces"`
	// Moves are in order.
	Moves    []Move    `json:"moves"`
	Blocked  []Blocked `json:"blocked"`
	Warnings []Finding `json:"warnings"`

	Before []*capacity.GroupStatus `json:"before"`
	After  []*capacity.GroupStatus `json:"after"`
	// Labels and then Restarts are the commands that carry it out, once the nodes are there and the policy is applied.
	Labels   []string `json:"labelCommands"`
	Restarts []string `json:"restartCommands"`
	Limits   []string `json:"limits,omitempty"`
	// Unchecked says what a snapshot file has too little to check.
	Unchecked []string `json:"unchecked,omitempty"`
}

// NodesToAdd are of one kind.
type NodesToAdd struct {
	Group string `json:"group"`
	Zone  string `json:"zone"`
	// Share is the label of a split that they have, as LABEL=VALUE.
	Share string `json:"share,omitempty"`
	// Like is the node whose labels and taints they have. It is empty for a group that has none.
	Like        string          `json:"like"`
	Count       int             `json:"count"`
	Allocatable v1.ResourceList `json:"allocatable"`
	// Labels and Taints are set if they are like no node.
	Labels []string `json:"labels,omitempty"`
	Taints []string `json:"taints,omitempty"`
	// Reasons say what the nodes are needed for.
	Reasons []string `json:"reasons"`
}

// Namespace is a namespace to label.
type Namespace struct {
	Name string `json:"name"`
	// Admission is the label's value.
	Admission string `json:"admission"`
}

// Move is one pod's way to its group.
type Move struct {
	Workload cluster.Ref `json:"workload"`
	Pod      string      `json:"pod"`
	Group    string      `json:"group"`
	// From is empty for a Pending pod. To is where one simulation put it, and empty for an added node.
	From   string `json:"from"`
	To     string `json:"to"`
	ToZone string `json:"toZone,omitempty"`
	// Share is that of the pod's split, as LABEL=VALUE.
	Share  string          `json:"share,omitempty"`
	Method capacity.Method `json:"method"`
	// Reason is set if the controller makes the move, and ByHand says why it will not, if it is asked to.
	Reason v1alpha1.MoveReason `json:"reason,omitempty"`
	ByHand string              `json:"byHand,omitempty"`
	// Downtime says that the workload has no Ready pod for a while.
	Downtime bool `json:"downtime"`
	// LostVolumes are those whose data the pod's successor will not have.
	LostVolumes []rules.Volume `json:"lostVolumes,omitempty"`

	blocks []move.Block
}

// Blocked pods stay where they are, or would be stranded.
type Blocked struct {
	Workload cluster.Ref      `json:"workload"`
	Group    string           `json:"group"`
	Pods     []string         `json:"pods"`
	Reason   move.BlockReason `json:"reason"`
	Problem  string           `json:"problem"`
	Fix      string           `json:"fix,omitempty"`
}

// PlanOf returns the output for a plan.
func PlanOf(s *cluster.Snapshot, p *audit.CheckedPlan) *Plan {
	out := &Plan{
		Stamping: s.Stamping.String(), NodesToAdd: nodesToAdd(s, p.NodesToAdd), Namespaces: []Namespace{}, Moves: []Move{}, Blocked: []Blocked{}, Warnings: findings(s, p.Warnings),
		Before: capacity.StatusOf(s).Groups, After: p.After.Groups, Labels: []string{}, Restarts: []string{}, Limits: limits(p.Limits),
	}
	if s.LacksDisks() {
		out.Unchecked = []string{disksUnchecked}
	}
	byMode := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(p.Labels)) {
		out.Namespaces, byMode[p.Labels[name]] = append(out.Namespaces, Namespace{name, p.Labels[name]}), append(byMode[p.Labels[name]], name)
	}
	for _, mode := range []string{v1alpha1.AdmissionStamp, v1alpha1.AdmissionRoute} {
		if len(byMode[mode]) > 0 {
			out.Labels = append(out.Labels, labelCommand(mode, byMode[mode]...))
		}
	}
	for _, step := range p.Steps {
		out.addStep(s, step)
	}
	for _, b := range p.Blocked {
		problem, fix := blocked(s, b)
		out.Blocked = append(out.Blocked, Blocked{Workload: b.Workload, Group: b.Group.Name, Pods: Names(b.Pods), Reason: b.Reason, Problem: problem, Fix: fix})
	}
	for _, dormant := range p.ShutOut {
		problem, fix := shutOut(dormant.Group)
		out.Blocked = append(out.Blocked, Blocked{Workload: dormant.Workload, Group: dormant.Group.Name, Pods: []string{}, Reason: move.Stranded, Problem: problem, Fix: fix})
	}
	return out
}

func nodesToAdd(s *cluster.Snapshot, added []capacity.AddedNode) []NodesToAdd {
	type kind struct {
		group             *policy.Group
		zone, like, share string
	}
	all := []NodesToAdd{}
	for _, alike := range seq.GroupBy(added, func(n capacity.AddedNode) kind {
		group := s.Policy.NodeGroup(n.Model)
		return kind{group, cluster.Zone(n.Model), n.Model.Name, shareOfNode(group, n.Model)}
	}) {
		model := alike[0].Model
		group, size := s.Policy.NodeGroup(model), model.Status.Allocatable
		nodes := NodesToAdd{
			Group: group.Name, Zone: cluster.Zone(model), Share: shareOfNode(group, model), Like: model.Name, Count: len(alike), Reasons: needs(alike),
			Allocatable: v1.ResourceList{v1.ResourceCPU: *size.Cpu(), v1.ResourceMemory: *size.Memory()},
		}
		if nodes.Like == "" {
			for _, rule := range group.NodeRules[:min(len(group.NodeRules), 1)] {
				nodes.Labels = append(nodes.Labels, rule.Label+"="+model.Labels[rule.Label])
			}
			for _, taint := range model.Spec.Taints {
				nodes.Taints = append(nodes.Taints, taint.ToString())
			}
		}
		all = append(all, nodes)
	}
	slices.SortFunc(all, func(a, b NodesToAdd) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Zone, b.Zone), cmp.Compare(a.Like, b.Like), cmp.Compare(a.Share, b.Share))
	})
	return all
}

var taskTexts = map[simulate.Task]string{
	simulate.Moving: "for %s", simulate.Restarting: "for the next restart of %s",
	simulate.LosingNode: "for %s after the loss of a node", simulate.LosingZone: "for %s after the loss of a zone",
}

// needs returns a text for each reason for which some of the nodes are added.
func needs(added []capacity.AddedNode) []string {
	var texts []string
	for _, alike := range seq.GroupBy(added, func(n capacity.AddedNode) capacity.Need { return capacity.Need{Task: n.Task, Reason: n.Reason} }) {
		workloads := sets.New[string]()
		for _, n := range alike {
			workloads.Insert(n.Workload.String())
		}
		reason := strings.ReplaceAll(cmp.Or(alike[0].Reason, "the group has no node"), "node(s) ", "")
		texts = append(texts, fmt.Sprintf(taskTexts[alike[0].Task], Some(sets.List(workloads)))+": "+reason)
	}
	return texts
}

// String says what to buy.
func (n NodesToAdd) String() string {
	text := Count(n.Count, "node") + " to " + n.Group
	if n.Share != "" {
		text += " with " + n.Share
	}
	if n.Zone != "" {
		text += " in zone " + n.Zone
	}
	if n.Like != "" {
		text += ", like " + n.Like
	}
	text += fmt.Sprintf(" (cpu %s, memory %s)", Amount(v1.ResourceCPU, n.Allocatable.Cpu().MilliValue()), Amount(v1.ResourceMemory, n.Allocatable.Memory().Value()))
	if len(n.Labels) > 0 {
		text += ", labelled " + strings.Join(n.Labels, ",")
	}
	if len(n.Taints) > 0 {
		text += ", tainted " + strings.Join(n.Taints, ",")
	}
	return text
}

func (p *Plan) addStep(s *cluster.Snapshot, step capacity.Step) {
	w := step.Workload
	for _, d := range step.Pods {
		out := Move{
			Workload: w, Pod: d.Pod.Name, Group: step.Group.Name, From: d.Pod.Spec.NodeName, ToZone: cluster.Zone(d.To), Method: step.Method,
			Reason: step.Reason, ByHand: blocksText(step.Blocks), Downtime: step.HasDowntime, LostVolumes: rules.LocalVolumes(d.Pod), blocks: step.Blocks,
		}
		if !simulate.IsMadeUp(d.To.Name) {
			out.To = d.To.Name
		}
		if split := workload.SplitOf(s.View, d.Pod); split != nil && workload.ShareOfNode(split, d.To) != workload.NoShare {
			out.Share = split.Name(workload.ShareOfNode(split, d.To))
		}
		p.Moves = append(p.Moves, out)
	}
	if step.Method == capacity.ByRestart {
		p.Restarts = append(p.Restarts, rollout("restart", w)+" && "+rollout("status", w))
	}
	for _, replacement := range step.Replacements {
		p.Restarts = append(p.Restarts, replace(replacement))
	}
}

func blocked(s *cluster.Snapshot, b capacity.Blocked) (problem, fix string) {
	switch b.Reason {
	case move.Stranded:
		atHome := !slices.ContainsFunc(b.Pods, func(pod *v1.Pod) bool { return s.Host(pod) != b.Group })
		return stranded(s, b.Group, len(b.Pods), atHome, b.Unschedulable)
	case move.HasLocalData:
		return blocksText(b.Blocks), "if that data may be lost, annotate the workload with `" + liftingAnnotations(b.Blocks) + "`, and plan again"
	case move.NoController:
		return blockTexts[b.Reason], "recreate it yourself; the plan has room for it"
	case move.RunsToEnd:
		return blockTexts[b.Reason] + "; later ones start in " + b.Group.Name, ""
	case move.HasNodeName:
		return blockTexts[b.Reason], "remove it from the manifest, or set pinnedPods: Anywhere on " + b.Group.Name
	case move.ThirdScheduler:
		return "it names the scheduler " + b.Pods[0].Spec.SchedulerName, "add node affinity for " + b.Group.Name + " to the manifest, or list the pods under spec.exempt"
	case move.Paused:
		return blockTexts[b.Reason], "`" + rollout("resume", b.Workload) + "`, and plan again"
	case move.NoAdmission:
		problem, fix = noStamping(s)
		return "no restart would help: " + problem, fix + ", and plan again"
	case move.NotAdmitted:
		if s.Admission(b.Workload.Namespace) == "" {
			return "its namespace is not labelled", label(s, b.Workload.Namespace)
		}
		return "its new pods would not be stamped: they have too many node-affinity terms, or are Bulkhead's own under the stamping webhook",
			"set schedulerName: bulkhead and the group's tolerations in its template"
	}
	panic("no words for " + b.Reason)
}
