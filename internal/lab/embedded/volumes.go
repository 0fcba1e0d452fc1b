package embedded

import (
	"context"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"
)

// ProvisionVolumes gives each new claim a volume that every node can reach, until stop is called.
// Without it, the StatefulSets of users' charts would wait forever for a storage driver.
func (c *Cluster) ProvisionVolumes(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	factory := informers.NewSharedInformerFactory(c.Client, 0)
	// Adding a handler fails only on an informer that has stopped.
	_, _ = factory.Core().V1().PersistentVolumeClaims().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: func(object any) {
			if claim := object.(*v1.PersistentVolumeClaim); wantsNewVolume(claim) {
				// A claim that gets no volume shows in its pod's scheduling message.
				_, _ = c.Client.CoreV1().PersistentVolumes().Create(ctx, volumeFor(claim), metav1.CreateOptions{})
			}
		},
	})
	factory.Start(ctx.Done())
	return func() {
		cancel()
		factory.Shutdown()
	}
}

// wantsNewVolume is false for each of the ways in which a claim asks for an existing volume.
func wantsNewVolume(claim *v1.PersistentVolumeClaim) bool {
	return claim.Spec.VolumeName == "" && claim.Spec.Selector == nil && ptr.Deref(claim.Spec.StorageClassName, "default") != ""
}

func volumeFor(claim *v1.PersistentVolumeClaim) *v1.PersistentVolume {
	name := "pvc-" + string(claim.UID)
	return &v1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: v1.PersistentVolumeSpec{
			ClaimRef:               &v1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
			Capacity:               v1.ResourceList{v1.ResourceStorage: *claim.Spec.Resources.Requests.Storage()},
			AccessModes:            claim.Spec.AccessModes,
			VolumeMode:             claim.Spec.VolumeMode,
			StorageClassName:       ptr.Deref(claim.Spec.StorageClassName, ""),
			PersistentVolumeSource: v1.PersistentVolumeSource{CSI: &v1.CSIPersistentVolumeSource{Driver: "lab.bulkhead.dev", VolumeHandle: name}},
		},
	}
}
