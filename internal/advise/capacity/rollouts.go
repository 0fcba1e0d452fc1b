package capacity

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	deploymentutil "k8s.io/kubernetes/pkg/controller/deployment/util"
	schedutil "k8s.io/kubernetes/pkg/scheduler/util"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/workload"
	"github.com/bulkhead-scheduler/bulkhead/internal/move"
	"github.com/bulkhead-scheduler/bulkhead/internal/move/rules"
	"github.com/bulkhead-scheduler/bulkhead/internal/simulate"
)

// StuckRollout is a Deployment whose next rollout would wait for ever.
type StuckRollout struct {
	Workload *workload.Workload
	Reason   string
	// Repels says that the old pods keep new pods off their nodes. Otherwise the group only lacks the room for a surge.
	Repels bool
	// MayUseAnyNode says that nothing holds the pods to a group.
	MayUseAnyNode bool
	// MaxUnavailable is a value with which the rollout would end, or 0.
	MaxUnavailable int32
}

// stuckRollouts tries the next rollout of each Deployment that allows no unavailable pod, and whose pods either repel
// one another or are about to move. Each pod is left to the scheduler that it would name.
func (t *trial) stuckRollouts() []StuckRollout {
	var all []StuckRollout
	t.grows, t.keepsSchedulers = false, true
	budget := t.sim.Affordable()
	for i, w := range slices.Concat(t.workloads, workload.ListUngrouped(t.snapshot)) {
		d := workload.DeploymentOf(t.snapshot.View, w.Sample())
		if d == nil || t.stranded[w] != nil || !deploymentutil.IsRollingUpdate(d) || deploymentutil.MaxUnavailable(*d) > 0 {
			continue
		}
		notEnrolled := rules.WhyNotEnrolled(t.sim, w)
		if notEnrolled == move.HasNodeName || notEnrolled == move.ThirdScheduler {
			continue
		}
		mayUseAnyNode := w.Home == nil || notEnrolled != ""
		own := &v1.Pod{Spec: d.Spec.Template.Spec}
		repels := cluster.HasAntiAffinity(own) || len(schedutil.GetHostPorts(own)) > 0
		if !repels && (mayUseAnyNode || len(w.Outside()) == 0) {
			continue
		}
		budget -= len(w.Replicas)
		if budget < 0 {
			t.sim.CutShort(simulate.Restarting, nil, i)
			break
		}
		unschedulable := t.rollAgain(w, d)
		if unschedulable == nil {
			continue
		}
		stuck, lenient := StuckRollout{Workload: w, Reason: unschedulable.Reason, Repels: repels, MayUseAnyNode: mayUseAnyNode}, d.DeepCopy()
		lenient.Spec.Strategy.RollingUpdate.MaxUnavailable = new(intstr.FromInt32(1))
		if t.rollAgain(w, lenient) == nil {
			stuck.MaxUnavailable = 1
		}
		all = append(all, stuck)
	}
	return all
}

// rollAgain supposes one more rollout. The pods that the trial has restarted count as the older revision that they then are.
func (t *trial) rollAgain(w *workload.Workload, d *appsv1.Deployment) (unschedulable *UnschedulablePod) {
	t.sim.Suppose(func() {
		for _, r := range w.Replicas {
			if r.Current != nil && r.Current != r.Pod {
				t.sim.Replace(r, t.sim.Successor(r.Pod), r.Node)
			}
		}
		unschedulable = t.roll(w, d)
	})
	return unschedulable
}
