package rules

import (
	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/workload"
)

// These are about the moves that a person makes with kubectl.

// CanRestart reports whether kubectl rollout restart would replace every pod of the pod's workload, and end. It would
// not end if an old pod waits for a new one, which waits for the old pod's disk or its share of a ResourceQuota.
func CanRestart(s *cluster.View, owner *workload.Owner, pod *v1.Pod) bool {
	switch {
	case !owner.CanRestart:
		return false
	case owner.HashLabel == "":
		return true
	case ExclusiveVolume(s, pod) != "":
		return owner.MaxUnavailable >= owner.Replicas
	}
	return owner.MaxUnavailable > 0 || ExceededQuota(s, pod, nil) == ""
}

// SharesDisk reports whether the replicas of the pod's ReplicaSet use one volume that only one node can attach.
// None of them can start elsewhere until all have gone.
func SharesDisk(s *cluster.View, pod *v1.Pod) bool {
	_, isReplicaSet := s.Controller(pod).(*appsv1.ReplicaSet)
	return isReplicaSet && ExclusiveVolume(s, pod) != ""
}
