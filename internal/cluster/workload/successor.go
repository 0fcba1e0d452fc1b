package workload

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	quota "k8s.io/apiserver/pkg/quota/v1"
	corev1 "k8s.io/kubernetes/pkg/apis/core/v1"
	deploymentutil "k8s.io/kubernetes/pkg/controller/deployment/util"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/admission"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// nextRevision is the pod-template-hash of a Deployment's pods once it has been restarted.
const nextRevision = "next"

// Successor returns the pod that the controller would create in this one's place, as it would leave admission in a
// namespace with that value of the admission label. It has the scheduler and the stamp that it would get now.
func Successor(s *cluster.View, pod *v1.Pod, mode string) *v1.Pod {
	template, isCurrent := templateOf(s, pod)
	return Admit(s, recreate(s, pod, template, isCurrent), mode)
}

// Restarted is Successor after kubectl rollout restart, which gives a Deployment's pods a new revision.
func Restarted(s *cluster.View, pod *v1.Pod, mode string) *v1.Pod {
	deployment := DeploymentOf(s, pod)
	if deployment == nil {
		return Successor(s, pod, mode)
	}
	own, _ := templateOf(s, pod)
	template := &deployment.Spec.Template
	next := recreate(s, pod, template, own != nil && deploymentutil.EqualIgnoreHash(own, template))
	next.Labels[appsv1.DefaultDeploymentUniqueLabelKey] = nextRevision
	next.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(NextReplicaSet(deployment), appsv1.SchemeGroupVersion.WithKind(cluster.KindReplicaSet))}
	takePeerRules(next, template)
	return Admit(s, next, mode)
}

// NextReplicaSet returns the ReplicaSet of a restarted Deployment, with only the selector that the scheduler's default spread reads.
func NextReplicaSet(d *appsv1.Deployment) *appsv1.ReplicaSet {
	return &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: d.Namespace, Name: d.Name + "-" + nextRevision, UID: d.UID + nextRevision},
		Spec:       appsv1.ReplicaSetSpec{Selector: metav1.CloneSelectorAndAddLabel(d.Spec.Selector, appsv1.DefaultDeploymentUniqueLabelKey, nextRevision)},
	}
}

// templateOf returns the template from which the pod's controller would make it now, and whether the pod is known to be of it.
func templateOf(s *cluster.View, pod *v1.Pod) (template *v1.PodTemplateSpec, isCurrent bool) {
	switch owner := s.Controller(pod).(type) {
	case *appsv1.ReplicaSet:
		return &owner.Spec.Template, metav1.GetControllerOfNoCopy(owner) != nil
	case *appsv1.StatefulSet:
		return &owner.Spec.Template, pod.Labels[appsv1.ControllerRevisionHashLabelKey] == owner.Status.UpdateRevision || Ordinal(pod) < partition(owner)
	case *batchv1.Job:
		return &owner.Spec.Template, true
	}
	return nil, false
}

