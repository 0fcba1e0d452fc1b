//go:build faults

package faults

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/drain/draintest"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
)

// A maintenance asks for its evictions in rounds, one a second. It counts rounds and not seconds, so that a slow API server makes it more patient.
const (
	// maintenanceHold lets five members take their turns.
	maintenanceHold = 45 * time.Second
	// roundsToStart is after how many rounds in which no pod has changed the new pods become Ready. So on any machine
	// a pod takes longer to start than a drain that nothing hinders, and much less long than the hold.
	roundsToStart = 2
	// roundsToStandStill outlasts the start of the new pods, and their minReadySeconds.
	roundsToStandStill = 8
	// roundsToGiveUp outlasts the scheduler's back-off. They count from the last change of a pod, or the last held eviction.
	roundsToGiveUp = 15
	// roundsToUndo outlasts a hold and the undoing of its move.
	roundsToUndo = int(maintenanceHold/time.Second) + 20
)

// outcome is what happens to the workload of that name.
type outcome struct{ app, kind string }

// maintenanceRun drains, replaces or loses the nodes of a drawn cluster on the lab.
type maintenanceRun struct {
	*drawnRun
	plan *draintest.Maintenance

	pods     *podWatch
	outcomes sets.Set[outcome]
	// removed are the names of the nodes that have been deleted.
	removed sets.Set[string]
	// wasStarved says that the lab was so slow that a hold may have ended before the pods had their time to start.
	wasStarved bool
	// story has a line for each step, and for each change of a pod's state.
	story  []string
	states map[types.UID]string
	began  time.Time
}

// run returns the outcomes that the maintenance has had. Call it on the test's goroutine.
func (r *maintenanceRun) run() sets.Set[outcome] {
	ctx, cancel := context.WithTimeout(r.t.Context(), 15*time.Minute)
	defer cancel()
	var err error
	r.pods, err = r.watchPods(ctx)
	r.Must(err)
	defer r.pods.Stop()
	r.outcomes, r.removed, r.states, r.began = sets.New[outcome](), sets.New[string](), map[types.UID]string{}, time.Now()
	r.observe()

	if r.plan.Lost {
		r.remove(ctx, r.plan.Leaving)
	} else {
		for _, node := range r.plan.Leaving {
			r.Must(r.cordon(ctx, node.Name))
		}
		for batch := range slices.Chunk(r.plan.Leaving, r.plan.Parallel) {
			r.drainBatch(ctx, batch)
		}
	}
	r.tell("the drain has ended")
	r.play(ctx, func() []*v1.Pod { return nil }, r.isWhole)
	for _, drawn := range r.drawn.Pods {
		if !isBare(drawn) && len(r.podsOf(appOf(drawn), r.isPlaced)) < len(r.drawn.PodsOf(appOf(drawn))) {
			r.note(drawn, "Stranded")
		}
	}
	return r.outcomes
}

// drainBatch does what kubectl drain does for each node, and goes on as with --force. It leaves out pods that come to a node later.
func (r *maintenanceRun) drainBatch(ctx context.Context, batch []*v1.Node) {
	nodeOf := map[types.UID]*v1.Node{}
	for _, node := range batch {
		if r.plan.Replace {
			r.AddNodes(nodeLike(node, node.Name+"-new"))
		}
	}
	for _, node := range batch {
		r.tell("drain %s", node.Name)
		for _, pod := range r.listPodsOn(ctx, node.Name) {
			nodeOf[pod.UID] = node
			if isBare(&pod) {
				r.note(&pod, "Blocks")
			}
		}
	}
	r.catchUp(ctx)
	remaining := func() []*v1.Pod {
		return seq.Filter(r.pods.all, func(pod *v1.Pod) bool { return nodeOf[pod.UID] != nil })
	}
	r.play(ctx, remaining, func() bool { return len(remaining()) == 0 })

	emptied := slices.Clone(batch)
	for _, pod := range remaining() {
		r.note(pod, "Blocks")
		emptied = slices.DeleteFunc(emptied, func(node *v1.Node) bool { return node == nodeOf[pod.UID] })
	}
	if r.plan.Replace {
		r.remove(ctx, emptied)
	}
}

func (r *maintenanceRun) listPodsOn(ctx context.Context, node string) []v1.Pod {
	list, err := r.Client.CoreV1().Pods(r.drawn.Namespace).List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + node})
	r.Must(err)
	return list.Items
}

