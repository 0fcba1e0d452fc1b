package audit

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/drain/stopdelay"
)

// Protection says where a drain is safe. It is part of the output of kubectl bulkhead status.
type Protection struct {
	// Protected and Unprotected together are all namespaces.
	Protected   []string `json:"protectedNamespaces"`
	Unprotected []string `json:"unprotectedNamespaces"`
	// Reason is set if no namespace is protected.
	Reason NoProtection `json:"reason,omitempty"`
	// HoldsEvictions and DelaysStops say what the policy asks for.
	HoldsEvictions bool `json:"holdsEvictions"`
	DelaysStops    bool `json:"delaysStops"`
	// PodsWithoutStopDelay counts the pods that would get a stop delay if they were created now.
	PodsWithoutStopDelay int `json:"podsWithoutStopDelay"`
}

// NoProtection is why no namespace is protected.
type NoProtection string

// The reasons. They are part of the JSON output.
const (
	NotAsked       NoProtection = "NotAsked" // No policy asks for held evictions or a stop delay.
	ControllerDown              = NoProtection(cluster.ControllerDown)
	Unreachable                 = NoProtection(cluster.WebhookUnreachable)
	Paused         NoProtection = "Paused"      // The policy is paused. New pods still get their stop delay.
	NotLabelled    NoProtection = "NotLabelled" // The policy has no drains, and no namespace whose pods a group would hold has the admission label.
	OptedOut       NoProtection = "OptedOut"    // Every namespace is kube-system, or is labelled bulkhead.dev/drains=off.
)

// ProtectionOf sums up what the policy does for drains.
func ProtectionOf(s *cluster.Snapshot) Protection {
	p := Protection{
		Protected: []string{}, Unprotected: []string{}, Reason: whyOffEverywhere(s),
		HoldsEvictions: s.Policy.HoldsEvictions(), DelaysStops: s.Policy.StopDelay() > 0,
	}
	for _, namespace := range s.Namespaces {
		if p.Reason == "" && protects(s, namespace.Name) {
			p.Protected = append(p.Protected, namespace.Name)
		} else {
			p.Unprotected = append(p.Unprotected, namespace.Name)
		}
	}
	if p.Reason == "" && len(p.Protected) == 0 {
		p.Reason = NotLabelled
		if s.Policy.HasDrains() {
			p.Reason = OptedOut
		}
	}
	for _, pod := range s.Pods {
		if !cluster.IsTerminating(pod) && stopdelay.Lacks(s.View, pod) {
			p.PodsWithoutStopDelay++
		}
	}
	return p
}

func whyOffEverywhere(s *cluster.Snapshot) NoProtection {
	switch {
	case !s.Policy.ProtectsDrains():
		return NotAsked
	case s.Policy.HoldsEvictions() && s.Policy.MaxMoves() == 0:
		return Paused
	}
	return NoProtection(s.HoldsFault())
}

// protects reports whether the namespace's pods get a stop delay or a hold. A hold may be that of only one group.
func protects(s *cluster.Snapshot, namespace string) bool {
	isHeld := func(pod *v1.Pod) bool { return s.Policy.Hold(s.Home(pod)) > 0 }
	plainPod := &v1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace}}
	return s.IsProtected(namespace) && (s.Policy.StopDelay() > 0 || isHeld(plainPod) || slices.ContainsFunc(s.PodsIn(namespace), isHeld))
}
