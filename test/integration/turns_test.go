package integration

import (
	"context"
	"fmt"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/bulkhead-scheduler/bulkhead/internal/apis/podmove"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
)

// waitStories are about pods that cannot start first. TestHeldEvictions tells them.
var waitStories = map[string]func(m *holdStory){
	"members-take-turns": func(m *holdStory) {
		m.addMembers("")
		m.wantDrained()
	},
	"members-warm-up": func(m *holdStory) {
		const warmUp = 3
		m.addMembers(fmt.Sprintf("minReadySeconds: %d,", warmUp))
		m.addBudget("maxUnavailable: 1")
		m.wantDrained()
		members := m.await("the members", func([]v1.Pod) bool { return true })
		slices.SortFunc(members, func(a, b v1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
		for i, next := range members[1:] {
			if ready := podutil.GetPodReadyCondition(members[i].Status).LastTransitionTime; next.CreationTimestamp.Sub(ready.Time) < warmUp*time.Second {
				m.t.Errorf("%s was Ready at %s, and %s was replaced at %s", members[i].Name, ready, next.Name, next.CreationTimestamp)
			}
		}
	},
	"members-called-off": func(m *holdStory) {
		m.addMembers("")
		first, _ := m.giveFirstTurn()
		m.awaitEviction(first)
		m.awaitMove(podmove.Succeeded, "")
		m.uncordon()
		m.awaitWaits(0, podmove.ForTurn)
		m.awaitMove(podmove.Undone, podmove.CalledOff)
		m.await("two old members and a new one", func(pods []v1.Pod) bool { return count(pods, podutil.IsPodReady) == 3 && count(pods, m.isOld) == 2 })
		m.awaitWaits(0, podmove.ForEviction)
		m.wantNoGap()
	},
	"tied-pods-go-last": func(m *holdStory) {
		m.apply(`
{apiVersion: v1, kind: PersistentVolume, metadata: {name: NAMESPACE}, spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], local: {path: /disk},
  claimRef: {namespace: NAMESPACE, name: disk},
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [` + m.oldNodes[0] + `]}]}]}}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: disk, namespace: NAMESPACE},
  spec: {accessModes: [ReadWriteOnce], storageClassName: "", volumeName: NAMESPACE, resources: {requests: {storage: 1Gi}}}}`)
		m.addWorkload(cluster.KindDaemonSet, "mounts", "", "")
		m.addWorkload(cluster.KindStatefulSet, "db", "", "volumes: [{name: disk, persistentVolumeClaim: {claimName: disk}}],")
		m.addWorkload(cluster.KindDeployment, "web", "", "")
		m.settle(3)
		m.cordon()
		tied := []*v1.Pod{m.oldOf("mounts"), m.oldOf("db")}
		for _, pod := range tied {
			m.wantHeld(pod) // before the request for web has come
		}
		m.hold()
		m.awaitWaits(2, podmove.ForNeighbours)
		for _, pod := range tied {
			m.wantHeld(pod)
		}
		m.addRoom()
		m.awaitWaits(2, podmove.ForEviction)
		m.await("web's old pod to have gone, and no other", func(pods []v1.Pod) bool {
			stays := func(pod *v1.Pod) bool { return m.isOld(pod) && !cluster.IsTerminating(pod) }
			return count(pods, stays) == 2 && count(pods, cluster.IsMoving) == 0
		})
		m.wantNoGap()
		m.drain()
	},
}

// addMembers adds a StatefulSet of three, with three nodes to drain. Two Ready members are no gap.
func (m *holdStory) addMembers(spec string) {
	m.addOldNode()
	m.addOldNode()
	m.addWorkload(cluster.KindStatefulSet, "db", "replicas: 3, podManagementPolicy: Parallel, "+spec, "")
	m.settle(3)
	m.keepReady(new(2))
}

// giveFirstTurn asks once for each member's eviction. It returns the member that has the turn, and the two that wait.
func (m *holdStory) giveFirstTurn() (first *v1.Pod, others []*v1.Pod) {
	m.t.Helper()
	m.cordon()
	for i := range m.old {
		m.wantHeld(&m.old[i])
	}
	m.awaitWaits(2, podmove.ForTurn)
	released := m.awaitWaits(1, podmove.ForEviction)[0]
	for i, pod := range m.old {
		if pod.UID == released.Spec.Pod.UID {
			first = &m.old[i]
		} else {
			others = append(others, &m.old[i])
		}
	}
	return first, others
}

// awaitEviction asks until the eviction is accepted.
func (m *holdStory) awaitEviction(pod *v1.Pod) {
	m.t.Helper()
	m.Eventually(func(context.Context) error { return m.evict(pod, metav1.DeleteOptions{}) })
}