// remove deletes the nodes, and then their pods at once.
func (r *maintenanceRun) remove(ctx context.Context, nodes []*v1.Node) {
	for _, node := range nodes {
		r.tell("delete %s", node.Name)
		r.Must(r.Client.CoreV1().Nodes().Delete(ctx, node.Name, metav1.DeleteOptions{}))
		r.removed.Insert(node.Name)
	}
	for _, node := range nodes {
		r.Must(r.Client.CoreV1().Pods(r.drawn.Namespace).DeleteCollection(ctx, atOnce, metav1.ListOptions{FieldSelector: "spec.nodeName=" + node.Name}))
	}
}

// catchUp applies events until the watch has the pods that the API server has now.
func (r *maintenanceRun) catchUp(ctx context.Context) {
	list, err := r.Client.CoreV1().Pods(r.drawn.Namespace).List(ctx, metav1.ListOptions{})
	r.Must(err)
	for _, pod := range list.Items {
		for r.states[pod.UID] == "" {
			_, err := r.pods.apply(<-r.pods.ResultChan())
			r.Must(err)
			r.observe()
		}
	}
}

// play asks for evictions and starts pods, until isDone or until nothing more happens.
func (r *maintenanceRun) play(ctx context.Context, toEvict func() []*v1.Pod, isDone func() bool) {
	p := &pace{endOfHolds: time.Now().Add(maintenanceHold)}
	for round := time.After(0); !isDone() && !p.isStuck(); {
		select {
		case event := <-r.pods.ResultChan():
			isProgress, err := r.pods.apply(event)
			r.Must(errors.Join(err, context.Cause(ctx)))
			if isProgress {
				p.sinceChange = 0
			}
			r.observe()
		case <-round:
			r.playRound(ctx, toEvict(), p)
			round = time.After(time.Second)
		}
	}
}

// pace counts the rounds since a pod has changed, and since an eviction was held.
type pace struct {
	sinceChange, sinceHold int
	endOfHolds             time.Time
	hasStoodStill          bool
}

func (p *pace) isStuck() bool {
	return p.sinceChange > roundsToUndo || min(p.sinceChange, p.sinceHold) > roundsToGiveUp
}

func (r *maintenanceRun) playRound(ctx context.Context, toEvict []*v1.Pod, p *pace) {
	isHeld, err := r.evict(ctx, seq.Filter(toEvict, func(pod *v1.Pod) bool { return !cluster.IsTerminating(pod) }))
	r.Must(err)
	if wasHeld := p.sinceHold == 0; wasHeld && !p.hasStoodStill && time.Now().After(p.endOfHolds) {
		r.wasStarved = true
	}
	p.sinceChange++
	p.sinceHold++
	if isHeld || slices.ContainsFunc(r.pods.all, cluster.IsMoving) {
		p.sinceHold = 0
	}
	if slices.ContainsFunc(r.pods.all, r.isGoing) {
		p.sinceChange = 0
	}
	p.hasStoodStill = p.hasStoodStill || p.sinceChange >= roundsToStandStill
	if p.sinceChange > roundsToStart {
		r.startPods(ctx)
		r.expireDisruptions(ctx)
	}
}

// startPods starts the pods that have a node. A pod that takes the place of one that was never Ready does not become Ready either.
func (r *maintenanceRun) startPods(ctx context.Context) {
	isFaulty := func(pod *v1.Pod) bool {
		return r.isPlaced(pod) && pod.Status.Phase == v1.PodRunning && !podutil.IsPodReady(pod)
	}
	faulty := seq.Filter(r.pods.all, isFaulty)
	for _, pod := range r.pods.all {
		if !r.isPlaced(pod) || pod.Status.Phase == v1.PodRunning {
			continue
		}
		places := seq.Filter(r.drawn.Pods, func(drawn *v1.Pod) bool { return standsFor(pod, drawn) && !podutil.IsPodReady(drawn) })
		ready := v1.ConditionTrue
		if len(places) > 0 && len(seq.Filter(faulty, func(other *v1.Pod) bool { return standsFor(other, places[0]) })) < len(places) {
			ready, faulty = v1.ConditionFalse, append(faulty, pod)
		}
		r.Must(r.start(ctx, pod, ready))
	}
}

