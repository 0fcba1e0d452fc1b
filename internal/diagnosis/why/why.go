// Package why explains where one pod is, or what keeps it from a node.
package why

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/bulkhead-scheduler/bulkhead/internal/diagnosis/phrase"
	"github.com/bulkhead-scheduler/bulkhead/internal/diagnosis/snapshot"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// State is the answer in one word.
type State string

// The states. They are part of the JSON output.
const (
	// Blocked pods have no node, and no node would take them now.
	Blocked State = "Blocked"
	// Fits is for pods that have no node, though one would take them.
	Fits      State = "Fits"
	Placed    State = "Placed"
	Misplaced State = "Misplaced"
	Finished  State = "Finished"
	Deleting  State = "Deleting"
	NoPods    State = "NoPods"
)

// Explanation is the output of kubectl bulkhead why.
type Explanation struct {
	Subject snapshot.Workload `json:"subject"`
	// Pods and Pending count the subject's pods, of which Pod is the one explained.
	Pods    int    `json:"pods"`
	Pending int    `json:"pending"`
	Pod     string `json:"pod,omitempty"`
	State   State  `json:"state"`
	Summary string `json:"summary"`
	// Node is the pod's, or one that would take it.
	Node string `json:"node,omitempty"`

	Group string `json:"group,omitempty"`
	// Rule is the path of the rule that decided on the group, if one did.
	Rule        string `json:"rule,omitempty"`
	GroupReason string `json:"groupReason,omitempty"`

	Cause     snapshot.Cause `json:"cause,omitempty"`
	Obstacles []Obstacle     `json:"obstacles,omitempty"`
	Notes     []Note         `json:"notes,omitempty"`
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
	Autoscaler    Topic = "Autoscaler"
	Contradiction Topic = "Contradiction"
	Controller    Topic = "Controller"
	Deadlock      Topic = "Deadlock"
	Devices       Topic = "Devices"
	EmptyGroup    Topic = "EmptyGroup"
	Gates         Topic = "Gates"
	NoFix         Topic = "NoFix"
	OldStamp      Topic = "OldStamp"
	Overflow      Topic = "Overflow"
	Preemption    Topic = "Preemption"
	Scheduler     Topic = "Scheduler"
	Starting      Topic = "Starting"
)

func (e *Explanation) note(topic Topic, format string, args ...any) {
	e.Notes = append(e.Notes, Note{topic, fmt.Sprintf(format, args...)})
}

// Deployments returns the Deployment behind a pod, or nil.
type Deployments func(context.Context, *v1.Pod) (*appsv1.Deployment, error)

// Explain explains the subject's pod that most needs it.
func Explain(ctx context.Context, cluster *snapshot.Snapshot, subject *snapshot.Subject, deployments Deployments) (*Explanation, error) {
	pods := cluster.PodsOf(subject)
	e := &Explanation{Subject: subject.Workload, Pods: len(pods)}
	if subject.Failure != "" {
		e.note(Controller, "its controller cannot create pods: %s", subject.Failure)
	}
	if len(pods) == 0 {
		e.State, e.Summary = NoPods, "has no pods that are waiting or running"
		return e, nil
	}
	for _, pod := range pods {
		if isPending(pod) {
			e.Pending++
		}
	}
	pod := choose(cluster, pods)
	e.Pod, e.Node = pod.Name, pod.Spec.NodeName
	e.group(cluster, pod)
	switch {
	case podutil.IsPodTerminal(pod):
		e.State, e.Summary = Finished, "has finished: "+string(pod.Status.Phase)
	case pod.DeletionTimestamp != nil:
		e.State, e.Summary = Deleting, "is being deleted"
	case pod.Spec.NodeName != "":
		e.bound(cluster, pod)
	default:
		deployment, err := deployments(ctx, pod)
		if err != nil {
			return nil, err
		}
		return e, e.pending(ctx, cluster, pod, deployment)
	}
	return e, nil
}

func isPending(pod *v1.Pod) bool {
	return pod.Spec.NodeName == "" && pod.DeletionTimestamp == nil && !podutil.IsPodTerminal(pod)
}

// choose prefers the pod that has waited longest, and then one that is misplaced.
func choose(cluster *snapshot.Snapshot, pods []*v1.Pod) *v1.Pod {
	rank := func(pod *v1.Pod) int {
		switch {
		case isPending(pod):
			return 0
		case pod.DeletionTimestamp != nil:
			return 3
		case cluster.Cause(pod) != "":
			return 1
		default:
			return 2
		}
	}
	return slices.MinFunc(pods, func(a, b *v1.Pod) int {
		if rank(a) != rank(b) {
			return rank(a) - rank(b)
		}
		return a.CreationTimestamp.Compare(b.CreationTimestamp.Time)
	})
}

func (e *Explanation) group(cluster *snapshot.Snapshot, pod *v1.Pod) {
	group, rule := cluster.Policy.Explain(pod, cluster.NamespaceLabels(pod.Namespace))
	matched, _ := cluster.Policy.Match(pod, cluster.NamespaceLabels(pod.Namespace))
	if cluster.Home(pod) != nil {
		e.Group = group.Name
	}
	switch {
	case matched != nil && e.Group == "":
		e.GroupReason = fmt.Sprintf("it is pinned, and %s has pinnedPods: Anywhere", matched)
	case rule != nil && group != nil:
		e.Rule, e.GroupReason = rule.Path, fmt.Sprintf("by %s: %s", rule.Path, rule)
	case rule != nil:
		e.Rule, e.GroupReason = rule.Path, fmt.Sprintf("exempt by %s: %s", rule.Path, rule)
	case group != nil:
		e.GroupReason = "the catch-all: no rule matches the pod"
	case policy.IsAgent(pod):
		e.GroupReason = "DaemonSet pods run in every group"
	default:
		e.GroupReason = "the cluster has no PlacementPolicy"
	}
}

func (e *Explanation) bound(cluster *snapshot.Snapshot, pod *v1.Pod) {
	e.State, e.Cause, e.Summary = Placed, cluster.Cause(pod), "is on "+e.Node
	home, host := cluster.Home(pod), cluster.Host(pod)
	switch {
	case cluster.Node(e.Node) == nil:
		e.State, e.Summary = Misplaced, "is bound to "+e.Node+", which does not exist"
		e.Steps = []string{"delete the pod, and correct spec.nodeName if its manifest sets it"}
		return
	case e.Cause != "":
		how, fix := cluster.Story(pod)
		if e.State = Misplaced; home != nil && home != host {
			where := "group " + host.String()
			if host == nil {
				where = host.String()
			}
			e.Summary += " in " + where + ", not where the policy wants it"
		}
		if e.Summary += ": " + how; fix != "" {
			e.Steps = []string{fix}
		}
	case home != nil:
		e.Summary += ", where the policy wants it"
	default:
		e.Summary += "; the policy has no say in that"
	}
	if pod.Status.Phase == v1.PodPending {
		e.starting(pod)
	}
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
		text += " (" + phrase.Some(waiting) + ")"
	}
	e.note(Starting, "%s", text)
}
