package controller

import (
	"encoding/json"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/utils/ptr"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/plan"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

const (
	moveAnnotation = "bulkhead.dev/move"
	hashLabel      = appsv1.DefaultDeploymentUniqueLabelKey

	// schedulingPatience is how long a successor may be unschedulable. The proof found room for it.
	schedulingPatience = 30 * time.Second
	// maxPatience bounds a Deployment's progress deadline, which is how long a move may take.
	maxPatience = time.Hour
)

// move is the state of a move that starts the successor first. It is kept on the old pod.
type move struct {
	// Pod tells the state from a copy of it on another pod.
	Pod     types.UID           `json:"pod"`
	Group   string              `json:"group"`
	Reason  v1alpha1.MoveReason `json:"reason"`
	Started time.Time           `json:"started"`

	Deployment string `json:"deployment"`
	Generation int64  `json:"generation"`
	Hash       string `json:"hash"`
	// A pod of the ReplicaSet is new if it was created after Newest, or in that second and is none of AtNewest.
	// That takes no clock but the API server's.
	Newest   metav1.Time `json:"newest"`
	AtNewest []string    `json:"atNewest"`

	// Undo is set once the move is being taken back.
	Undo setback `json:"undo,omitempty"`
}

// setback is why a move is undone.
type setback string

const (
	stopped       setback = "moves were paused, or are no longer asked for"
	overtaken     setback = "the Deployment has changed"
	notCreated    setback = "the ReplicaSet could not create its successor"
	unschedulable setback = "its successor found no node"
	noBetter      setback = "its successor was placed no better"
	notReady      setback = "its successor did not become Ready in time"
	notEvicted    setback = "it could not be evicted in time"
)

// outcome is a value of the metric's label.
type outcome string

const (
	completed   outcome = "Completed"
	failed      outcome = "Failed"
	interrupted outcome = "Interrupted"
)

func (s setback) outcome() outcome {
	if s == stopped || s == overtaken {
		return interrupted
	}
	return failed
}

func newMove(s *cluster.Snapshot, step plan.Step) *move {
	pod := step.Moves[0].Pod
	d := s.Deployment(pod)
	m := &move{Pod: pod.UID, Group: step.Group.Name, Reason: step.Reason, Started: s.Now.UTC().Truncate(time.Second), Deployment: d.Name, Generation: d.Generation, Hash: pod.Labels[hashLabel]}
	for _, sibling := range activePods(s, s.Controller(pod)) {
		if m.Newest.Before(&sibling.CreationTimestamp) {
			m.Newest, m.AtNewest = sibling.CreationTimestamp, nil
		}
		if m.Newest.Equal(&sibling.CreationTimestamp) {
			m.AtNewest = append(m.AtNewest, sibling.Name)
		}
	}
	return m
}

// moveOf returns nil if the pod has no state of its own.
func moveOf(pod *v1.Pod) *move {
	m := &move{}
	if json.Unmarshal([]byte(pod.Annotations[moveAnnotation]), m) != nil || m.Pod != pod.UID || !slices.Contains(plan.MoveReasons, m.Reason) {
		return nil
	}
	return m
}

func activePods(s *cluster.Snapshot, owner metav1.Object) []*v1.Pod {
	var pods []*v1.Pod
	for _, pod := range s.Pods {
		if pod.Namespace == owner.GetNamespace() && pod.DeletionTimestamp == nil && metav1.IsControlledBy(pod, owner) {
			pods = append(pods, pod)
		}
	}
	return pods
}

// action is what a move needs next.
type action int

const (
	// awaitNode is to wait for the successor to get one. Until then, no proof can count its room.
	awaitNode action = iota
	wait
	evict
	// undo gives the old pod back to its ReplicaSet, which then removes the successor.
	undo
	// release ends an undone move.
	release
)

type decision struct {
	action action
	why    setback
	// successors are the ReplicaSet's new pods.
	successors []*v1.Pod
	// until is when to decide again if nothing changes.
	until time.Time
}

// decide is a function of the snapshot alone, so that any leader comes to the same.
func (m *move) decide(s *cluster.Snapshot, old *v1.Pod) decision {
	d, _ := s.Object(cluster.Workload{Kind: cluster.KindDeployment, Namespace: old.Namespace, Name: m.Deployment}).(*appsv1.Deployment)
	rs, _ := s.Object(cluster.Workload{Kind: cluster.KindReplicaSet, Namespace: old.Namespace, Name: m.Deployment + "-" + m.Hash}).(*appsv1.ReplicaSet)
	deadline := m.Started.Add(maxPatience)
	if d != nil {
		deadline = m.Started.Add(min(seconds(ptr.Deref(d.Spec.ProgressDeadlineSeconds, 600)), maxPatience) + seconds(d.Spec.MinReadySeconds))
	}
	switch isOwned := metav1.GetControllerOfNoCopy(old) != nil; {
	case m.Undo != "" && (isOwned || rs != nil && !selects(rs, old)): // in the latter case, someone has taken it out by hand
		return decision{action: release, why: m.Undo}
	case rs == nil || rs.DeletionTimestamp != nil:
		// Nothing can take the pod back. It goes once its Deployment can do without it.
		if d == nil || readyBeside(s, old) >= ptr.Deref(d.Spec.Replicas, 1) || !podutil.IsPodReady(old) {
			return decision{action: evict}
		}
		return decision{action: wait}
	case m.Undo != "":
		return decision{action: wait}
	}

	siblings := slices.DeleteFunc(activePods(s, rs), func(pod *v1.Pod) bool { return pod.UID == old.UID })
	next := decision{action: undo, until: deadline, successors: slices.DeleteFunc(slices.Clone(siblings), m.isOld)}
	if next.why = m.overtakenBy(s, old, d); next.why == "" {
		m.checkSuccessors(s, old, rs, siblings, &next)
	}
	return next
}

func selects(rs *appsv1.ReplicaSet, pod *v1.Pod) bool {
	selector, err := metav1.LabelSelectorAsSelector(rs.Spec.Selector)
	return err == nil && selector.Matches(labels.Set(pod.Labels))
}

func readyBeside(s *cluster.Snapshot, old *v1.Pod) (ready int32) {
	for _, pod := range workloadPods(s, cluster.WorkloadOf(old)) {
		if !cluster.IsMoving(pod) && podutil.IsPodReady(pod) {
			ready++
		}
	}
	return ready
}

func (m *move) isOld(pod *v1.Pod) bool {
	return pod.CreationTimestamp.Before(&m.Newest) || slices.Contains(m.AtNewest, pod.Name)
}

func (m *move) overtakenBy(s *cluster.Snapshot, old *v1.Pod, d *appsv1.Deployment) setback {
	// The pod's group may depend on the label that it has lost.
	whole := &v1.Pod{ObjectMeta: *old.ObjectMeta.DeepCopy(), Spec: old.Spec}
	whole.Labels[hashLabel] = m.Hash
	switch {
	case d == nil || d.DeletionTimestamp != nil || d.Generation != m.Generation:
		return overtaken
	case s.Policy.MaxMoves() == 0 || !s.Home(whole).MovesFor(m.Reason) || plan.OptsOut(s, whole):
		return stopped
	}
	return ""
}

// checkSuccessors may find more than one, if another pod has been replaced meanwhile.
func (m *move) checkSuccessors(s *cluster.Snapshot, old *v1.Pod, rs *appsv1.ReplicaSet, siblings []*v1.Pod, next *decision) {
	isLate, fresh := s.Now.After(next.until), next.successors
	unbound := slices.IndexFunc(fresh, cluster.IsPending)
	isBetter := func(pod *v1.Pod) bool {
		return plan.Improves(s, m.Reason, old, pod, slices.DeleteFunc(slices.Clone(siblings), func(other *v1.Pod) bool { return other == pod }))
	}
	isAvailable := func(pod *v1.Pod) bool {
		return podutil.IsPodAvailable(pod, rs.Spec.MinReadySeconds, metav1.NewTime(s.Now))
	}
	switch {
	case len(fresh) == 0:
		if isLate || slices.ContainsFunc(rs.Status.Conditions, func(c appsv1.ReplicaSetCondition) bool { return c.Type == appsv1.ReplicaSetReplicaFailure }) {
			next.why = notCreated
		}
		next.action = awaitNode
	case unbound >= 0:
		patience := schedulingPatience
		if home := s.Home(fresh[unbound]); home != nil {
			patience += home.OverflowAfter
		}
		if next.action, next.until = awaitNode, fresh[unbound].CreationTimestamp.Add(patience); isLate || s.Now.After(next.until) {
			next.why = unschedulable
		}
	case !slices.ContainsFunc(fresh, isBetter):
		next.why = noBetter
	case len(siblings) < int(ptr.Deref(rs.Spec.Replicas, 1)) || slices.ContainsFunc(siblings, func(pod *v1.Pod) bool { return !isAvailable(pod) }):
		if next.action = wait; isLate {
			next.why = notReady
		}
		if slices.ContainsFunc(fresh, podutil.IsPodReady) && rs.Spec.MinReadySeconds > 0 {
			next.until = s.Now.Add(time.Second)
		}
	default:
		next.action = evict
	}
	if next.why != "" {
		next.action = undo
	}
}

func seconds(n int32) time.Duration {
	return time.Duration(n) * time.Second
}
