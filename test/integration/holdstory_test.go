package integration

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/bulkhead-scheduler/bulkhead/internal/apis/podmove"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/workload"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/labtest"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

// holdingSpec holds evictions for a moment in the namespaces labelled hold=short, and otherwise for longer than a test waits.
const holdingSpec = `{groups: [
  {name: short, nodes: [{label: pool, values: [short]}], pods: [{namespaceSelector: {matchLabels: {hold: short}}}], rebalance: {reasons: [AgentRoom], holdEvictions: 1s}},
  {name: app, rebalance: {reasons: [AgentRoom], holdEvictions: 10m}}]}`

// holdStory is a namespace whose pods run only on nodes of its own. It begins with one such node, which is the node to drain.
// A successor is therefore Pending, and its hold lasts, until the story calls addRoom.
type holdStory struct {
	*moveStory
	oldNodes []string
}

func newHoldStory(s *stage, namespace string) *holdStory {
	m := &holdStory{moveStory: &moveStory{stage: s, namespace: namespace}}
	s.AddNamespace(namespace, v1alpha1.AdmissionLabel+"=route")
	m.addOldNode()
	return m
}

func (m *holdStory) addOldNode() {
	name := fmt.Sprint(m.namespace, "-old-", len(m.oldNodes))
	m.AddNodes(labtest.Node(name, "8", "story="+m.namespace))
	m.oldNodes = append(m.oldNodes, name)
}

// addRoom adds a node that is not drained, and returns its name.
func (m *holdStory) addRoom() string {
	m.AddNodes(labtest.Node(m.namespace+"-new", "8", "story="+m.namespace))
	return m.namespace + "-new"
}

// addWorkload takes more fields of the workload's spec and of its pods' spec, each with a comma after it.
func (m *holdStory) addWorkload(kind, name, spec, podSpec string) {
	m.apply(fmt.Sprintf(`{apiVersion: apps/v1, kind: %[1]s, metadata: {name: %[2]s, namespace: NAMESPACE}, spec: {%[3]s selector: {matchLabels: {app: %[2]s}},
		template: {metadata: {labels: {app: %[2]s}, annotations: {lab.bulkhead.dev/ready-after: 500ms, lab.bulkhead.dev/stop-after: 200ms}},
		spec: {%[4]s nodeSelector: {story: NAMESPACE}, containers: [{name: main, image: main}]}}}}`, kind, name, spec, podSpec))
}

// settle waits for so many Ready pods, which are the old pods from then on.
func (m *holdStory) settle(pods int) {
	m.awaitOld(pods)
	m.awaitCaches()
}

// deploy adds the Deployment web, and settles.
func (m *holdStory) deploy(replicas int) {
	m.addWorkload(cluster.KindDeployment, "web", fmt.Sprintf("replicas: %d,", replicas), "")
	m.settle(replicas)
}

// awaitCaches returns once every change to a pod so far has reached the controller's cache.
func (m *holdStory) awaitCaches() {
	marker := labtest.Pod(m.namespace, "marker", "0", v1alpha1.MovingLabel+"=Spread")
	gated(marker)
	m.remove(m.WaitPod(m.AddPod(marker), "unmarked", func(pod *v1.Pod) bool { return !cluster.IsMoving(pod) }))
}

// addBudget covers all the story's pods.
func (m *holdStory) addBudget(limit string) {
	m.apply(`{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: all, namespace: NAMESPACE},
		spec: {selector: {matchExpressions: [{key: app, operator: Exists}]}, ` + limit + `}}`)
	m.awaitBudget(func(status policyv1.PodDisruptionBudgetStatus) bool { return int(status.CurrentHealthy) == len(m.old) })
}

func (m *holdStory) awaitBudget(check func(policyv1.PodDisruptionBudgetStatus) bool) {
	m.t.Helper()
	m.Eventually(func(ctx context.Context) error {
		budget, err := m.Client.PolicyV1().PodDisruptionBudgets(m.namespace).Get(ctx, "all", metav1.GetOptions{})
		if err == nil && (budget.Status.ObservedGeneration != budget.Generation || !check(budget.Status)) {
			err = fmt.Errorf("the budget's status is %+v", budget.Status)
		}
		return err
	})
}

func (m *holdStory) setCordon(isCordoned bool) {
	for _, node := range m.oldNodes {
		m.patch("nodes/"+node, fmt.Sprintf(`{"spec": {"unschedulable": %t}}`, isCordoned))
	}
}

func (m *holdStory) cordon()   { m.setCordon(true) }
func (m *holdStory) uncordon() { m.setCordon(false) }

// endHolds gives the story's pods the short hold, so that no story has to race a hold's end.
func (m *holdStory) endHolds() {
	m.patch("namespaces/"+m.namespace, `{"metadata": {"labels": {"hold": "short"}}}`)
}

// oldOf returns the first old pod of a workload.
func (m *holdStory) oldOf(app string) *v1.Pod {
	return &m.old[slices.IndexFunc(m.old, func(pod v1.Pod) bool { return pod.Labels["app"] == app })]
}

