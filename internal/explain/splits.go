package explain

import (
	"fmt"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/bulkhead-scheduler/bulkhead/internal/advise/audit"
	"github.com/bulkhead-scheduler/bulkhead/internal/advise/diagnose"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/workload"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// liftGates is the command that removes Bulkhead's gate from every pod, and leaves other gates alone.
const liftGates = `kubectl get pods --all-namespaces --field-selector spec.nodeName= -o yaml | ` +
	`kubectl patch --filename - --patch '{"spec":{"schedulingGates":[{"name":"` + v1alpha1.SplitGate + `","$patch":"delete"}]}}'`

const (
	noSharesCause  = "the webhook for splits is off, or the API server does not reach it"
	noSharesRepair = "turn on controller.moves, controller.webhook.enabled and controller.webhook.splits, and check that the API server may reach the controller's pods"
)

// FellBack returns the Event message for a Pending pod that was evicted after fallbackAfter.
func FellBack(pod *v1.Pod) string {
	return fmt.Sprintf("Pod %s found no node with %s within fallbackAfter, and is replaced by a pod that may run in any share", pod.Name, pod.Annotations[v1alpha1.ShareAnnotation])
}

// Replaced is the note of the Event for a Pending pod that the controller has evicted.
func Replaced(pod *v1.Pod) string {
	return fmt.Sprintf("Pod %s fits on no node as it was created, and is replaced by a pod that gets the policy's present rules", pod.Name)
}

func tallyText(t workload.Tally) string {
	counts := func(pods []int) string {
		var parts []string
		for i, share := range t.Split.Shares {
			parts = append(parts, fmt.Sprintf("%d on %s", pods[i], share.Value))
		}
		return strings.Join(parts, ", ")
	}
	return fmt.Sprintf("its replicas are %s, and %s asks for %s", counts(t.Running), t.Split.Path, counts(t.Wanted))
}

// restoreSplit says what brings a pod that is off its split to its share.
func restoreSplit(s *cluster.Snapshot, pod *v1.Pod) string {
	if s.Home(pod).MovesFor(v1alpha1.MoveSplit) {
		return "the controller moves such pods once their share has room; if they stay, `kubectl bulkhead status` says why"
	}
	return fmt.Sprintf("add `rebalance` to %s; or, once `kubectl bulkhead plan` asks for no node, %s", s.Home(pod), recreate(s, pod))
}

func offSplit(s *cluster.Snapshot, f *audit.Finding, off audit.OffSplit) (problem, fix string) {
	return fmt.Sprintf("%s to move: %s", Count(len(f.Pods), "pod"), tallyText(off.Tally)), restoreSplit(s, f.Pods[0])
}

func foreignCosts(f *audit.Finding) (problem, fix string) {
	return fmt.Sprintf("something else sets %s on %s, so a scale-down may break the split", v1.PodDeletionCost, Count(len(f.Pods), "pod")),
		"stop what sets it, such as Karpenter's feature gate PodDeletionCostManagement, and remove the annotation from the pods"
}

func (e *Explanation) offSplit(s *cluster.Snapshot, d *diagnose.Diagnosis) {
	e.Summary = fmt.Sprintf("is on %s, in its group but off its split: %s", d.Node, tallyText(*d.Tally))
	if d.Pod.Annotations[v1alpha1.AnyShareAnnotation] == workload.FellBack {
		e.note(SplitTopic, "it fell back, since no node with %s had room", d.Pod.Annotations[v1alpha1.ShareAnnotation])
	}
	e.step("%s", restoreSplit(s, d.Pod))
}

// share explains a Pending pod that is held to a share.
func (q *pendingPod) share() {
	then := "the split has no fallbackAfter, so it waits for such a node"
	if split := workload.SplitOf(q.snapshot.View, q.pod); split == nil {
		then = "no split applies to it any more, so the controller replaces it"
	} else if split.FallbackAfter > 0 {
		left := q.pod.CreationTimestamp.Add(split.FallbackAfter).Sub(q.snapshot.Now)
		then = "in " + duration.HumanDuration(max(left, time.Second)) + " the controller replaces it by a pod that may run in any share"
	}
	q.note(SplitTopic, "its split holds it to nodes with %s; %s", q.pod.Annotations[v1alpha1.ShareAnnotation], then)
}

// shareOfNode returns the first of a group's shares that the node is in, as LABEL=VALUE, or "".
func shareOfNode(group *policy.Group, node *v1.Node) string {
	for _, split := range group.Splits {
		if share := workload.ShareOfNode(split, node); share != workload.NoShare {
			return split.Name(share)
		}
	}
	return ""
}
