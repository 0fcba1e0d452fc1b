package explain

import (
	"fmt"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/bulkhead-scheduler/bulkhead/internal/advise/audit"
	"github.com/bulkhead-scheduler/bulkhead/internal/advise/preflight"
	"github.com/bulkhead-scheduler/bulkhead/internal/apis/podmove"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// EvictionHeld tells whoever asks for an eviction what it waits for, and for how long at most.
func EvictionHeld(m *podmove.PodMove, left time.Duration) string {
	waitingFor := waitText(m)
	if m.Spec.Method == podmove.Wait && m.Status.WaitingFor == podmove.ForEviction {
		waitingFor = waits[podmove.ForTurn] // another replica has become unavailable since the pod was released
	}
	return fmt.Sprintf("Bulkhead holds this eviction for at most another %s. It is waiting for %s. See kubectl -n %s get podmove %s",
		duration.HumanDuration(max(left.Round(time.Second), time.Second)), waitingFor, m.Namespace, m.Name)
}

const addDrains = "add `drains: {}` to the policy's spec"

// turnOnDrains says what the pods of a group and a namespace lack for a hold and a stop delay.
func turnOnDrains(s *cluster.Snapshot, group *policy.Group, namespace string) string {
	return strings.Join(drainsSteps(s, group, namespace), ", and ")
}

func drainsSteps(s *cluster.Snapshot, group *policy.Group, namespace string) (steps []string) {
	p := s.Policy
	drainsLabel := s.NamespaceLabels(namespace)[v1alpha1.DrainsLabel]
	isLabelled, hasHold := s.Admission(namespace) != "", p.Hold(group) > 0
	switch {
	case p == nil:
		steps = append(steps, "install Bulkhead, and apply `kubectl bulkhead init --drains`")
	case !p.HasDrains():
		steps = append(steps, addDrains)
	case !hasHold && p.Hold(nil) > 0:
		steps = append(steps, "remove rebalance.holdEvictions from "+group.Name)
	case !hasHold:
		steps = append(steps, "set spec.drains.hold: 5m")
	case p.StopDelay() == 0:
		steps = append(steps, "set spec.drains.stopDelay: 5s")
	}
	mustOptIn := namespace == metav1.NamespaceSystem && !isLabelled && drainsLabel != v1alpha1.DrainsOn
	if mustOptIn || drainsLabel == v1alpha1.DrainsOff {
		steps = append(steps, fmt.Sprintf("`kubectl label --overwrite namespace %s %s=%s`", namespace, v1alpha1.DrainsLabel, v1alpha1.DrainsOn))
	}
	if p != nil && p.MaxMoves() == 0 {
		steps = append(steps, "set spec.rebalance.paused: false")
	}
	if fault := s.HoldsFault(); fault != "" {
		_, repair := holdsDown(fault)
		steps = append(steps, repair)
	}
	return steps
}

func inUpgrade(s *cluster.Snapshot, f *preflight.Finding) (problem, fix string) {
	c := causeOf(s, f, nil)
	if f.Outcome == preflight.Blocks {
		return "it would block a drain: " + c.message(), c.fullFix
	}
	return "a drain of its node would leave it no Ready pod: " + c.message(), c.fullFix
}

func blocksAutoscalers(f *audit.Finding, held *preflight.HeldDespiteBudget) (problem, fix string) {
	problem = fmt.Sprintf("the PodDisruptionBudget %s allows no disruption, so no autoscaler will remove %s", held.Budget, Some(f.Nodes))
	if held.LocalService != "" {
		return problem + "; a hold would not protect it, since the Service " + held.LocalService + " has externalTrafficPolicy: Local", preflightCauses[preflight.StrictBudget].fix
	}
	return problem + "; held evictions make that budget unnecessary",
		fmt.Sprintf("`kubectl -n %s delete poddisruptionbudget %s`", f.Workload.Namespace, shellescape.Quote(held.Budget))
}

func holdsDown(fault cluster.HoldsFault) (problem, fix string) {
	const result = ", so no eviction is held and no pod gets a stop delay"
	if fault == cluster.ControllerDown {
		return noProtection[audit.ControllerDown] + result, "start bulkhead-controller, or find out from its log why it stopped"
	}
	return noProtection[audit.Unreachable] + result,
		"check that the chart has controller.moves and controller.webhook.enabled, and that the API server may reach the controller's pods on controller.webhook.port"
}
