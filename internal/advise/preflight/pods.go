package preflight

import (
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/bulkhead-scheduler/bulkhead/internal/drain"
	"github.com/bulkhead-scheduler/bulkhead/internal/move/rules"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
)

// These outcomes follow from a pod's leaving alone, and so need no trial.

// addLosses records the work and the data that leave with the replicas' pods, and with the pods that were preempted.
func (r *record) addLosses(m *model, leaving []*replica) {
	gone := r.preempted.Clone().Insert(leaving...)
	var killed, withData []explained
	for _, a := range m.apps {
		replicas := seq.Filter(a.replicas, gone.Has)
		for _, each := range replicas {
			if !a.serves() {
				killed = append(killed, explained{each, reason{cause: a.whyKilled(len(replicas))}})
			}
			if volumes := rules.LocalVolumes(each.Pod); len(volumes) > 0 {
				withData = append(withData, explained{each, reason{LocalVolume, volumeNames(volumes)}})
			}
			if drain.IsBeyondSimulation(each.Pod) {
				r.Unsimulated++
			}
		}
	}
	r.add(findingsOf(Killed, killed)...)
	r.add(findingsOf(LosesData, withData)...)
}

// addUnready records the pods on which the findings rest, if those pods are only starting.
func (r *record) addUnready(leaving []*replica) {
	for _, same := range seq.GroupBy(leaving, func(each *replica) *app { return each.app }) {
		if a := same[0].app; a.serves() {
			r.Unready = append(r.Unready, podsOf(seq.Filter(a.replicas, func(each *replica) bool { return each.isBroken }))...)
		}
	}
}

// addRefusals records the pods for which kubectl drain does not start. The trials have evicted them, as --force would.
func (r *record) addRefusals(leaving []*replica) {
	for _, bare := range seq.Filter(leaving, func(each *replica) bool { return each.app.owner.Reference == nil }) {
		r.Findings = append(r.Findings, newFinding(Blocks, reason{cause: BarePod}, bare))
	}
}

func volumeNames(volumes []rules.Volume) string {
	names := make([]string, len(volumes))
	for i, volume := range volumes {
		names[i] = string(volume.Kind) + " " + volume.Name
	}
	return strings.Join(names, ", ")
}

func (a *app) whyKilled(pods int) Cause {
	switch {
	case a.owner.Reference == nil:
		return BarePod
	case a.failsAfter(pods):
		return JobFails
	}
	return JobRestarts
}

// failsAfter reports whether the workload is a Job that fails once so many more of its pods have been evicted.
func (a *app) failsAfter(pods int) bool {
	job := a.job
	if job == nil {
		return false
	}
	if action := actionOnDisruption(job); action != batchv1.PodFailurePolicyActionCount {
		return action != batchv1.PodFailurePolicyActionIgnore
	}
	if perIndex := job.Spec.BackoffLimitPerIndex; perIndex != nil && *perIndex == 0 {
		return true
	}
	return job.Spec.BackoffLimit != nil && int(job.Status.Failed)+pods > int(*job.Spec.BackoffLimit)
}

// actionOnDisruption leaves out the rules about exit codes, since nothing shows how a container exits on SIGTERM.
func actionOnDisruption(job *batchv1.Job) batchv1.PodFailurePolicyAction {
	isDisruption := func(pattern batchv1.PodFailurePolicyOnPodConditionsPattern) bool {
		return pattern.Type == v1.DisruptionTarget && pattern.Status != v1.ConditionFalse && pattern.Status != v1.ConditionUnknown
	}
	for _, rule := range ptr.Deref(job.Spec.PodFailurePolicy, batchv1.PodFailurePolicy{}).Rules {
		if slices.ContainsFunc(rule.OnPodConditions, isDisruption) {
			return rule.Action
		}
	}
	return batchv1.PodFailurePolicyActionCount
}
