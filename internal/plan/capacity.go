package plan

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	deploymentutil "k8s.io/kubernetes/pkg/controller/deployment/util"
	schedutil "k8s.io/kubernetes/pkg/scheduler/util"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

// capacity asks the planner what stamping would do. Losses are judged in the cluster as it is or, for a preview, as it
// would be once every pod that fits has moved.
func (a *auditor) capacity() {
	s := a.snapshot
	if !s.Preview {
		a.losses()
	}
	a.labels = map[string]string{}
	for _, w := range a.workloads {
		if s.Admission(w.Namespace) == "" && (s.Preview || slices.ContainsFunc(w.astray(), func(r *replica) bool { return r.now != nil })) {
			a.labels[w.Namespace] = v1alpha1.AdmissionStamp
		}
	}
	t := a.solve()
	for _, w := range a.workloads {
		a.fate(w, t)
	}
	a.rollouts(t)
	if s.Preview {
		added := filter(a.simulator.Nodes(nil), func(node *v1.Node) bool { return cluster.IsMadeUp(node.Name) })
		for _, w := range a.workloads {
			for _, r := range filter(w.replicas, func(r *replica) bool { return r.now != nil && cluster.IsMadeUp(r.now.Spec.NodeName) }) {
				t.stop(r)
			}
		}
		a.simulator.RemoveNodes(added)
		a.losses()
	}
}

// fate reports a workload that would not run, or only on added nodes. Pods that are Pending already have a check of their own.
func (a *auditor) fate(w *workload, t *trial) {
	finding := Finding{Check: NoRoom, Workload: w.Workload, Group: w.home, Pods: podsOf(w.astray())}
	if len(finding.Pods) == 0 {
		finding.Check, finding.Pods = Restart, podsOf(w.replicas)
	} else if !a.snapshot.Preview && !slices.ContainsFunc(finding.Pods, func(pod *v1.Pod) bool { return !cluster.IsPending(pod) }) {
		return
	}
	models := filter(t.models, func(model *v1.Node) bool { return a.snapshot.Policy.NodeGroup(model) == w.home })
	switch {
	case w.stall != nil:
		finding.Fact = *w.stall
	case w.shortage != nil && len(models) > 0:
		w.shortage.Models = models
		finding.Pods, finding.Fact = w.shortage.Pods, *w.shortage
	default:
		return
	}
	a.add(finding)
}

func (a *auditor) losses() {
	t := a.newTrial(nil, 0, true)
	for _, group := range a.snapshot.Policy.Groups() {
		for _, check := range []Check{NodeLoss, ZoneLoss} {
			outages := t.suffer(check, group, a.simulator.Suppose)
			a.add(worst(check, group, outages, false)...)
			a.add(worst(check, group, outages, true)...)
		}
	}
}

// StuckRollout is a Deployment whose next rollout would wait for ever.
type StuckRollout struct {
	fact
	Reason string
	// MaxUnavailable is a value with which it would end, or 0.
	MaxUnavailable int32
}

// rollouts tries the next one of each Deployment whose old pods keep new ones off their nodes. That is a fault.
// To lack the room for a surge is only noted, and only where the cluster is about to change.
func (a *auditor) rollouts(t *trial) {
	t.grows = false
	budget := a.affordable()
	for i, w := range a.workloads {
		d := a.snapshot.Deployment(w.sample())
		if d == nil || w.stall != nil || !deploymentutil.IsRollingUpdate(d) || deploymentutil.MaxUnavailable(*d) > 0 || a.staysOut(w) != "" {
			continue
		}
		own := &v1.Pod{Spec: d.Spec.Template.Spec}
		repels := hasAntiAffinity(own) || len(schedutil.GetHostPorts(own)) > 0
		if !repels && len(w.astray()) == 0 {
			continue
		}
		if budget -= len(w.replicas); budget < 0 {
			a.limit(Restarting, nil, i)
			return
		}
		if stall := t.rollAgain(w, d); stall != nil {
			stuck, lenient := StuckRollout{Reason: stall.Reason}, d.DeepCopy()
			if lenient.Spec.Strategy.RollingUpdate.MaxUnavailable = new(intstr.FromInt32(1)); t.rollAgain(w, lenient) == nil {
				stuck.MaxUnavailable = 1
			}
			a.add(Finding{Check: Rollout, Note: !repels, Workload: w.Workload, Group: w.home, Fact: stuck})
		}
	}
}

// rollAgain supposes one more rollout. Pods that the trial has restarted count as the older revision that they then are.
func (t *trial) rollAgain(w *workload, d *appsv1.Deployment) (stall *Stall) {
	t.simulator.Suppose(func() {
		for _, r := range filter(w.replicas, func(r *replica) bool { return r.now != nil && r.now != r.pod }) {
			node := &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: r.now.Spec.NodeName}}
			t.stop(r)
			cluster.Set(t.simulator, &r.now, t.simulator.Bind(t.successor(r.pod, false), node))
		}
		stall = t.roll(w, d)
	})
	return stall
}
