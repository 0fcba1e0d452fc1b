package rules

import (
	v1 "k8s.io/api/core/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/apis/podmove"
)

// Loss is what the replacement of a pod gives up.
type Loss struct {
	// Volumes are those whose data the successor will not have.
	Volumes []Volume
	Ready   ReadyLoss
}

// ReadyLoss says how many Ready replicas a workload lacks while one of its pods is replaced.
type ReadyLoss int

// The values of ReadyLoss.
const (
	NoReplica ReadyLoss = iota
	OneReplica
	AllReplicas
)

// VolumeKind is a kind of volume whose data cannot follow a pod. The values are the fields of a pod's volume.
type VolumeKind string

// The kinds. An emptyDir in memory is none of them: such a volume holds sockets and tokens, and no reboot keeps it.
const (
	EmptyDir  VolumeKind = "emptyDir"  // An emptyDir on disk.
	Ephemeral VolumeKind = "ephemeral" // A generic ephemeral volume.
	HostPath  VolumeKind = "hostPath"  // A hostPath, which stays on the old node.
)

// Volume is one of a pod's volumes.
type Volume struct {
	Kind VolumeKind `json:"kind"`
	Name string     `json:"name"`
}

func (v Volume) String() string {
	return string(v.Kind) + " volume " + v.Name
}

// LossOf returns what is lost if the pod is replaced by that method, while so many other replicas are Ready.
func LossOf(pod *v1.Pod, method podmove.Method, othersReady int) Loss {
	loss := Loss{Volumes: LocalVolumes(pod)}
	switch {
	case method == podmove.StartFirst:
		loss.Ready = NoReplica
	case othersReady > 0:
		loss.Ready = OneReplica
	default:
		loss.Ready = AllReplicas
	}
	return loss
}

// LocalVolumes returns the volumes that are lost by any method. A pod that has no node has written no data yet.
func LocalVolumes(pod *v1.Pod) []Volume {
	if pod.Spec.NodeName == "" {
		return nil
	}
	var volumes []Volume
	for _, v := range pod.Spec.Volumes {
		switch {
		case v.EmptyDir != nil && v.EmptyDir.Medium == v1.StorageMediumDefault:
			volumes = append(volumes, Volume{EmptyDir, v.Name})
		case v.Ephemeral != nil:
			volumes = append(volumes, Volume{Ephemeral, v.Name})
		case v.HostPath != nil:
			volumes = append(volumes, Volume{HostPath, v.Name})
		}
	}
	return volumes
}
