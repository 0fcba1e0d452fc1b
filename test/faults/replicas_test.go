//go:build faults

package faults

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/embedded"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/labtest"
)

// A pair is two replicas of Bulkhead, each on a cable of its own.
type pair struct {
	t        *testing.T
	cluster  *labtest.Cluster
	options  embedded.SchedulerOptions
	replicas [2]*embedded.Scheduler
	cables   [2]*cable

	leaseNamespace string
}

func newPair(t *testing.T, cluster *labtest.Cluster, options embedded.SchedulerOptions) *pair {
	return &pair{
		t: t, cluster: cluster, options: options, leaseNamespace: embedded.BulkheadNamespace,
		cables: [2]*cable{newCable(t, cluster), newCable(t, cluster)},
	}
}

// revive starts the replicas that are not running, as their kubelets would. Only our signals and a lost lease may end one.
func (p *pair) revive(ctx context.Context) {
	for i, replica := range p.replicas {
		if replica != nil && replica.Exited() == nil {
			continue
		}
		if replica != nil && crashed(replica) {
			p.t.Fatalf("a replica crashed:\n%s", replica.Tail(100))
		}
		options := p.options
		options.Server = p.cables[i].url
		var err error
		p.replicas[i], err = p.cluster.StartScheduler(ctx, options)
		p.cluster.Must(err)
	}
}

// leader waits until both replicas are ready and one of them leads.
func (p *pair) leader() (index int) {
	p.cluster.Eventually(func(ctx context.Context) error {
		p.revive(ctx)
		leaders := 0
		for i, replica := range p.replicas {
			_, unready := replica.Get(ctx, "/readyz")
			metrics, err := labtest.Scrape(ctx, replica)
			if err := errors.Join(unready, err); err != nil {
				return err
			}
			for series, value := range metrics {
				if strings.HasPrefix(series, "leader_election_master_status") && value == 1 {
					index = i
					leaders++
				}
			}
		}
		if leaders != 1 {
			return fmt.Errorf("%d replicas lead", leaders)
		}
		return nil
	})
	return index
}

// takeover does something to the leader, and returns how long it then took for the lease to change hands.
func (p *pair) takeover(fault func()) time.Duration {
	holder := func(ctx context.Context) (string, error) {
		lease, err := p.cluster.Client.CoordinationV1().Leases(p.leaseNamespace).Get(ctx, embedded.BulkheadName, metav1.GetOptions{})
		if err != nil {
			return "", err
		}
		return ptr.Deref(lease.Spec.HolderIdentity, ""), nil
	}
	old, err := holder(p.t.Context())
	p.cluster.Must(err)
	start := time.Now()
	fault()
	p.cluster.Eventually(func(ctx context.Context) error {
		now, err := holder(ctx)
		if err == nil && (now == old || now == "") {
			return fmt.Errorf("the lease is held by %q", now)
		}
		return err
	})
	return time.Since(start)
}

// signal ends a replica that leads, and returns how long the other took to follow it.
func (p *pair) signal(leader int, signal os.Signal) time.Duration {
	replica := p.replicas[leader]
	took := p.takeover(func() { p.cluster.Must(replica.Signal(signal)) })
	ctx, cancel := context.WithTimeout(p.t.Context(), labtest.Patience)
	defer cancel()
	if err := replica.Wait(ctx); signal == syscall.SIGTERM && err != nil {
		p.t.Errorf("after SIGTERM: %v", err)
	}
	return took
}

// crashed looks for the exit status of a Go panic or fatal error.
func crashed(replica *embedded.Scheduler) bool {
	exit, ok := errors.AsType[*exec.ExitError](replica.Wait(context.Background()))
	return ok && exit.ExitCode() == 2
}
