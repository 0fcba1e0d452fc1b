package drain

import (
	"maps"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	volumehelper "k8s.io/component-helpers/storage/volume"

	"github.com/bulkhead-scheduler/bulkhead/internal/apis/podmove"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// arrivalSpan is how long a pod that goes last waits for the evictions of its node's other pods to arrive.
const arrivalSpan = 10 * time.Second

// IsTied reports whether the pod can run on no other node. Such a pod often serves its node's other pods, as a CSI driver
// does, and cannot come back before the drain ends. So every second by which it goes early is lost.
func IsTied(s *cluster.View, pod *v1.Pod) bool {
	if policy.IsAgent(pod) || cluster.HasOwnNodeName(pod) {
		return true
	}
	node := s.Node(pod.Spec.NodeName)
	if node == nil {
		return false
	}
	if policy.IsPinned(pod) && !cluster.Selects(pod, renamed(node)) {
		return true
	}
	return slices.ContainsFunc(s.Claims(pod), func(claim *v1.PersistentVolumeClaim) bool {
		volume := s.Volume(claim.Spec.VolumeName)
		return volume != nil && volumehelper.CheckNodeAffinity(volume, renamed(node).Labels) != nil
	})
}

// renamed returns a node that differs only in its name. Drivers of local volumes repeat that name under labels of their own.
func renamed(node *v1.Node) *v1.Node {
	other := &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: node.Name + "-other", Labels: maps.Clone(node.Labels)}}
	for key, value := range other.Labels {
		if key == v1.LabelHostname || value == node.Name {
			other.Labels[key] = other.Name
		}
	}
	return other
}

// neighbours says what a pod that goes last has to wait for.
type neighbours struct {
	// areHeld says that the eviction of one of the node's other pods is being held, and mayBeHeld that such a request may still come.
	areHeld, mayBeHeld bool
}

func neighboursOf(s *cluster.View, pod *v1.Pod) (n neighbours) {
	for _, other := range s.PodsOn(pod.Spec.NodeName) {
		if !cluster.Serves(other) || IsTied(s, other) {
			continue
		}
		request := runningRequest(s, other)
		if request != nil && AnswerAgain(s, other, request).Move != nil {
			return neighbours{areHeld: true}
		}
		if request == nil && !n.mayBeHeld && whyNotHold(s, other) == "" {
			n.mayBeHeld = whyNotStartFirst(s, other) == "" || mayWaitForTurn(s, other)
		}
	}
	return n
}

func mayWaitToGoLast(s *cluster.View, pod *v1.Pod) bool {
	return IsTied(s, pod) && neighboursOf(s, pod) != neighbours{}
}

func waitsToGoLast(s *cluster.View, pod *v1.Pod, request *podmove.PodMove) bool {
	if !IsTied(s, pod) {
		return false
	}
	n := neighboursOf(s, pod)
	return n.areHeld || n.mayBeHeld && s.Now.Sub(request.CreationTimestamp.Time) < arrivalSpan
}