// expireDisruptions saves a wait of two minutes. If the disruption controller is too busy to see a StatefulSet's pod
// terminate, it takes the successor of the same name for the evicted pod that long.
func (r *maintenanceRun) expireDisruptions(ctx context.Context) {
	client := r.Client.PolicyV1().PodDisruptionBudgets(r.drawn.Namespace)
	list, err := client.List(ctx, metav1.ListOptions{})
	r.Must(err)
	for _, budget := range list.Items {
		isRecent := func(evicted metav1.Time) bool { return time.Since(evicted.Time) < 5*time.Second }
		if times := slices.Collect(maps.Values(budget.Status.DisruptedPods)); len(times) == 0 || slices.ContainsFunc(times, isRecent) {
			continue
		}
		r.tell("the budget %s still counts %v as disrupted", budget.Name, sets.List(sets.KeySet(budget.Status.DisruptedPods)))
		budget.Status.DisruptedPods = nil
		if _, err := client.UpdateStatus(ctx, &budget, metav1.UpdateOptions{}); !apierrors.IsConflict(err) {
			r.Must(err)
		}
	}
}

// isGoing is also true of a pod that a scheduler has bound to a node that had just been deleted. The lab collects such pods.
func (r *maintenanceRun) isGoing(pod *v1.Pod) bool {
	return cluster.IsTerminating(pod) || r.removed.Has(pod.Spec.NodeName)
}

func (r *maintenanceRun) isPlaced(pod *v1.Pod) bool {
	return pod.Spec.NodeName != "" && !r.isGoing(pod)
}

func (r *maintenanceRun) podsOf(app string, keep func(*v1.Pod) bool) []*v1.Pod {
	return seq.Filter(r.pods.all, func(pod *v1.Pod) bool { return appOf(pod) == app && keep(pod) })
}

// isWhole reports whether every workload has its replicas on nodes, and no other pod.
func (r *maintenanceRun) isWhole() bool {
	isUnsettled := func(pod *v1.Pod) bool { return !r.isPlaced(pod) || cluster.IsMoving(pod) }
	return !slices.ContainsFunc(r.pods.all, isUnsettled) && !slices.ContainsFunc(r.drawn.Pods, func(drawn *v1.Pod) bool {
		return !isBare(drawn) && len(r.podsOf(appOf(drawn), r.isPlaced)) != len(r.drawn.PodsOf(appOf(drawn)))
	})
}

// observe must follow each change of a pod.
func (r *maintenanceRun) observe() {
	r.tellChanges()
	for _, drawn := range r.drawn.Pods {
		members := r.drawn.PodsOf(appOf(drawn))
		before := len(seq.Filter(members, podutil.IsPodReady))
		now := len(r.podsOf(appOf(drawn), func(pod *v1.Pod) bool { return podutil.IsPodReady(pod) && !r.isGoing(pod) }))
		if !isBare(drawn) && before > 0 && now == 0 {
			r.note(drawn, "Down")
		}
		half := len(members) / 2
		if len(members) >= 3 && drawn.OwnerReferences[0].Kind == cluster.KindStatefulSet && before > half && now <= half {
			r.note(drawn, "LosesMajority")
		}
	}
}

func (r *maintenanceRun) note(pod *v1.Pod, kind string) {
	if happened := (outcome{appOf(pod), kind}); !r.outcomes.Has(happened) {
		r.outcomes.Insert(happened)
		r.tell("%s: %s", happened.app, kind)
	}
}

func (r *maintenanceRun) tellChanges() {
	for _, pod := range r.pods.all {
		state := []string{pod.Name, "on", fmt.Sprintf("%q", pod.Spec.NodeName), string(pod.Status.Phase)}
		if podutil.IsPodReady(pod) {
			state = append(state, "Ready")
		}
		if cluster.IsMoving(pod) {
			state = append(state, "moving")
		}
		if _, condition := podutil.GetPodCondition(&pod.Status, v1.DisruptionTarget); condition != nil {
			state = append(state, condition.Reason)
		}
		if cluster.IsTerminating(pod) {
			state = append(state, "terminating")
		}
		if line := strings.Join(state, " "); line != r.states[pod.UID] {
			r.states[pod.UID] = line
			r.tell("  %s", line)
		}
	}
}

func (r *maintenanceRun) tell(format string, args ...any) {
	r.story = append(r.story, fmt.Sprintf("%5.1fs ", time.Since(r.began).Seconds())+fmt.Sprintf(format, args...))
}

// clear removes the nodes and the pods, which would slow the later seeds.
func (r *maintenanceRun) clear() {
	ctx, namespace := r.t.Context(), r.drawn.Namespace
	r.Must(r.Client.AppsV1().Deployments(namespace).DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}))
	r.Must(r.Client.AppsV1().StatefulSets(namespace).DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}))
	r.Must(r.Client.CoreV1().Nodes().DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{LabelSelector: draintest.NodeLabel + "=" + namespace}))
}
