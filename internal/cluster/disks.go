package cluster

import (
	"cmp"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Disk is a claim whose volume only some nodes can reach.
type Disk struct {
	Claim string
	// Zones are those of a zonal volume, and Nodes those of a local one. Either may be empty.
	Zones, Nodes []string
}

// IsReachedFrom reports whether the node is in one of the disk's zones, and is one of its nodes.
func (d Disk) IsReachedFrom(node *v1.Node) bool {
	return (len(d.Zones) == 0 || slices.Contains(d.Zones, Zone(node))) && (len(d.Nodes) == 0 || slices.Contains(d.Nodes, node.Labels[v1.LabelHostname]))
}

// LacksDisks reports whether nothing is known about where the pods' claims are.
func (s *View) LacksDisks() bool {
	return s.Lacks(KindClaim) || s.Lacks(KindVolume)
}

// Claims returns those that the pod names, as far as they exist.
func (s *View) Claims(pod *v1.Pod) []*v1.PersistentVolumeClaim {
	var claims []*v1.PersistentVolumeClaim
	for _, volume := range pod.Spec.Volumes {
		if source := volume.PersistentVolumeClaim; source != nil {
			if claim := s.Claim(pod.Namespace, source.ClaimName); claim != nil {
				claims = append(claims, claim)
			}
		}
	}
	return claims
}

// Disks returns the pod's. They say where to look and what to name: whether a node will do is for the plugins to say.
func (s *View) Disks(pod *v1.Pod) []Disk {
	var disks []Disk
	for _, claim := range s.Claims(pod) {
		if volume := s.Volume(claim.Spec.VolumeName); volume != nil {
			if zones, nodes := reach(volume); len(zones)+len(nodes) > 0 {
				disks = append(disks, Disk{claim.Name, zones, nodes})
			}
		}
	}
	return disks
}

// ZonesFor returns the cluster's zones and those of the pod's disks, sorted.
func (s *Snapshot) ZonesFor(pod *v1.Pod) []string {
	zones := sets.New(Zones(s.Nodes)...)
	for _, disk := range s.Disks(pod) {
		zones.Insert(disk.Zones...)
	}
	return sets.List(zones)
}

func reach(volume *v1.PersistentVolume) (zones, nodes []string) {
	zones = strings.Split(cmp.Or(volume.Labels[v1.LabelTopologyZone], volume.Labels[v1.LabelFailureDomainBetaZone]), "__")
	if affinity := volume.Spec.NodeAffinity; affinity != nil && affinity.Required != nil {
		for _, term := range affinity.Required.NodeSelectorTerms {
			for _, r := range term.MatchExpressions {
				switch {
				case r.Operator != v1.NodeSelectorOpIn:
				case IsZoneKey(r.Key):
					zones = append(zones, r.Values...)
				case r.Key == v1.LabelHostname:
					nodes = append(nodes, r.Values...)
				}
			}
		}
	}
	return sets.List(sets.New(zones...).Delete("")), nodes
}

// IsZoneKey reports whether a node label holds the zone. Storage drivers repeat the zone under keys of their own.
func IsZoneKey(key string) bool {
	return strings.HasSuffix(key, "/zone")
}
