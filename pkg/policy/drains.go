package policy

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

const (
	defaultHold      = 5 * time.Minute
	defaultStopDelay = 5 * time.Second
)

// HasDrains reports whether the policy has spec.drains.
func (p *Policy) HasDrains() bool {
	return p != nil && p.drains != nil
}

// WithDrains returns a copy of the policy that is not paused, and has the default hold and stop delay where it had none.
func (p *Policy) WithDrains() *Policy {
	with := ptr.Deref(p, Policy{})
	with.limits.Paused, with.drains = false, &v1alpha1.Drains{}
	if hold := p.Hold(nil); hold > 0 {
		with.drains.Hold = &metav1.Duration{Duration: hold}
	}
	if delay := p.StopDelay(); delay > 0 {
		with.drains.StopDelay = &metav1.Duration{Duration: delay}
	}
	return &with
}

// Hold returns how long the eviction of one of the group's pods is held at most. The group is nil for a pod of no group.
func (p *Policy) Hold(g *Group) time.Duration {
	switch {
	case g != nil && g.Rebalance != nil && g.Rebalance.hasHold:
		return g.Rebalance.HoldEvictions
	case p.HasDrains():
		return ptr.Deref(p.drains.Hold, metav1.Duration{Duration: defaultHold}).Duration
	}
	return 0
}

// StopDelay returns the delay that new pods get unless an annotation overrides it. It is 0 if no pod gets any.
func (p *Policy) StopDelay() time.Duration {
	if !p.HasDrains() {
		return 0
	}
	return ptr.Deref(p.drains.StopDelay, metav1.Duration{Duration: defaultStopDelay}).Duration
}

// HoldsEvictions reports whether the group's own rebalance asks for the evictions of its pods to be held.
func (g *Group) HoldsEvictions() bool {
	return g != nil && g.Rebalance != nil && g.Rebalance.HoldEvictions > 0
}

// HoldsEvictions reports whether the policy asks for any eviction to be held.
func (p *Policy) HoldsEvictions() bool {
	return p.Hold(nil) > 0 || slices.ContainsFunc(p.Groups(), (*Group).HoldsEvictions)
}

// ProtectsDrains reports whether the policy asks for held evictions or for a stop delay.
func (p *Policy) ProtectsDrains() bool {
	return p.HoldsEvictions() || p.StopDelay() > 0
}
