package scheduler

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	st "k8s.io/kubernetes/pkg/scheduler/testing"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/trim"
)

func TestReplicasShareOnlyWhatIsEqual(t *testing.T) {
	replica := func(cpu string) *v1.Pod {
		pod := st.MakePod().Node("a").Label("app", "web").PVC("data").PodAntiAffinityExists("app", v1.LabelHostname, st.PodAntiAffinityWithRequiredReq).
			Req(map[v1.ResourceName]string{v1.ResourceCPU: cpu}).OwnerReference("web", appsv1.SchemeGroupVersion.WithKind("ReplicaSet")).Obj()
		pod.Spec.Containers[0].Image, pod.Spec.Containers[0].Ports = "", []v1.ContainerPort{{HostPort: 80}}
		return pod
	}
	sharer, first, resized := trim.NewSharer(), replica("1"), replica("2")
	for _, pod := range []*v1.Pod{first, resized} {
		pod.Spec.Containers[0].Env = []v1.EnvVar{{Name: "BULK"}}
		shrinkBound(pod, sharer)
	}
	if diff := cmp.Diff([]*v1.Pod{replica("1"), replica("2")}, []*v1.Pod{first, resized}); diff != "" {
		t.Error(diff)
	}
	if first.Spec.Affinity != resized.Spec.Affinity {
		t.Error("each has its own copy of the affinity")
	}
}
