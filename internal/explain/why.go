package explain

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/advise/diagnose"
	"github.com/bulkhead-scheduler/bulkhead/internal/apis/podmove"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/workload"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// Explanation is the output of kubectl bulkhead why.
type Explanation struct {
	Subject cluster.Ref `json:"subject"`
	// Pods and Pending count the subject's pods, of which Pod is the one explained.
	Pods    int            `json:"pods"`
	Pending int            `json:"pending"`
	Pod     string         `json:"pod,omitempty"`
	State   diagnose.State `json:"state"`
	Summary string         `json:"summary"`
	// Node is the pod's, or one that would take it.
	Node string `json:"node,omitempty"`

	Group string `json:"group,omitempty"`
	// Rule is the path of the rule that decided on the group, if one did.
	Rule        string `json:"rule,omitempty"`
	GroupReason string `json:"groupReason,omitempty"`

	Cause     cluster.Cause `json:"cause,omitempty"`
	Obstacles []Obstacle    `json:"obstacles,omitempty"`
	Notes     []Note        `json:"notes,omitempty"`
	// Steps are all needed, and after them any one of the Options.
	Steps   []string `json:"steps,omitempty"`
	Options []string `json:"options,omitempty"`
}

// Note is something recognised about the pod.
type Note struct {
	Topic Topic  `json:"topic"`
	Text  string `json:"text"`
}

// Topic names a kind of Note.
type Topic string

// The topics. They are part of the JSON output.
const (
	Admission      Topic = "Admission"     // The pod has no stamp, because nothing stamps pods.
	Agents         Topic = "Agents"        // The pod waits for a new node's agents.
	Autoscaler     Topic = "Autoscaler"    // An autoscaler will add no node for the pod, since the pod has no stamp.
	Contradiction  Topic = "Contradiction" // The pod's own node selector or affinity contradicts its group.
	Controller     Topic = "Controller"    // The workload's controller cannot create pods.
	Deadlock       Topic = "Deadlock"      // The rollout of a Deployment or a DaemonSet cannot go on.
	Devices        Topic = "Devices"       // The pod has ResourceClaims, which are not simulated.
	EmptyGroup     Topic = "EmptyGroup"    // The pod's group has no nodes.
	Gates          Topic = "Gates"         // The pod has scheduling gates.
	MoveTopic      Topic = "Move"          // The controller is moving the pod, or holds its eviction.
	NoFix          Topic = "NoFix"         // Neither a new node nor more room would help.
	OldStamp       Topic = "OldStamp"      // A stamp from an earlier policy is in the pod's way.
	Overflow       Topic = "Overflow"      // The pod may overflow, or why it will not.
	Preemption     Topic = "Preemption"    // The pod waits for its victims to leave.
	SchedulerTopic Topic = "Scheduler"     // The pod's scheduler is absent, is mistyped, or may judge the pod differently.
	SplitTopic     Topic = "Split"         // A split holds the pod to a share, or the pod fell back.
	Starting       Topic = "Starting"      // The pod has a node, and its kubelet has not started it.
)

func (e *Explanation) note(topic Topic, format string, args ...any) {
	e.Notes = append(e.Notes, Note{topic, fmt.Sprintf(format, args...)})
}

func (e *Explanation) step(format string, args ...any) {
	e.Steps = append(e.Steps, fmt.Sprintf(format, args...))
}

func (e *Explanation) option(format string, args ...any) {
	e.Options = append(e.Options, fmt.Sprintf(format, args...))
}

