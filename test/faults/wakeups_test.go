//go:build faults

package faults

import (
	"context"
	"fmt"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/watch"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/embedded"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/labtest"
)

const (
	racesPerEvent = 300
	// offsetStep is how far each race moves the next one's event.
	offsetStep = 250 * time.Microsecond
	maxOffset  = 30 * time.Millisecond
)

const wakePolicy = `groups:
- name: infra
  nodes: [{label: pool, values: [infra]}]
  pods:
  - podSelector: {matchLabels: {race: none}}
  - podSelector: {matchLabels: {tier: infra}}
  - namespaceSelector: {matchLabels: {tier: infra}}
- name: app
  spread: {nodes: Required, zones: Required}`

// A race has a namespace and nodes of its own, and one pod that selects those nodes. Races run one at a time
// and leave everything in place, so that nothing but its own event can wake the pod.
type race struct {
	*labtest.Cluster
	ctx context.Context
	id  string
}

func (r *race) pod(name string) *v1.Pod {
	pod := labtest.Pod(r.id, name, "600m", "race="+r.id)
	pod.OwnerReferences = controlledBy("ReplicaSet", "set")
	pod.Spec.NodeSelector = map[string]string{"race": r.id}
	return pod
}

// node is named for the race and the suffix.
func (r *race) node(suffix, cpu, pool, zone string) *v1.Node {
	return labtest.Node(r.id+suffix, cpu, fmt.Sprintf("race=%s,pool=%s,%s=%s", r.id, pool, v1.LabelTopologyZone, zone))
}

func (r *race) addPeer(node string) {
	peer := r.pod("peer")
	peer.Spec.NodeName = node
	r.AddPod(peer)
}

// addAgent keeps half of the race's node, which has one CPU.
func (r *race) addAgent() *appsv1.DaemonSet {
	pod := labtest.Pod(r.id, "", "500m", "app=agent")
	pod.Spec.NodeSelector = map[string]string{"race": r.id, "agent": "wanted"}
	set, err := r.Client.AppsV1().DaemonSets(r.id).Create(r.ctx, &appsv1.DaemonSet{
		ObjectMeta: metav1.ObjectMeta{Name: "agent"},
		Spec: appsv1.DaemonSetSpec{
			Selector: &metav1.LabelSelector{MatchLabels: pod.Labels},
			Template: v1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels}, Spec: pod.Spec},
		},
	}, metav1.CreateOptions{})
	r.Must(err)
	node := r.node("", "1", "app", "a")
	node.Labels["agent"] = "wanted"
	r.AddNodes(node)
	return set
}

func errOf[T any](_ T, err error) error {
	return err
}

// run sends the event so long after the pod, or before it. It reports whether the pod was turned down before it was bound.
func (r *race) run(event func() error, offset time.Duration) (turnedDown bool, err error) {
	ctx, cancel := context.WithTimeout(r.ctx, labtest.Patience)
	defer cancel()
	pods := r.Client.CoreV1().Pods(r.id)
	changes, err := pods.Watch(ctx, metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("metadata.name", "racer").String(), ResourceVersion: "0"})
	if err != nil {
		return false, err
	}
	defer changes.Stop()
	var both errgroup.Group
	both.Go(func() error {
		time.Sleep(-offset)
		return errOf(pods.Create(ctx, r.pod("racer"), metav1.CreateOptions{}))
	})
	both.Go(func() error {
		time.Sleep(offset)
		return event()
	})
	if err := both.Wait(); err != nil {
		return false, err
	}
	var message string
	_, err = watchtools.UntilWithoutRetry(ctx, changes, func(change watch.Event) (bool, error) {
		pod, ok := change.Object.(*v1.Pod)
		if !ok {
			return false, apierrors.FromObject(change.Object)
		}
		if text := labtest.Unschedulable(pod); text != "" {
			message = text
		}
		return pod.Spec.NodeName != "", nil
	})
	if err != nil {
		return true, fmt.Errorf("pod %s/racer was not woken by an event at %v: %w; it says %q", r.id, offset, err, message)
	}
	return message != "", nil
}

// requeuedAtOnce counts the failed cycles during which a wake-up came: the very races that this test is after.
func requeuedAtOnce(ctx context.Context, c *labtest.Cluster) (count float64) {
	metrics, err := labtest.Scrape(ctx, c.Bulkhead)
	c.Must(err)
	for _, queue := range []string{"active", "backoff"} {
		count += metrics[fmt.Sprintf(`scheduler_queue_incoming_pods_total{event="ScheduleAttemptFailure", queue=%q}`, queue)]
	}
	return count
}

func TestNoLostWakeUps(t *testing.T) {
	for _, kind := range wakeEvents {
		t.Run(kind.name, func(t *testing.T) {
			c, ctx := labtest.Start(t, embedded.Options{Without: bare &^ embedded.Bulkhead}), t.Context()
			c.SetPolicy(wakePolicy)
			c.WaitMetrics(c.Bulkhead, map[string]float64{"bulkhead_policy_generation": 1})
			// Nodes that a failing cycle has to visit make it last long enough to be hit.
			for i := range 300 {
				c.Must(errOf(c.Client.CoreV1().Nodes().Create(ctx, churnNode(fmt.Sprint("other-", i), "app", "a"), metav1.CreateOptions{})))
			}
			newRace := func(id string) *race {
				c.AddNamespace(id, "")
				r := &race{Cluster: c, ctx: ctx, id: id}
				// The API server takes longer than maxOffset over a namespace's first pod.
				c.Must(errOf(c.Client.CoreV1().Pods(id).Create(ctx, r.pod("first"), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})))
				return r
			}

			// Without a race, the pod waits for the intended reason until the event.
			r := newRace("calm")
			event := kind.arrange(r)
			r.waitSeen()
			pod := c.AddPod(r.pod("racer"))
			c.WaitUnschedulable(pod, kind.message)
			c.Must(event())
			c.WaitBound(pod)

			// The event moves earlier when it came too late for the first cycle and later when not, and so stays on the edge.
			before, offset, late := requeuedAtOnce(ctx, c), time.Duration(0), 0
			for i := range racesPerEvent {
				r := newRace(fmt.Sprint("race-", i))
				turnedDown, err := r.run(kind.arrange(r), offset)
				c.Must(err)
				if turnedDown {
					late++
					offset = max(offset-offsetStep, -maxOffset)
				} else {
					offset = min(offset+offsetStep, maxOffset)
				}
			}
			during := requeuedAtOnce(ctx, c) - before
			t.Logf("%d races: %d pods were turned down first, and %.0f wake-ups came during a cycle", racesPerEvent, late, during)
			if during == 0 {
				t.Error("no race was close enough to prove anything")
			}
		})
	}
}

// waitSeen waits until the scheduler knows of the nodes and DaemonSets so far. Pods reach it in order anyway.
func (r *race) waitSeen() {
	nodes, err := r.Client.CoreV1().Nodes().List(r.ctx, metav1.ListOptions{LabelSelector: "pool=app"})
	r.Must(err)
	agents, err := r.Client.AppsV1().DaemonSets(r.id).List(r.ctx, metav1.ListOptions{})
	r.Must(err)
	r.WaitMetrics(r.Bulkhead, map[string]float64{
		`bulkhead_group_nodes{group="app"}`: float64(len(nodes.Items)),
		"bulkhead_agent_holds":              float64(len(agents.Items)),
	})
}
