// Package diagnose finds out why a pod is Pending, and what would help. It does no I/O, and its results are data.
package diagnose

import (
	"cmp"
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/bulkhead-scheduler/bulkhead/internal/apis/podmove"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/workload"
	"github.com/bulkhead-scheduler/bulkhead/internal/move/rules"
	"github.com/bulkhead-scheduler/bulkhead/internal/simulate"
)

// Fact is something that has been found out about a pod. Each kind of fact is a type of this package.
type Fact interface{ isFact() }

type fact struct{}

func (fact) isFact() {}

// State is a diagnosis in one word.
type State string

// The states. They are part of the JSON output.
const (
	IsBlocked   State = "Blocked"   // The pod has no node, and no node would take it now.
	Fits        State = "Fits"      // The pod has no node, though a node would take it.
	IsPlaced    State = "Placed"    // The pod is where the policy wants it.
	IsMisplaced State = "Misplaced" // The pod is outside its group.
	IsOffSplit  State = "OffSplit"  // The pod is in its group, and has to move for its split to be right.
	IsFinished  State = "Finished"  // The pod has succeeded or failed.
	IsDeleting  State = "Deleting"  // The pod is being deleted.
	HasNoPods   State = "NoPods"    // The workload has no pods.
)

// Diagnosis says where one pod is, or what keeps it from a node.
type Diagnosis struct {
	Pod   *v1.Pod
	State State
	// Node is the pod's node, or a node that would take the pod.
	Node string
	// Tally is set for a pod that is off its split.
	Tally *workload.Tally
	// Move is the PodMove that is moving the pod, or holding its eviction.
	Move *podmove.PodMove
	// ControllerMoves says that the controller would move a misplaced pod, once its namespace is labelled.
	ControllerMoves bool

	// The rest is for a pod that has no node. Profile is the one that it has been judged by.
	Profile   simulate.Profile
	Obstacles []Obstacle
	// Facts are what has been recognised about the pod, and what would help. Each change that they offer has made it fit in a simulation.
	Facts []Fact
}

// Run diagnoses the pod that Choose picks.
func Run(ctx context.Context, s *cluster.Snapshot, pods []*v1.Pod) (*Diagnosis, error) {
	if len(pods) == 0 {
		return &Diagnosis{State: HasNoPods}, nil
	}
	pod := Choose(s, pods)
	d := &Diagnosis{Pod: pod, State: IsPlaced, Node: pod.Spec.NodeName, Move: runningMove(s, pod)}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	switch {
	case podutil.IsPodTerminal(pod):
		d.State = IsFinished
	case pod.DeletionTimestamp != nil:
		d.State = IsDeleting
	case pod.Spec.NodeName == "":
		simulator, err := simulate.New(ctx, s)
		if err != nil {
			return nil, err
		}
		return Pending(simulator, pod), simulator.Err()
	case s.Node(d.Node) == nil || s.Cause(pod) != "":
		d.State = IsMisplaced
		if !s.Policy.Rebalances() {
			break
		}
		simulator, err := simulate.New(ctx, s)
		if err != nil {
			return nil, err
		}
		d.ControllerMoves = rules.IsMovedHome(simulator, workload.MembersByPod(simulator.Workloads)[pod])
	case d.Move == nil:
		return cmp.Or(offSplit(s, pods), d), nil
	}
	return d, nil
}

func runningMove(s *cluster.Snapshot, pod *v1.Pod) *podmove.PodMove {
	for _, m := range s.MovesOf(workload.Of(s, pod)) {
		if m.IsRunning() && m.Spec.Pod.UID == pod.UID {
			return m
		}
	}
	return nil
}

// offSplit diagnoses one of the pods that is off its split. It returns nil if none is.
func offSplit(s *cluster.Snapshot, pods []*v1.Pod) *Diagnosis {
	for _, revision := range workload.AllRevisions(s) {
		for _, r := range revision.Off() {
			if slices.Contains(pods, r.Pod) {
				return &Diagnosis{Pod: r.Pod, State: IsOffSplit, Node: r.Node.Name, Tally: new(revision.Tally())}
			}
		}
	}
	return nil
}

// Choose returns the pod that most needs a diagnosis: the pod that has waited longest, or else a pod that is being moved, or else a misplaced pod.
func Choose(s *cluster.Snapshot, pods []*v1.Pod) *v1.Pod {
	rank := func(pod *v1.Pod) int {
		switch {
		case cluster.IsPending(pod):
			return 0
		case pod.DeletionTimestamp != nil:
			return 4
		case runningMove(s, pod) != nil:
			return 1
		case s.Cause(pod) != "":
			return 2
		default:
			return 3
		}
	}
	return slices.MinFunc(pods, func(a, b *v1.Pod) int {
		if rank(a) != rank(b) {
			return rank(a) - rank(b)
		}
		return a.CreationTimestamp.Compare(b.CreationTimestamp.Time)
	})
}

// IsOnItsWay reports whether nothing stands between the pod and a node.
func (d *Diagnosis) IsOnItsWay() bool {
	return slices.ContainsFunc(d.Facts, func(f Fact) bool { _, ok := f.(Unexplained); return ok }) && cluster.LastVerdict(d.Pod) == ""
}

// OnlyAwaitsAgents reports whether a new node will take the pod once its agents are Ready.
func (d *Diagnosis) OnlyAwaitsAgents() bool {
	return len(d.Obstacles) > 0 && len(d.Obstacles[0].Awaited) > 0
}