// recreate starts from the pod, since only the pod shows what LimitRanges and webhooks add to its template.
func recreate(s *cluster.View, pod *v1.Pod, template *v1.PodTemplateSpec, isCurrent bool) *v1.Pod {
	next := (&v1.Pod{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec}).DeepCopy()
	next.DeletionTimestamp, next.Spec.NodeName = nil, ""
	next.Labels = labels.Merge(next.Labels, nil)
	delete(next.Labels, v1.LabelTopologyZone) // binding copies these two from the node
	delete(next.Labels, v1.LabelTopologyRegion)
	delete(next.Labels, v1alpha1.MovingLabel)
	if controller := cluster.ControllerReference(pod); controller != nil && cluster.IsMoving(pod) {
		next.OwnerReferences = []metav1.OwnerReference{*controller}
		next.OwnerReferences[0].Controller = new(true)
	}
	delete(next.Annotations, v1alpha1.OverflowAnnotation)
	// An ephemeral volume is made anew, wherever the pod goes.
	next.Spec.Volumes = slices.DeleteFunc(next.Spec.Volumes, func(v v1.Volume) bool { return v.Ephemeral != nil })
	policy.Unstamp(next)

	if template == nil {
		// Nothing tells such a pod's own node affinity from the stamp's, and most pods have none.
		if next.Spec.Affinity != nil && s.HasOutdatedUnrecordedStamp(pod) {
			next.Spec.Affinity.NodeAffinity = nil
		}
		return next
	}
	// A webhook that has named the pod's scheduler will name the successor's too.
	keepsThird := isCurrent && cluster.NamesThirdScheduler(pod)
	keepsDefault := cluster.IsDefaultScheduler(pod.Spec.SchedulerName) && cluster.IsDefaultScheduler(template.Spec.SchedulerName)
	if !keepsThird && !keepsDefault {
		next.Spec.SchedulerName = template.Spec.SchedulerName
	}
	if !isCurrent {
		next.Labels = labels.Merge(next.Labels, template.Labels)
		next.Spec.NodeSelector, next.Spec.Tolerations = maps.Clone(template.Spec.NodeSelector), slices.Clone(template.Spec.Tolerations)
		takeContainers(next, template)
	} else {
		raiseRequests(next, template)
	}
	if !isCurrent || cluster.HasUnrecordedStamp(pod) {
		next.Spec.Affinity = template.Spec.Affinity.DeepCopy()
		takePeerRules(next, template)
	}
	return next
}

// takeContainers keeps the pod's containers that the template lacks, and its requests where the template sets none.
func takeContainers(pod *v1.Pod, template *v1.PodTemplateSpec) {
	fresh := &v1.Pod{Spec: *template.Spec.DeepCopy()}
	corev1.SetObjectDefaults_Pod(fresh)
	merge := func(fresh, old []v1.Container) []v1.Container {
		for _, c := range old {
			i := slices.IndexFunc(fresh, func(f v1.Container) bool { return f.Name == c.Name })
			if i < 0 {
				fresh = append(fresh, c)
			} else if c.Resources.Requests != nil {
				maps.Copy(c.Resources.Requests, fresh[i].Resources.Requests)
				fresh[i].Resources.Requests = c.Resources.Requests
			}
		}
		return fresh
	}
	pod.Spec.Containers, pod.Spec.InitContainers = merge(fresh.Spec.Containers, pod.Spec.Containers), merge(fresh.Spec.InitContainers, pod.Spec.InitContainers)
	pod.Spec.Resources = fresh.Spec.Resources
}

// raiseRequests gives each container the larger of its own and its template's requests. A pod that was resized in
// place returns to its template's size, unless a webhook such as the VerticalPodAutoscaler's resizes the successor too.
func raiseRequests(pod *v1.Pod, template *v1.PodTemplateSpec) {
	fresh := &v1.Pod{Spec: *template.Spec.DeepCopy()}
	corev1.SetObjectDefaults_Pod(fresh)
	raise := func(containers, originals []v1.Container) {
		for i := range containers {
			if j := slices.IndexFunc(originals, func(c v1.Container) bool { return c.Name == containers[i].Name }); j >= 0 {
				containers[i].Resources.Requests = quota.Max(containers[i].Resources.Requests, originals[j].Resources.Requests)
			}
		}
	}
	raise(pod.Spec.Containers, fresh.Spec.Containers)
	raise(pod.Spec.InitContainers, fresh.Spec.InitContainers)
	if pod.Spec.Resources != nil && fresh.Spec.Resources != nil {
		pod.Spec.Resources.Requests = quota.Max(pod.Spec.Resources.Requests, fresh.Spec.Resources.Requests)
	}
}

