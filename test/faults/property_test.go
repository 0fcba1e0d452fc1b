//go:build faults

package faults

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/bulkhead-scheduler/bulkhead/internal/drain/draintest"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/embedded"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/labtest"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

var drainSeeds = flag.Uint64("drain-seeds", 100, "how many clusters TestADrainIsNeverWorseThanStock draws")

// The quick form, on a model, is in internal/drain. A seed draws the same cluster in both.
// Each seed has two sets of nodes and two namespaces here. Bulkhead holds nothing in the namespace that lacks its label.
func TestADrainIsNeverWorseThanStock(t *testing.T) {
	lab := labtest.Start(t, embedded.Options{Without: embedded.Metrics})
	lab.SetPolicy(draintest.Policy)
	lab.AddNamespace("probe", v1alpha1.AdmissionLabel+"=route") // the controller probes its webhook in such a namespace
	forEachSeed(t, lab, *drainSeeds, 10, compareDrains)
	metrics, err := labtest.Scrape(t.Context(), lab.Controller)
	lab.Must(err)
	if metrics[`bulkhead_controller_evictions_held_total{group="app"}`] == 0 {
		t.Error("no eviction was held")
	}
}

func compareDrains(t *testing.T, lab *labtest.Cluster, seed uint64) {
	stock := &drawnRun{lab, t, draintest.Draw(t, seed, fmt.Sprint("stock", seed))}
	held := &drawnRun{lab, t, draintest.Draw(t, seed, fmt.Sprint("held", seed))}
	stock.create("", "2s")
	held.create(v1alpha1.AdmissionLabel+"=route", "2s")

	var onStock draintest.Outcome
	var stockErr error
	var drains sync.WaitGroup
	drains.Go(func() { onStock, stockErr = stock.drain(t.Context()) })
	outcome, err := held.drain(t.Context())
	drains.Wait()
	lab.Must(errors.Join(stockErr, err))
	t.Logf("on stock: %v\nwith Bulkhead: %v", onStock, outcome)
	if worse := held.drawn.WorseThanStock(outcome, onStock); len(worse) > 0 {
		t.Errorf("only with Bulkhead:\n  %s\n%s", strings.Join(worse, "\n  "), held.drawn)
	}
}

// drain asks for the evictions every two seconds. It ends once every workload is whole on other nodes, or no pod has changed for draintest.Patience.
func (r *drawnRun) drain(ctx context.Context) (draintest.Outcome, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()
	pods, err := r.watchPods(ctx)
	if err != nil {
		return nil, err
	}
	defer pods.Stop()
	tally := draintest.NewTally(r.drawn, pods.all)
	if err := r.cordon(ctx, r.drawn.Drained); err != nil {
		return nil, err
	}

	retry, stuck := time.Tick(2*time.Second), time.After(draintest.Patience)
	for !tally.IsDone(pods.all) {
		select {
		case <-stuck:
			return tally.End(pods.all), nil
		case <-retry:
			if _, err := r.evict(ctx, tally.ToEvict(pods.all)); err != nil {
				return nil, err
			}
		case event := <-pods.ResultChan():
			isProgress, err := pods.apply(event)
			if err != nil {
				return nil, errors.Join(err, context.Cause(ctx))
			}
			if isProgress {
				stuck = time.After(draintest.Patience)
			}
			tally.Observe(pods.all)
		}
	}
	return tally.End(pods.all), nil
}