// evict asks once.
func (m *holdStory) evict(pod *v1.Pod, options metav1.DeleteOptions) error {
	eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: m.namespace, Name: pod.Name}, DeleteOptions: &options}
	return m.Client.CoreV1().RESTClient().Post().Namespace(m.namespace).Resource("pods").Name(pod.Name).SubResource("eviction").MaxRetries(0).Body(eviction).Do(m.t.Context()).Error()
}

func isHeld(answer error) bool {
	return apierrors.IsTooManyRequests(answer) && strings.Contains(answer.Error(), "Bulkhead holds this eviction for at most another")
}

func (m *holdStory) wantHeld(pod *v1.Pod) {
	m.t.Helper()
	if err := m.evict(pod, metav1.DeleteOptions{}); !isHeld(err) {
		m.t.Fatalf("the eviction of %s should be held, got %v", pod.Name, err)
	}
}

// hold cordons, asks for the eviction of web's first pod, and returns that pod once it has a successor.
func (m *holdStory) hold() *v1.Pod {
	m.t.Helper()
	m.cordon()
	m.wantHeld(m.oldOf("web"))
	return m.awaitSuccessor()
}

// awaitSuccessor checks that web's first pod has kept its hash, and that its PodMove is its controller. It returns that pod.
func (m *holdStory) awaitSuccessor() *v1.Pod {
	m.t.Helper()
	old := m.oldOf("web")
	m.await("a successor", func(pods []v1.Pod) bool { return len(pods) == len(m.old)+1 && count(pods, cluster.IsMoving) == 1 })
	pod := m.WaitPod(old, "controlled by a PodMove", func(pod *v1.Pod) bool {
		owner := metav1.GetControllerOf(pod)
		return owner != nil && owner.Kind == podmove.Kind
	})
	if len(pod.OwnerReferences) != 2 || pod.Labels[workload.HashLabel] != old.Labels[workload.HashLabel] {
		m.t.Fatalf("the held pod has the labels %v and the owners %v", pod.Labels, pod.OwnerReferences)
	}
	return pod
}

func (m *holdStory) wantNoMove() {
	m.t.Helper()
	if moves := m.moves(); len(moves) > 0 {
		m.t.Errorf("want no PodMove, got %+v", moves)
	}
}

func (m *holdStory) wantPassed(options metav1.DeleteOptions) {
	m.t.Helper()
	m.Must(m.evict(&m.old[0], options))
	m.wantNoMove()
}

// awaitWaits waits until so many PodMoves wait for the same thing, and returns those PodMoves.
func (m *holdStory) awaitWaits(want int, need podmove.Need) (found []podmove.PodMove) {
	m.t.Helper()
	m.Eventually(func(context.Context) error {
		all := m.moves()
		found = slices.DeleteFunc(slices.Clone(all), func(move podmove.PodMove) bool { return move.Status.WaitingFor != need })
		if len(found) != want {
			return fmt.Errorf("want %d moves that wait for %s, but have%s", want, need, describeMoves(all))
		}
		return nil
	})
	return found
}

// evictAll asks at once for the eviction of each old pod that is still there. It returns how many refusals there were, and those refusals.
func (m *holdStory) evictAll() (int, error) {
	pods := m.await("the pods", func([]v1.Pod) bool { return true })
	answers := make([]error, len(pods))
	var requests sync.WaitGroup
	for i, pod := range pods {
		if m.isOld(&pod) && !cluster.IsTerminating(&pod) {
			requests.Go(func() { answers[i] = m.evict(&pod, *metav1.NewPreconditionDeleteOptions(string(pod.UID))) })
		}
	}
	requests.Wait()
	refusals := slices.DeleteFunc(answers, func(answer error) bool { return answer == nil })
	return len(refusals), errors.Join(refusals...)
}

// drain cordons, and asks for the evictions until the old pods have gone. The test's patience begins anew whenever a pod goes.
func (m *holdStory) drain() {
	m.t.Helper()
	m.cordon()
	for left := len(m.old); left > 0; {
		m.Eventually(func(context.Context) error {
			refused, err := m.evictAll()
			if refused >= left {
				return err
			}
			left = refused
			return nil
		})
	}
}

// wantDrained gives the pods room and drains. There must have been no gap.
func (m *holdStory) wantDrained() {
	m.t.Helper()
	m.cordon()
	node := m.addRoom()
	m.drain()
	m.wantMoved(node)
}

// wantHandedBack waits until the old pods are the only pods, and their ReplicaSet's. There must have been no gap.
func (m *holdStory) wantHandedBack() {
	m.t.Helper()
	isBack := func(pod *v1.Pod) bool { return m.isOld(pod) && podutil.IsPodReady(pod) && hasOnlyItsReplicaSet(pod) }
	m.await("only the old pods", func(pods []v1.Pod) bool { return len(pods) == len(m.old) && count(pods, isBack) == len(m.old) })
	m.wantNoGap()
}

func (m *holdStory) events(reason string) []v1.Event {
	list, err := m.Client.CoreV1().Events(m.namespace).List(m.t.Context(), metav1.ListOptions{FieldSelector: "reason=" + reason})
	m.Must(err)
	return list.Items
}
