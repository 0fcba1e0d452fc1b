package why

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/duration"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	daemonutil "k8s.io/kubernetes/pkg/controller/daemon/util"

	"github.com/bulkhead-scheduler/bulkhead/internal/diagnosis/phrase"
	"github.com/bulkhead-scheduler/bulkhead/internal/diagnosis/simulation"
	"github.com/bulkhead-scheduler/bulkhead/internal/diagnosis/snapshot"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/nodegroup"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// inquiry is the work on one pod that has no node.
type inquiry struct {
	*Explanation
	cluster    *snapshot.Snapshot
	simulator  *simulation.Simulator
	profile    simulation.Profile
	pod        *v1.Pod
	deployment *appsv1.Deployment
	home       *policy.Group
	// nodes are those worth speaking of: the group's, or an agent's own.
	nodes []*v1.Node
}

func (e *Explanation) pending(ctx context.Context, cluster *snapshot.Snapshot, pod *v1.Pod, deployment *appsv1.Deployment) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	simulator, err := simulation.New(ctx, cluster)
	if err != nil {
		return err
	}
	q := &inquiry{Explanation: e, cluster: cluster, simulator: simulator, pod: pod, deployment: deployment, home: cluster.Home(pod)}
	q.nodes = cluster.NodesOf(q.home)
	if name, err := daemonutil.GetTargetNodeName(pod); err == nil && policy.IsAgent(pod) && cluster.Node(name) != nil {
		q.nodes = []*v1.Node{cluster.Node(name)}
	}
	q.gates()
	q.scheduler()
	q.devices()
	if node := q.fit(pod); node != nil {
		q.State, q.Node, q.Summary = Fits, node.Name, "is Pending, though "+node.Name+" would take it"
		if len(q.Steps) == 0 {
			q.note(Scheduler, "if this lasts, its scheduler is set up differently from the default; %s", q.lastWord())
		}
		return simulator.Err()
	}
	q.State, q.Summary = Blocked, "is Pending: no node takes it"
	if q.home != nil {
		q.Summary = fmt.Sprintf("is Pending: no %s node takes it", q.home)
	}
	q.obstacles()
	q.preemption()
	q.overflow()
	q.autoscaler()
	q.fix()
	return simulator.Err()
}

// fit returns a node at home that takes the pod, or nil.
func (q *inquiry) fit(pod *v1.Pod) *v1.Node {
	return q.simulator.Begin(q.profile, pod, 0).FirstFit(q.nodes)
}

// verdict is the message that a scheduler has left on the pod.
func (q *inquiry) verdict() string {
	_, condition := podutil.GetPodCondition(&q.pod.Status, v1.PodScheduled)
	if condition == nil || condition.Reason == v1.PodReasonSchedulingGated {
		return ""
	}
	return condition.Message
}

func (q *inquiry) lastWord() string {
	if q.verdict() == "" {
		return "it has not reported on the pod yet"
	}
	return "it last said: " + q.verdict()
}

func (q *inquiry) gates() {
	var gates []string
	for _, gate := range q.pod.Spec.SchedulingGates {
		gates = append(gates, gate.Name)
	}
	if len(gates) > 0 {
		q.note(Gates, "no scheduler looks at it while it has scheduling gates: %s", strings.Join(gates, ", "))
		q.Steps = append(q.Steps, "have whoever set the scheduling gates remove them")
	}
}

// scheduler decides whose plugins judge the pod, and says if nobody is going to.
func (q *inquiry) scheduler() {
	name := q.pod.Spec.SchedulerName
	q.profile = simulation.Stock
	switch {
	case name == v1alpha1.SchedulerName:
		q.profile = simulation.Bulkhead
		if state := q.cluster.Scheduler(); !state.Running {
			q.note(Scheduler, "Bulkhead is %s", state)
			q.Steps = append(q.Steps, "start bulkhead-scheduler, or find out from its log why it stopped")
		}
	case strings.Contains(q.verdict(), `pod is in group "`): // Bulkhead also serves profiles of other names
		q.profile = simulation.Bulkhead
	case name == v1.DefaultSchedulerName:
	case q.verdict() != "":
		q.note(Scheduler, "%s schedules it, and may have rules beyond those of default-scheduler, which are shown here", name)
	default:
		meant := string(simulation.Bulkhead)
		if editDistance(name, v1.DefaultSchedulerName) <= typos || name == "default" || name == "kube-scheduler" {
			meant = v1.DefaultSchedulerName
		}
		q.profile = simulation.Profile(meant)
		q.unknownScheduler(name, meant)
	}
}

