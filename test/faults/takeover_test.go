//go:build faults

package faults

import (
	"context"
	"syscall"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/embedded"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/labtest"
)

// These replicas have no config, the default timings, and the right to take any lease.
func TestTakeoverWithDefaultsLeavesDefaultSchedulerAlone(t *testing.T) {
	const (
		leaseDuration = 15 * time.Second
		// A standby asks for the lease every second, with up to 120% of jitter.
		longestRetry = 2200 * time.Millisecond
	)
	c := labtest.Start(t, embedded.Options{Without: bare &^ embedded.DefaultScheduler})
	leases := c.Client.CoordinationV1().Leases(metav1.NamespaceSystem)
	stockLease := func() (lease *coordinationv1.Lease) {
		c.Eventually(func(ctx context.Context) (err error) {
			lease, err = leases.Get(ctx, "kube-scheduler", metav1.GetOptions{})
			return err
		})
		return lease
	}
	stockLease()
	// With its holder gone, the lease expires during the test and is free for any scheduler that wants it.
	c.DefaultScheduler.Kill()
	before := stockLease()

	p := newPair(t, c, embedded.SchedulerOptions{
		NoConfig: true, Token: c.Config.BearerToken,
		Flags: []string{"--leader-elect-resource-namespace=" + metav1.NamespaceSystem},
	})
	p.leaseNamespace = metav1.NamespaceSystem
	killed := p.signal(p.leader(), syscall.SIGKILL)
	terminated := p.signal(p.leader(), syscall.SIGTERM)
	t.Logf("takeover: %v after SIGKILL, %v after SIGTERM", killed.Round(time.Millisecond), terminated.Round(time.Millisecond))
	if killed > leaseDuration+5*time.Second || terminated > longestRetry+2*time.Second {
		t.Error("that is too slow")
	}
	if after := stockLease(); after.ResourceVersion != before.ResourceVersion {
		t.Errorf("default-scheduler's lease was written to: %v", after.Spec)
	}
}
