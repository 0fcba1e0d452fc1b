package rules

import (
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
)

// isExclusive is also true of a claim that is both ReadOnlyMany and ReadWriteOnce. It may be attached for writing, and then to one node only.
func isExclusive(claim *v1.PersistentVolumeClaim) bool {
	modes := claim.Spec.AccessModes
	return !slices.Equal(modes, []v1.PersistentVolumeAccessMode{v1.ReadOnlyMany}) && !slices.Contains(modes, v1.ReadWriteMany)
}

// ExclusiveVolume returns the name of a claim or an inline volume that two nodes cannot share, or "".
// If a snapshot lacks the claims, each is taken for the usual kind, which is exclusive.
func ExclusiveVolume(s *cluster.View, pod *v1.Pod) string {
	if claims := seq.Filter(s.Claims(pod), isExclusive); len(claims) > 0 {
		return claims[0].Name
	}
	for _, v := range pod.Spec.Volumes {
		if v.PersistentVolumeClaim != nil && s.Lacks(cluster.KindClaim) {
			return v.PersistentVolumeClaim.ClaimName
		}
		if v.AWSElasticBlockStore != nil || v.GCEPersistentDisk != nil || v.AzureDisk != nil || v.Cinder != nil || v.VsphereVolume != nil ||
			v.ISCSI != nil || v.FC != nil || v.RBD != nil || v.PortworxVolume != nil {
			return v.Name
		}
	}
	return ""
}

// sharedClaim returns the name of a claim that only one node can use, and that another pod uses too, or "".
func sharedClaim(s *cluster.View, pod *v1.Pod) string {
	for _, claim := range seq.Filter(s.Claims(pod), isExclusive) {
		if slices.ContainsFunc(s.PodsIn(pod.Namespace), func(other *v1.Pod) bool {
			return other.UID != pod.UID && !cluster.IsTerminating(other) && slices.Contains(s.Claims(other), claim)
		}) {
			return claim.Name
		}
	}
	return ""
}