const typos = 3

func (q *inquiry) unknownScheduler(name, meant string) {
	step := fmt.Sprintf("set schedulerName: %s and recreate the pod", meant)
	switch {
	case meant == v1.DefaultSchedulerName || strings.Contains(strings.ToLower(name), meant) || editDistance(name, meant) <= typos:
		q.note(Scheduler, "schedulerName %q looks like a mistake for %q: no scheduler has looked at the pod", name, meant)
	case len(q.pod.Spec.SchedulingGates) > 0:
		return
	default:
		q.note(Scheduler, "no scheduler named %q has looked at the pod", name)
		step = "start that scheduler, or " + step
	}
	q.Steps = append(q.Steps, step)
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}

func (q *inquiry) devices() {
	if len(q.pod.Spec.ResourceClaims) > 0 {
		q.note(Devices, "its resource claims are not simulated; as for its scheduler, %s", q.lastWord())
	}
}

func (q *inquiry) preemption() {
	node := q.pod.Status.NominatedNodeName
	if node == "" {
		return
	}
	var leaving []string
	for _, pod := range q.cluster.PodsOn(node) {
		if pod.DeletionTimestamp != nil {
			leaving = append(leaving, podName(pod))
		}
	}
	if len(leaving) > 0 {
		q.note(Preemption, "it is nominated for %s, and waits for %s to leave", node, phrase.Some(leaving))
	}
}

func (q *inquiry) overflow() {
	if q.home == nil || len(q.home.OverflowTo) == 0 {
		return
	}
	if q.profile != simulation.Bulkhead {
		q.note(Overflow, "it will not overflow: only pods that Bulkhead schedules do")
		return
	}
	when := fmt.Sprintf("once it has been unschedulable for %s", q.home.OverflowAfter)
	if since, ok := nodegroup.UnschedulableSince(q.pod); ok {
		when = "now"
		if left := since.Add(q.home.OverflowAfter).Sub(q.cluster.Now); left > 0 && q.home.OverflowAfter > 0 {
			when = "in " + duration.HumanDuration(max(left, time.Second))
		}
	}
	if group := q.spill(q.pod); group != nil {
		q.note(Overflow, "it may overflow %s, and would fit in %s", when, group)
		return
	}
	var names []string
	for _, group := range q.home.OverflowTo {
		names = append(names, group.Name)
	}
	q.note(Overflow, "it may overflow %s, but would not fit in %s either", when, strings.Join(names, " or "))
}

// spill returns the overflow group that would take the pod, or nil.
func (q *inquiry) spill(pod *v1.Pod) *policy.Group {
	var open []*v1.Node
	for i, group := range q.home.OverflowTo {
		open = append(open, q.cluster.NodesOf(group)...)
		if node := q.simulator.Begin(q.profile, pod, i+1).FirstFit(open); node != nil {
			return q.cluster.Policy.NodeGroup(node)
		}
	}
	return nil
}

// autoscaler asks what an autoscaler asks: whether the stock plugins find a node for the pod as it is written.
func (q *inquiry) autoscaler() {
	if q.home == nil || snapshot.IsStamped(q.pod) {
		return
	}
	node := q.simulator.Begin(simulation.Stock, q.pod, 0).FirstFit(q.cluster.Nodes)
	if node == nil {
		return
	}
	cure := "recreate the pod"
	if q.cluster.Admission(q.pod) == "" {
		cure = snapshot.LabelNamespace(q.pod.Namespace, v1alpha1.AdmissionRoute) + " and " + cure
	}
	switch {
	case q.profile == simulation.Stock:
		q.note(Scheduler, "it has no stamp, so %s may put it outside %s; to prevent that, %s", q.pod.Spec.SchedulerName, q.home, cure)
	case !slices.ContainsFunc(q.Obstacles, isAgentRoom) || q.cluster.Policy.NodeGroup(node) != q.home:
		q.note(Autoscaler, "it has no stamp, so an autoscaler thinks that it fits and adds no node; to change that, %s", cure)
	}
}

func podName(pod *v1.Pod) string {
	return pod.Namespace + "/" + pod.Name
}
