package integration

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/embedded"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/labtest"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

// metricName finds one in PromQL. Functions have no such prefix.
var metricName = regexp.MustCompile(`(bulkhead|leader_election)(_[a-z]+)+`)

func TestAlertsAndTheDashboardUseExportedMetrics(t *testing.T) {
	t.Parallel()
	c := labtest.Start(t, embedded.Options{Without: embedded.Controllers | embedded.Kubelets | embedded.DefaultScheduler | embedded.Admission})
	c.SetPolicy(specWithGroup("usage: {cpu: 70}, rebalance: {holdEvictions: 5m}"))
	c.AddNamespace("labelled", v1alpha1.AdmissionLabel+"=route")
	objects := renderChart(t, "--set=dashboard.enabled=true,alerts.enabled=true")

	type queries []struct{ Expr string }
	var rules struct{ Groups []struct{ Rules queries } }
	var dashboard struct{ Panels []struct{ Targets queries } }
	file, err := yaml.Marshal(objects["PrometheusRule/bulkhead-scheduler"].Object["spec"])
	c.Must(errors.Join(err, yaml.Unmarshal(file, &rules),
		json.Unmarshal([]byte(chartObject[v1.ConfigMap](t, objects, "ConfigMap/bulkhead-dashboard").Data["bulkhead.json"]), &dashboard)))
	all := rules.Groups[0].Rules
	for _, panel := range dashboard.Panels {
		all = append(all, panel.Targets...)
	}
	for _, query := range all {
		names := metricName.FindAllString(query.Expr, -1)
		if len(names) == 0 {
			t.Errorf("found no metric in %q", query.Expr)
		}
		for _, name := range names {
			if strings.Contains(query.Expr, "by (group)") {
				name += `{group="infra"`
			}
			c.Eventually(func(ctx context.Context) error {
				scheduler, schedulerErr := c.Bulkhead.Get(ctx, "/metrics")
				controller, controllerErr := c.Controller.Get(ctx, "/metrics")
				if !regexp.MustCompile("\n" + regexp.QuoteMeta(name) + "[ ,{}]").Match(append(scheduler, controller...)) {
					return errors.Join(fmt.Errorf("neither program exports %s", name), schedulerErr, controllerErr)
				}
				return nil
			})
		}
	}
}
