package labtest

import (
	"context"
	"fmt"

	"k8s.io/component-base/metrics/testutil"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/embedded"
)

// Scrape returns a scheduler's metrics by series, such as `bulkhead_overflows_total{from="a", to="b"}`.
func Scrape(ctx context.Context, scheduler *embedded.Scheduler) (map[string]float64, error) {
	text, err := scheduler.Get(ctx, "/metrics")
	if err != nil {
		return nil, err
	}
	families := testutil.NewMetrics()
	if err := testutil.ParseMetrics(string(text), &families); err != nil {
		return nil, err
	}
	values := map[string]float64{}
	for _, samples := range families {
		for _, sample := range samples {
			values[sample.Metric.String()] = float64(sample.Value)
		}
	}
	return values, nil
}

// WaitMetrics waits until one scrape has all the series with these values, and returns that scrape.
func (c *Cluster) WaitMetrics(scheduler *embedded.Scheduler, want map[string]float64) (values map[string]float64) {
	c.t.Helper()
	c.Eventually(func(ctx context.Context) (err error) {
		if values, err = Scrape(ctx, scheduler); err != nil {
			return err
		}
		for series, value := range want {
			if got, exported := values[series]; !exported || got != value {
				return fmt.Errorf("%s is %v (exported: %t), want %v", series, got, exported, value)
			}
		}
		return nil
	})
	return values
}
