package plan

import (
	"encoding/json"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	deploymentutil "k8s.io/kubernetes/pkg/controller/deployment/util"
	"k8s.io/utils/ptr"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

const safeToEvict = "cluster-autoscaler.kubernetes.io/safe-to-evict"

// BackoffAnnotation on any of a workload's pods holds a Backoff.
const BackoffAnnotation = "bulkhead.dev/move-backoff"

// Backoff keeps a workload from being moved after a move has failed.
type Backoff struct {
	Until    time.Time `json:"until"`
	Failures int       `json:"failures"`
}

// BackoffOf returns the latest of the pods'.
func BackoffOf(pods ...*v1.Pod) (latest Backoff) {
	for _, pod := range pods {
		var backoff Backoff
		if text, ok := pod.Annotations[BackoffAnnotation]; ok && json.Unmarshal([]byte(text), &backoff) == nil && backoff.Until.After(latest.Until) {
			latest = backoff
		}
	}
	return latest
}

// OptsOut reports whether the pod says "leave me alone" in one of the ways that autoscalers and the descheduler know.
func OptsOut(s *cluster.Snapshot, pod *v1.Pod) bool {
	const karpenter = "karpenter.sh/do-not-disrupt"
	return pod.Annotations[safeToEvict] == "false" ||
		metav1.HasAnnotation(pod.ObjectMeta, karpenter) && pod.Annotations[karpenter] != "false" ||
		metav1.HasAnnotation(pod.ObjectMeta, "descheduler.alpha.kubernetes.io/prefer-no-eviction") ||
		slices.ContainsFunc(s.BudgetsOf(pod), func(budget *policyv1.PodDisruptionBudget) bool {
			allowed, err := intstr.GetScaledValueFromIntOrPercent(budget.Spec.MaxUnavailable, 100, true)
			return err == nil && allowed == 0
		})
}

func hasLocalData(pod *v1.Pod) bool {
	return pod.Annotations[safeToEvict] != "true" && slices.ContainsFunc(pod.Spec.Volumes, func(v v1.Volume) bool {
		return v.HostPath != nil || v.EmptyDir != nil && v.EmptyDir.Medium == v1.StorageMediumDefault
	})
}

// mayMove says how the controller would move the replica, or what keeps it from trying.
func (p *planner) mayMove(w *workload, r *replica, reason v1alpha1.MoveReason) (Method, Hindrance) {
	pod, method := r.pod, ByEviction
	if p.canStartFirst(pod) {
		method = ByStartingFirst
	}
	acceptsDowntime := w.home.Rebalance.Downtime == v1alpha1.DowntimeWithinBudget
	switch out, put := p.staysOut(w), p.staysPut(w); {
	case cluster.IsMoving(pod): // without its ReplicaSet, it would look like a pod that cannot be moved
		return "", Unsettled
	case put != "":
		return "", put
	case out != "" && (out != NotAdmitted || reason == v1alpha1.MoveMisplaced):
		return "", out
	case policy.IsPinned(pod):
		return "", IsPinned
	case OptsOut(p.snapshot, pod):
		return "", OptedOut
	case hasLocalData(pod) && !acceptsDowntime:
		return "", HasLocalData
	case method == ByEviction && (!acceptsDowntime || reason == v1alpha1.MoveDrain):
		return "", NeedsDowntime
	case method == ByEviction && p.snapshot.Object(w.Workload) == nil && len(p.snapshot.BudgetsOf(pod)) == 0:
		return "", NeedsBudget
	case BackoffOf(podsOf(w.replicas)...).Until.After(p.snapshot.Now):
		return "", BackedOff
	case !p.isSettled(w):
		return "", Unsettled
	case !p.budgetAllows(pod, method):
		return "", OverBudget
	}
	return method, ""
}

// canStartFirst reports whether the pod's workload lets it and its successor run side by side.
func (p *planner) canStartFirst(pod *v1.Pod) bool {
	d, owner := p.snapshot.Deployment(pod), p.snapshot.Controller(pod)
	if d == nil || owner == nil || !metav1.IsControlledBy(owner, d) || deploymentutil.MaxSurge(*d) == 0 {
		return false
	}
	isExclusive := func(claim *v1.PersistentVolumeClaim) bool {
		return !slices.Contains(claim.Spec.AccessModes, v1.ReadWriteMany) && !slices.Contains(claim.Spec.AccessModes, v1.ReadOnlyMany)
	}
	isInlineDisk := func(v v1.Volume) bool {
		return v.AWSElasticBlockStore != nil || v.GCEPersistentDisk != nil || v.AzureDisk != nil || v.Cinder != nil || v.VsphereVolume != nil ||
			v.ISCSI != nil || v.FC != nil || v.RBD != nil || v.PortworxVolume != nil
	}
	return !slices.ContainsFunc(p.snapshot.Claims(pod), isExclusive) && !slices.ContainsFunc(pod.Spec.Volumes, isInlineDisk)
}

func (p *planner) isSettled(w *workload) bool {
	if slices.ContainsFunc(w.replicas, func(r *replica) bool { return cluster.IsMoving(r.pod) || !podutil.IsPodReady(r.pod) }) {
		return false
	}
	switch o := p.snapshot.Object(w.Workload).(type) {
	case *appsv1.Deployment:
		return o.DeletionTimestamp == nil && deploymentutil.DeploymentComplete(o, &o.Status) && len(w.replicas) == int(o.Status.Replicas)
	case *appsv1.StatefulSet:
		want := ptr.Deref(o.Spec.Replicas, 1)
		return o.Status.ObservedGeneration >= o.Generation && o.Status.UpdatedReplicas == want && o.Status.AvailableReplicas == want && len(w.replicas) == int(want)
	case *appsv1.ReplicaSet:
		return len(w.replicas) == int(ptr.Deref(o.Spec.Replicas, 1))
	}
	return true
}

// budgetAllows reports whether the API server would let the pod be evicted, counting a successor that starts first.
func (p *planner) budgetAllows(pod *v1.Pod, method Method) bool {
	switch budgets := p.snapshot.BudgetsOf(pod); {
	case len(budgets) != 1:
		return len(budgets) == 0 // it refuses a pod that has several
	case method == ByStartingFirst:
		return budgets[0].Status.CurrentHealthy >= budgets[0].Status.DesiredHealthy
	default:
		return budgets[0].Status.DisruptionsAllowed > 0
	}
}