// takePeerRules gives the pod the template's pod affinity and spread, with label keys folded in as by the API server.
func takePeerRules(pod *v1.Pod, template *v1.PodTemplateSpec) {
	own := (&v1.PodSpec{Affinity: template.Spec.Affinity, TopologySpreadConstraints: template.Spec.TopologySpreadConstraints}).DeepCopy()
	if own.Affinity == nil {
		own.Affinity = &v1.Affinity{}
	}
	if pod.Spec.Affinity != nil {
		own.Affinity.NodeAffinity = pod.Spec.Affinity.NodeAffinity
	}
	pod.Spec.Affinity, pod.Spec.TopologySpreadConstraints = own.Affinity, own.TopologySpreadConstraints
	fold := func(selector *metav1.LabelSelector, keys []string, operator metav1.LabelSelectorOperator) {
		for _, key := range keys {
			if value, ok := pod.Labels[key]; ok && selector != nil {
				selector.MatchExpressions = append(selector.MatchExpressions, metav1.LabelSelectorRequirement{Key: key, Operator: operator, Values: []string{value}})
			}
		}
	}
	for term := range policy.AffinityTerms(pod) {
		fold(term.LabelSelector, term.MatchLabelKeys, metav1.LabelSelectorOpIn)
		fold(term.LabelSelector, term.MismatchLabelKeys, metav1.LabelSelectorOpNotIn)
	}
	for _, c := range pod.Spec.TopologySpreadConstraints {
		fold(c.LabelSelector, c.MatchLabelKeys, metav1.LabelSelectorOpIn)
	}
}

// Unsimulated returns the field of the pod's successor that its scheduling depends on and a simulation leaves out, or "".
func Unsimulated(s *cluster.View, pod *v1.Pod) string {
	template, _ := templateOf(s, pod)
	switch {
	case len(pod.Spec.ResourceClaims) > 0:
		return "spec.resourceClaims"
	case pod.Spec.SchedulingGroup != nil:
		return "spec.schedulingGroup"
	case template != nil && len(template.Spec.SchedulingGates) > 0:
		return "spec.schedulingGates"
	case slices.ContainsFunc(pod.Spec.Volumes, func(v v1.Volume) bool { return v.Ephemeral != nil }):
		return "spec.volumes[].ephemeral"
	}
	return ""
}

// DryRunPod returns the pod that the owner would ask the API server for in place of a pod. Unlike Successor, it takes
// the whole pod and template, as the API server has them. The template is nil for an operator's pod.
func DryRunPod(pod *v1.Pod, template *v1.PodTemplateSpec) *v1.Pod {
	next := &v1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, Labels: pod.Labels, Annotations: pod.Annotations, OwnerReferences: pod.OwnerReferences},
		Spec:       pod.Spec,
	}
	if template != nil {
		next.Labels, next.Annotations, next.Spec = labels.Merge(pod.Labels, template.Labels), template.Annotations, template.Spec
	}
	next = next.DeepCopy()
	next.Spec.NodeName, next.Spec.EphemeralContainers = "", nil
	// A StatefulSet adds a volume for each of its claim templates.
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim != nil && !slices.ContainsFunc(next.Spec.Volumes, func(v v1.Volume) bool { return v.Name == volume.Name }) {
			next.Spec.Volumes = append(next.Spec.Volumes, volume)
		}
	}
	for i := range next.OwnerReferences {
		next.OwnerReferences[i].BlockOwnerDeletion = nil // setting it can take a right on the owner
	}
	return next
}

// Admit returns a new pod as the cluster's admission would leave it. The webhook is never called for Bulkhead's own pods.
func Admit(s *cluster.View, pod *v1.Pod, mode string) *v1.Pod {
	isOwn := s.IsOwnPod(pod)
	if !s.Stamping.Works() || isOwn && s.Stamping == cluster.ByWebhook {
		return pod
	}
	return admission.Admit(s.Policy, admission.Request{Pod: pod, Namespace: s.NamespaceLabels(pod.Namespace), Mode: mode, IsBulkhead: isOwn})
}
