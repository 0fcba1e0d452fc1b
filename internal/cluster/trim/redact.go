package trim

import (
	"maps"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// keptAnnotations are prefixes of the annotations that the planner, the scheduler's plugins or the lab's controllers read.
var keptAnnotations = []string{
	"bulkhead.dev/", "lab.bulkhead.dev/",
	"cluster-autoscaler.kubernetes.io/", "karpenter.sh/do-not-disrupt", "descheduler.alpha.kubernetes.io/prefer-no-eviction",
	v1.MirrorPodAnnotationKey, v1.PodDeletionCost, "deployment.kubernetes.io/", appsv1.DeprecatedTemplateGeneration,
	"pv.kubernetes.io/", "volume.kubernetes.io/selected-node", v1.BetaStorageClassAnnotation, v1.MigratedPluginsAnnotationKey,
	"storageclass.kubernetes.io/is-default-class",
}

// Redacted returns a copy of a typed object that is fit to share. Wherever a type can hold free text or a credential,
// the copy has only the fields that are listed here, so that a field of a later Kubernetes is left out too.
func Redacted(object runtime.Object) runtime.Object {
	object = object.DeepCopyObject()
	redactMetadata(object.(metav1.Object))
	switch o := object.(type) {
	case *v1.Pod:
		o.Spec = redactedSpec(&o.Spec)
		Status(&o.Status)
		o.Status.HostIP, o.Status.HostIPs, o.Status.PodIP, o.Status.PodIPs, o.Status.EphemeralContainerStatuses = "", nil, "", nil, nil
	case *v1.Node:
		o.Spec = v1.NodeSpec{Unschedulable: o.Spec.Unschedulable, Taints: o.Spec.Taints, PodPreemptionPolicy: o.Spec.PodPreemptionPolicy}
		o.Status = v1.NodeStatus{Capacity: o.Status.Capacity, Allocatable: o.Status.Allocatable, Conditions: o.Status.Conditions, DeclaredFeatures: o.Status.DeclaredFeatures}
		for i, c := range o.Status.Conditions {
			o.Status.Conditions[i] = v1.NodeCondition{Type: c.Type, Status: c.Status, LastTransitionTime: c.LastTransitionTime}
		}
	case *v1.Service:
		o.Spec, o.Status = v1.ServiceSpec{Selector: o.Spec.Selector}, v1.ServiceStatus{}
	case *appsv1.DaemonSet:
		redactTemplate(&o.Spec.Template)
	case *appsv1.Deployment:
		redactTemplate(&o.Spec.Template)
	case *appsv1.ReplicaSet:
		redactTemplate(&o.Spec.Template)
	case *appsv1.StatefulSet:
		redactTemplate(&o.Spec.Template)
		for i := range o.Spec.VolumeClaimTemplates {
			redactMetadata(&o.Spec.VolumeClaimTemplates[i])
		}
	case *batchv1.Job:
		redactTemplate(&o.Spec.Template)
	case *batchv1.CronJob:
		redactMetadata(&o.Spec.JobTemplate)
		redactTemplate(&o.Spec.JobTemplate.Spec.Template)
	case *v1.PersistentVolume:
		o.Spec.PersistentVolumeSource, o.Spec.MountOptions = redactedPersistentVolume(o.Spec.PersistentVolumeSource), nil
	case *storagev1.StorageClass:
		o.Parameters, o.MountOptions = nil, nil
	case *storagev1.VolumeAttachment:
		o.Spec.Source.InlineVolumeSpec, o.Status = nil, storagev1.VolumeAttachmentStatus{Attached: o.Status.Attached}
	case *admissionv1.MutatingWebhookConfiguration:
		for i, w := range o.Webhooks {
			o.Webhooks[i] = admissionv1.MutatingWebhook{Name: w.Name, Rules: w.Rules, ClientConfig: redactedClient(w.ClientConfig)}
		}
	case *admissionv1.ValidatingWebhookConfiguration:
		for i, w := range o.Webhooks {
			o.Webhooks[i] = admissionv1.ValidatingWebhook{Name: w.Name, Rules: w.Rules, ClientConfig: redactedClient(w.ClientConfig)}
		}
	case *admissionv1.MutatingAdmissionPolicy:
		o.Spec = admissionv1.MutatingAdmissionPolicySpec{}
	}
	return object
}

// RedactedCustom is Redacted for a custom resource. It keeps the metadata and the given fields, such as spec.replicas.
func RedactedCustom(object *unstructured.Unstructured, fields ...string) *unstructured.Unstructured {
	kept := &unstructured.Unstructured{Object: map[string]any{}}
	for _, field := range append([]string{"apiVersion", "kind", "metadata"}, fields...) {
		path := strings.Split(field, ".")
		if value, found, _ := unstructured.NestedFieldNoCopy(object.Object, path...); found {
			_ = unstructured.SetNestedField(kept.Object, value, path...) // it copies the value, and each parent is a map
		}
	}
	redactMetadata(kept)
	return kept
}

func redactMetadata(object metav1.Object) {
	annotations := object.GetAnnotations()
	maps.DeleteFunc(annotations, func(key, _ string) bool {
		return !slices.ContainsFunc(keptAnnotations, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
	})
	if len(annotations) == 0 {
		annotations = nil
	}
	object.SetAnnotations(annotations)
	object.SetResourceVersion("")
	object.SetFinalizers(nil)
}

func redactTemplate(template *v1.PodTemplateSpec) {
	redactMetadata(template)
	template.Spec = redactedSpec(&template.Spec)
}

func redactedSpec(spec *v1.PodSpec) v1.PodSpec {
	Spec(spec)
	for i, volume := range spec.Volumes {
		spec.Volumes[i].VolumeSource = redactedVolume(volume.VolumeSource)
	}
	return v1.PodSpec{
		InitContainers: spec.InitContainers, Containers: spec.Containers, Volumes: spec.Volumes,
		Resources: spec.Resources, Overhead: spec.Overhead, ResourceClaims: spec.ResourceClaims,
		NodeName: spec.NodeName, NodeSelector: spec.NodeSelector, Affinity: spec.Affinity, Tolerations: spec.Tolerations, TopologySpreadConstraints: spec.TopologySpreadConstraints,
		SchedulerName: spec.SchedulerName, SchedulingGates: spec.SchedulingGates, SchedulingGroup: spec.SchedulingGroup,
		PriorityClassName: spec.PriorityClassName, Priority: spec.Priority, PreemptionPolicy: spec.PreemptionPolicy, RuntimeClassName: spec.RuntimeClassName,
		HostNetwork: spec.HostNetwork, HostUsers: spec.HostUsers, OS: spec.OS,
		RestartPolicy: spec.RestartPolicy, TerminationGracePeriodSeconds: spec.TerminationGracePeriodSeconds, ActiveDeadlineSeconds: spec.ActiveDeadlineSeconds,
	}
}

// redactedVolume keeps what ties a pod to a node or a disk. Any other volume becomes one of RedactedDriver.
func redactedVolume(v v1.VolumeSource) v1.VolumeSource {
	kept := v1.VolumeSource{
		PersistentVolumeClaim: v.PersistentVolumeClaim, Ephemeral: v.Ephemeral, EmptyDir: v.EmptyDir, HostPath: v.HostPath,
		AWSElasticBlockStore: v.AWSElasticBlockStore, GCEPersistentDisk: v.GCEPersistentDisk, AzureDisk: v.AzureDisk, Cinder: v.Cinder,
		VsphereVolume: v.VsphereVolume, ISCSI: v.ISCSI, FC: v.FC, RBD: v.RBD, PortworxVolume: v.PortworxVolume,
	}
	switch {
	case v.Ephemeral != nil && v.Ephemeral.VolumeClaimTemplate != nil:
		redactMetadata(v.Ephemeral.VolumeClaimTemplate)
	case v.CSI != nil:
		kept.CSI = &v1.CSIVolumeSource{Driver: v.CSI.Driver}
	case kept == v1.VolumeSource{}:
		// Without a source, a volume would default to an emptyDir.
		kept.CSI = &v1.CSIVolumeSource{Driver: RedactedDriver}
	}
	return kept
}

// RedactedDriver is the CSI driver of a volume whose real source has been left out.
const RedactedDriver = "redacted.bulkhead.dev"

// redactedPersistentVolume keeps what the scheduler counts against a node's limit of volumes.
func redactedPersistentVolume(v v1.PersistentVolumeSource) v1.PersistentVolumeSource {
	kept := v1.PersistentVolumeSource{
		Local: v.Local, HostPath: v.HostPath, AWSElasticBlockStore: v.AWSElasticBlockStore, GCEPersistentDisk: v.GCEPersistentDisk,
		AzureDisk: v.AzureDisk, Cinder: v.Cinder, VsphereVolume: v.VsphereVolume, PortworxVolume: v.PortworxVolume,
	}
	if v.CSI != nil {
		kept.CSI = &v1.CSIPersistentVolumeSource{Driver: v.CSI.Driver, VolumeHandle: v.CSI.VolumeHandle}
	}
	return kept
}

// redactedClient drops the URL and the path, either of which can hold a token.
func redactedClient(client admissionv1.WebhookClientConfig) admissionv1.WebhookClientConfig {
	if client.Service == nil {
		return admissionv1.WebhookClientConfig{}
	}
	return admissionv1.WebhookClientConfig{Service: &admissionv1.ServiceReference{Namespace: client.Service.Namespace, Name: client.Service.Name}}
}
