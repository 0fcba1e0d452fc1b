package agentroom

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	daemonutil "k8s.io/kubernetes/pkg/controller/daemon/util"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/nodeports"

	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/internal/waiting"
)

// reasonLapsed is the reason of the Event on a DaemonSet for which room is no longer kept.
const reasonLapsed = "HoldLapsed" // On a DaemonSet: Bulkhead no longer keeps room for the DaemonSet's pod on a node.

const (
	// patience is how long room is kept for a pod that shows no sign of coming.
	patience       = time.Minute
	reviewInterval = 5 * time.Second
)

// A cause is why room alone would not bring an agent to its node. It completes a sentence of the Event.
type cause string

const (
	missing       cause = "the DaemonSet has created no pod"
	unschedulable cause = "its pod has not been scheduled, and not for lack of room"
)

// A slot is one DaemonSet's place on one node. A new spec has new slots, and so is waited for afresh.
type slot struct {
	daemonSet  types.UID
	generation int64
	node       types.UID
}

func (a *Agent) slotOn(node *v1.Node) slot {
	return slot{a.DaemonSet.UID, a.DaemonSet.Generation, node.UID}
}

// An absence is a slot that has been empty for one cause since some time.
type absence struct {
	cause cause
	since time.Time
}

// isOverdue reports whether the reservation has lapsed. A DaemonSet that still creates pods may yet come to this node.
func (a absence) isOverdue(now, lastCreated time.Time) bool {
	isStillCreating := a.cause == missing && now.Sub(lastCreated) < patience
	return a.cause != "" && now.Sub(a.since) >= patience && !isStillCreating
}

// LapseAsOf ends the reservations that have lapsed in a snapshot. A snapshot does not show how long a slot has been empty,
// so the wait counts from the latest of these: the creation of the node, of the DaemonSet and of an unscheduled pod, and
// the time by which a terminating pod should have gone. A node that a simulation adds, or opens to an agent, is waited for afresh.
func (agents Agents) LapseAsOf(logger klog.Logger, now time.Time, nodeNamed func(string) *v1.Node) {
	for _, agent := range agents {
		absenceOn, lastCreated := survey(agent.pods, now)
		agent.hasLapsed = func(simulated *v1.Node) bool {
			node := nodeNamed(simulated.Name)
			if node == nil || node.CreationTimestamp.IsZero() {
				return false
			}
			absent := absenceOn(node.Name)
			absent.since = slices.MaxFunc([]time.Time{absent.since, node.CreationTimestamp.Time, agent.DaemonSet.CreationTimestamp.Time}, time.Time.Compare)
			return absent.isOverdue(now, lastCreated) && agent.shouldRunOn(logger, node)
		}
	}
}

// A reviewer finds the reservations that have lapsed. It goes by what it has seen itself, so a restart starts each wait again.
type reviewer struct {
	absences map[slot]absence
	// skipped has the Node objects on which DaemonSets were found not to run. That is costly to find, and most are.
	skipped map[slot]*v1.Node
}

// A lapse is the nodes on which an agent's reservations have newly lapsed for one cause.
type lapse struct {
	agent *Agent
	cause cause
}

// review returns all the lapsed slots, and the names of the nodes for those that are not among the known ones.
func (r *reviewer) review(logger klog.Logger, agents Agents, nodes []*v1.Node, known sets.Set[slot]) (sets.Set[slot], map[lapse][]string) {
	now, last := time.Now(), *r
	*r = reviewer{absences: map[slot]absence{}, skipped: map[slot]*v1.Node{}}
	lapsed, fresh := sets.New[slot](), map[lapse][]string{}
	for _, agent := range agents {
		absenceOn, created := survey(agent.pods, now)
		for _, node := range nodes {
			why, slot := absenceOn(node.Name).cause, agent.slotOn(node)
			if why == "" {
				continue
			}
			if last.skipped[slot] == node || !agent.shouldRunOn(logger, node) {
				r.skipped[slot] = node
				continue
			}
			absent := last.absences[slot]
			if absent.cause != why {
				absent = absence{why, now}
			}
			r.absences[slot] = absent
			if !absent.isOverdue(now, created) {
				continue
			}
			if lapsed.Insert(slot); !known.Has(slot) {
				fresh[lapse{agent, why}] = append(fresh[lapse{agent, why}], node.Name)
			}
		}
	}
	return lapsed, fresh
}

// survey reads one DaemonSet's pods. A node's absence has no cause if the node's pod is there, or lacks only room.
// The absence's time is the earliest that the pods allow, and is zero if the node has no pod.
func survey(pods []*v1.Pod, now time.Time) (absenceOn func(node string) absence, lastCreated time.Time) {
	absences := make(map[string]absence, len(pods))
	for _, pod := range pods {
		if pod.CreationTimestamp.After(lastCreated) {
			lastCreated = pod.CreationTimestamp.Time
		}
		node, err := daemonutil.GetTargetNodeName(pod)
		if err != nil {
			continue
		}
		other, hasOther := absences[node]
		switch {
		case waiting.StuckAt(pod, now):
			if !hasOther {
				absences[node] = absence{missing, waiting.GoneBy(pod)}
			}
		case pod.Spec.NodeName != "" || lacksRoom(pod):
			absences[node] = absence{}
		case !hasOther || other.cause == missing:
			absences[node] = absence{unschedulable, pod.CreationTimestamp.Time}
		}
	}
	return func(node string) absence {
		if absent, ok := absences[node]; ok {
			return absent
		}
		return absence{cause: missing}
	}, lastCreated
}

// lacksRoom reads the verdict of the pod's scheduler, which may be another process. An agent has one node to fit on.
func lacksRoom(pod *v1.Pod) bool {
	_, condition := podutil.GetPodCondition(&pod.Status, v1.PodScheduled)
	return condition != nil && slices.ContainsFunc([]string{"Insufficient ", "Too many pods", nodeports.ErrReason}, func(reason string) bool {
		return strings.Contains(condition.Message, reason)
	})
}

// reviewReservations publishes the reservations that have lapsed, wakes the pods that waited, and tells the DaemonSets.
func (pl *AgentRoom) reviewReservations(context.Context) {
	agents, err := pl.lister.List()
	if err != nil {
		return // every cycle reports it
	}
	nodes, _ := pl.nodes.List(labels.Everything()) // a lister fails only on objects without metadata
	known := *pl.lapsed.Load()
	lapsed, fresh := pl.reviewer.review(pl.logger, agents, nodes, known)
	if maps.Equal(lapsed, known) {
		return
	}
	pl.lapsed.Store(&lapsed)
	pl.fresh.Store(false)
	for lapse, nodes := range fresh {
		pl.waiters.Wake(v1.NamespaceAll)
		pl.logger.Info("Room is no longer kept for a DaemonSet", "daemonSet", klog.KObj(lapse.agent.DaemonSet), "nodes", len(nodes), "cause", lapse.cause)
		pl.handle.EventRecorder().WithLogger(pl.logger).Eventf(lapse.agent.DaemonSet, nil, v1.EventTypeWarning, reasonLapsed, "Scheduling",
			"Room is no longer kept on %d node(s), such as %s: for a minute %s", len(nodes), slices.Min(nodes), lapse.cause)
	}
}
