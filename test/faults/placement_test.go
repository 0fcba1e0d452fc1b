//go:build faults

package faults

import (
	"context"
	"slices"
	"syscall"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/embedded"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/labtest"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/poll"
)

// A short lease keeps the run short.
const (
	shortLease = 6 * time.Second
	allowedLag = 3 * time.Second
)

var shortLeaseFlags = []string{
	"--leader-elect-lease-duration=" + shortLease.String(), "--leader-elect-renew-deadline=5s", "--leader-elect-retry-period=500ms",
}

// An ordeal is rounds of churn, each with one fault.
type ordeal struct {
	t       *testing.T
	cluster *labtest.Cluster
	witness *witness
	churn   *churn
	pair    *pair
	// mostPending is the most pods that a round rightly left pending.
	mostPending int
}

// round strikes halfway through its churn, while the leader has pods in flight. The fault is given the rest of
// the churn to run when it likes. Every pod that fits must be bound before the next round's events could wake it.
func (o *ordeal) round(fault func(leader int, rest func())) {
	ctx := o.t.Context()
	leader := o.pair.leader()
	steps := o.churn.steps(ctx)
	run := func(steps []func()) {
		for _, step := range steps {
			step()
		}
	}
	run(steps[:len(steps)/2])
	fault(leader, func() { run(steps[len(steps)/2:]) })

	o.witness.catchUp(ctx)
	o.cluster.Eventually(func(ctx context.Context) error {
		o.pair.revive(ctx)
		return o.witness.look((*checker).stranded)
	})
	seen, pending := o.witness.snapshot()
	if len(seen.violations) > 0 {
		o.t.Fatalf("in round %d: %q", o.churn.round, seen.violations)
	}
	o.mostPending = max(o.mostPending, pending)
}

func (o *ordeal) signalLeader(signal syscall.Signal, times int, within time.Duration) {
	var took []time.Duration
	for range times {
		o.round(func(leader int, rest func()) {
			took = append(took, o.pair.signal(leader, signal).Round(time.Millisecond))
			rest()
		})
	}
	o.t.Logf("leader %s %d times: takeover in %v to %v", signal, times, slices.Min(took), slices.Max(took))
	if slices.Max(took) > within {
		o.t.Errorf("takeover must be within %v", within)
	}
}

func (o *ordeal) outage(name string, fault func(leader int, rest func())) {
	start := time.Now()
	o.round(fault)
	o.t.Logf("%s: every pod that fits was bound after %v", name, time.Since(start).Round(time.Second))
}

// leaderOutage is for a fault that cuts the leader's link and leaves it the lease. Like kube-scheduler, it then goes
// on by what it last heard, until its watches are back.
func (o *ordeal) leaderOutage(name string, fault func(leader int, rest func())) {
	cutAt := func(at time.Time) {
		o.cluster.Must(o.witness.look(func(c *checker) error { c.cutAt = at; return nil }))
	}
	o.outage(name, func(leader int, rest func()) {
		cutAt(time.Now())
		fault(leader, rest)
	})
	ctx := o.t.Context()
	o.churn.join()
	nodes, err := o.cluster.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: "pool=app"})
	o.cluster.Must(err)
	o.cluster.WaitMetrics(o.pair.replicas[o.pair.leader()], map[string]float64{
		"bulkhead_policy_generation":          float64(len(o.churn.infraNamespaces)),
		`bulkhead_group_nodes{group="app"}`:   float64(len(nodes.Items)),
		`bulkhead_group_nodes{group="infra"}`: float64(fixedNodes + len(o.churn.movable) - len(nodes.Items)),
	})
	o.witness.catchUp(ctx)
	cutAt(time.Time{})
}

func TestNeverAWrongPlacement(t *testing.T) {
	c := labtest.Start(t, embedded.Options{Without: bare})
	o := &ordeal{t: t, cluster: c, witness: newWitness(t, c, allowedLag)}
	o.churn = newChurn(c)
	o.pair = newPair(t, c, embedded.SchedulerOptions{Flags: shortLeaseFlags})
	cables := o.pair.cables

	o.signalLeader(syscall.SIGKILL, 20, shortLease+5*time.Second)
	o.signalLeader(syscall.SIGTERM, 3, shortLease/2)
	o.leaderOutage("the leader's connection drops and returns", func(leader int, rest func()) {
		cables[leader].cut()
		rest()
		cables[leader].mend()
	})
	o.outage("the leader is cut off until it is replaced", func(leader int, rest func()) {
		o.pair.takeover(cables[leader].cut)
		rest()
		cables[leader].mend()
		// It has lost its lease, and so is no standby, though it answers as one until it exits.
		o.cluster.Eventually(func(context.Context) error { return poll.Unless(o.pair.replicas[leader].Exited() != nil) })
	})
	for range 3 {
		o.outage("the standby is cut off, and returns as the leader dies", func(leader int, rest func()) {
			cables[1-leader].cut()
			rest()
			o.cluster.Eventually(func(context.Context) error { return o.witness.look((*checker).stranded) })
			cables[1-leader].mend()
			o.pair.signal(leader, syscall.SIGTERM)
		})
	}
	for range 2 {
		o.leaderOutage("the API server restarts", func(_ int, rest func()) {
			c.Must(c.RestartAPIServer(t.Context()))
			rest()
		})
	}

	seen, _ := o.witness.snapshot()
	pods := o.churn.round * setsPerRound * setSize
	t.Logf("%d pods, %d bindings, %d of them racing a change; up to %d pods rightly pending", pods, seen.bindings, seen.raced, o.mostPending)
	if pods < 5000 || seen.bindings < pods*9/10 || o.mostPending == 0 {
		t.Error("the run proves little: it needs 5,000 pods, nearly all of them bound, and a cluster that fills up")
	}
}