// Why returns the output for the diagnosis of one of the subject's pods.
func Why(s *cluster.Snapshot, subject *cluster.Subject, d *diagnose.Diagnosis) *Explanation {
	e := &Explanation{Subject: subject.Ref, State: d.State, Node: d.Node}
	for _, pod := range workload.PodsOfSubject(s, subject) {
		if e.Pods++; cluster.IsPending(pod) {
			e.Pending++
		}
	}
	if subject.Failure != "" {
		e.note(Controller, "its controller cannot create pods: %s", subject.Failure)
	}
	if d.Pod != nil {
		e.Pod = d.Pod.Name
		e.group(s, d.Pod)
	}
	switch d.State {
	case diagnose.HasNoPods:
		e.Summary = "has no pods that are waiting or running"
	case diagnose.IsFinished:
		e.Summary = "has finished: " + string(d.Pod.Status.Phase)
	case diagnose.IsDeleting:
		e.Summary = "is being deleted"
	case diagnose.IsPlaced, diagnose.IsMisplaced:
		e.bound(s, d)
	case diagnose.IsOffSplit:
		e.offSplit(s, d)
	case diagnose.IsBlocked, diagnose.Fits:
		e.pending(s, d)
	}
	return e
}

func (e *Explanation) group(s *cluster.Snapshot, pod *v1.Pod) {
	group, rule := s.Policy.Match(pod, s.NamespaceLabels(pod.Namespace))
	switch e.Group = groupName(s.Home(pod)); {
	case group != nil && e.Group == "":
		e.GroupReason = fmt.Sprintf("it is pinned, and %s has pinnedPods: Anywhere", group)
	case rule != nil && group != nil:
		e.Rule, e.GroupReason = rule.Path, fmt.Sprintf("by %s: %s", rule.Path, rule)
	case rule != nil:
		e.Rule, e.GroupReason = rule.Path, fmt.Sprintf("exempt by %s: %s", rule.Path, rule)
	case group != nil:
		e.GroupReason = "the catch-all: no rule matches the pod"
	case s.Policy != nil && !s.Policy.HasGroups():
		e.GroupReason = "the policy has no groups"
	case policy.IsAgent(pod):
		e.GroupReason = "DaemonSet pods run in every group"
	default:
		e.GroupReason = "the cluster has no PlacementPolicy"
	}
}

func (e *Explanation) bound(s *cluster.Snapshot, d *diagnose.Diagnosis) {
	pod := d.Pod
	e.Cause, e.Summary = s.Cause(pod), "is on "+e.Node
	home, host := s.Home(pod), s.Host(pod)
	switch {
	case s.Node(e.Node) == nil:
		e.Summary = "is bound to " + e.Node + ", which does not exist"
		e.step("delete the pod, and correct spec.nodeName if its manifest sets it")
		return
	case e.Cause != "":
		if home != nil && host == nil {
			e.Summary += ", an exempt node, not where the policy wants it"
		} else if home != nil && home != host {
			e.Summary += fmt.Sprintf(" in group %s, not where the policy wants it", host)
		}
		how, fix := explainCause(s, pod, d.ControllerMoves)
		if e.Summary += ": " + how; fix != "" {
			e.Steps = []string{fix}
		}
	case home != nil:
		e.Summary += ", where the policy wants it"
	case d.Move == nil:
		e.Summary += "; the policy has no say in that"
	}
	if d.Move != nil {
		e.moving(d.Move)
	}
	if pod.Status.Phase == v1.PodPending {
		e.starting(pod)
	}
}

func (e *Explanation) moving(m *podmove.PodMove) {
	state := "the controller is moving the pod"
	if m.Spec.Reason == podmove.Eviction {
		state = "Bulkhead holds the pod's eviction"
	}
	e.note(MoveTopic, "%s. %s. See `kubectl -n %s get podmove %s`", state, MoveMessage(m), m.Namespace, m.Name)
}

func (e *Explanation) starting(pod *v1.Pod) {
	var waiting []string
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if state := status.State.Waiting; state != nil {
			waiting = append(waiting, status.Name+": "+state.Reason)
		}
	}
	text := "it is Pending because the kubelet has not started it, not for want of a node"
	if len(waiting) > 0 {
		text += " (" + Some(waiting) + ")"
	}
	e.note(Starting, "%s", text)
}
