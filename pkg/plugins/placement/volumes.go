package placement

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/component-helpers/storage/ephemeral"
	storagehelpers "k8s.io/component-helpers/storage/volume"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// volumes looks up what a pod's claims are bound to. A claim or volume that is missing is VolumeBinding's to report.
type volumes struct {
	claims  corelisters.PersistentVolumeClaimLister
	volumes corelisters.PersistentVolumeLister
}

// hasGroupZoneConstraint reports whether the group's hard zone spread holds for the pod, by the policy or by its stamp.
func hasGroupZoneConstraint(pod *v1.Pod, p *Placement) bool {
	return p.Home.SpreadOf(pod, p.Namespace).Zones == v1alpha1.SpreadRequired ||
		len(pod.Spec.TopologySpreadConstraints) > 0 && len(policy.OwnConstraints(pod)) < len(pod.Spec.TopologySpreadConstraints)
}

// chooseZone reports whether one of the pod's volumes keeps it from some zone.
func (v volumes) chooseZone(pod *v1.Pod, nodes []fwk.NodeInfo) bool {
	return slices.ContainsFunc(pod.Spec.Volumes, func(volume v1.Volume) bool {
		var name string
		switch {
		case volume.PersistentVolumeClaim != nil:
			name = volume.PersistentVolumeClaim.ClaimName
		case volume.Ephemeral != nil:
			name = ephemeral.VolumeClaimName(pod, &volume)
		default:
			return false
		}
		claim, err := v.claims.PersistentVolumeClaims(pod.Namespace).Get(name)
		if err != nil {
			return false
		}
		if claim.Spec.VolumeName == "" {
			return metav1.HasAnnotation(claim.ObjectMeta, storagehelpers.AnnSelectedNode) // it is being provisioned for that node
		}
		bound, err := v.volumes.Get(claim.Spec.VolumeName)
		return err == nil && isZonal(bound, nodes)
	})
}

// isZonal goes by the nodes that the volume admits, since drivers name zones by keys of their own, and a local volume names a node.
func isZonal(volume *v1.PersistentVolume, nodes []fwk.NodeInfo) bool {
	if metav1.HasLabel(volume.ObjectMeta, v1.LabelTopologyZone) || metav1.HasLabel(volume.ObjectMeta, v1.LabelFailureDomainBetaZone) {
		return true
	}
	if volume.Spec.NodeAffinity == nil || volume.Spec.NodeAffinity.Required == nil {
		return false
	}
	selector := nodeaffinity.NewLazyErrorNodeSelector(volume.Spec.NodeAffinity.Required)
	reached := map[string]bool{}
	for _, info := range nodes {
		if zone, ok := info.Node().Labels[v1.LabelTopologyZone]; ok && !reached[zone] {
			reached[zone], _ = selector.Match(info.Node())
		}
	}
	for _, ok := range reached {
		if !ok {
			return true
		}
	}
	return len(reached) < 2
}
