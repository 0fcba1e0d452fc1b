package integration

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/embedded"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/labtest"
)

// alertSeries finds a metric in PromQL, with its label matcher if it has one. Functions have no underscore.
var alertSeries = regexp.MustCompile(`[a-z]+(_[a-z]+)+(\{[^}]*\})?`)

func TestAlertsUseExportedMetrics(t *testing.T) {
	c := labtest.Start(t, embedded.Options{Without: embedded.Controllers | embedded.Kubelets | embedded.DefaultScheduler | embedded.Admission})
	c.SetPolicy(specWithGroup(""))

	var rules struct {
		Groups []struct{ Rules []struct{ Expr string } }
	}
	file, err := os.ReadFile(filepath.Join(chartDir, "files", "alerts.yaml"))
	c.Must(err)
	c.Must(yaml.Unmarshal(file, &rules))
	for _, rule := range rules.Groups[0].Rules {
		all := alertSeries.FindAllString(rule.Expr, -1)
		if len(all) == 0 {
			t.Errorf("found no metric in %q", rule.Expr)
		}
		for _, series := range all {
			if strings.Contains(rule.Expr, "by (group)") {
				series += `{group="infra"}`
			}
			c.Eventually(func(ctx context.Context) error {
				metrics, err := labtest.Scrape(ctx, c.Bulkhead)
				if _, exported := metrics[series]; err == nil && !exported {
					err = fmt.Errorf("the scheduler does not export %s", series)
				}
				return err
			})
		}
	}
}
