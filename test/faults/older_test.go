//go:build faults

package faults

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/embedded"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/labtest"
)

func oldAPIServer(t *testing.T) string {
	binary := os.Getenv("OLD_APISERVER")
	if binary == "" {
		t.Fatal("set OLD_APISERVER to the path of a 1.34 kube-apiserver, as `make test-faults` does")
	}
	return binary
}

func wantEmulated(t *testing.T, scheduler *embedded.Scheduler, version string) {
	t.Helper()
	metrics, err := labtest.Scrape(t.Context(), scheduler)
	if err != nil {
		t.Fatal(err)
	}
	for series := range metrics {
		if strings.HasPrefix(series, "version_info{") && strings.Contains(series, fmt.Sprintf("emulation=%q", version)) {
			return
		}
	}
	t.Errorf("the scheduler does not emulate %s", version)
}

// placesPods takes Bulkhead through separation, spread, room for an agent and preemption.
func placesPods(t *testing.T, c *labtest.Cluster, scheduler *embedded.Scheduler) {
	c.SetPolicy(wakePolicy)
	c.WaitMetrics(scheduler, map[string]float64{"bulkhead_policy_generation": 1})
	c.AddNamespace("old", "")
	r := &race{Cluster: c, ctx: t.Context(), id: "old"}
	r.addAgent()
	c.AddNodes(r.node("-infra", "1", "infra", "a"), r.node("-app", "2", "app", "a"))
	c.WaitMetrics(scheduler, map[string]float64{"bulkhead_agent_holds": 1})
	expect := func(pod *v1.Pod, node string) {
		t.Helper()
		if got := c.WaitBound(c.AddPod(pod)); got != node {
			t.Errorf("pod %s is on %s, want %s", pod.Name, got, node)
		}
	}
	expect(r.pod("first"), "old-app")
	message := c.WaitUnschedulable(c.AddPod(r.pod("second")), `were not in group "app"`)
	for _, reason := range []string{"anti-affinity", "kept room for DaemonSet old/agent"} {
		if !strings.Contains(message, reason) {
			t.Errorf("the second replica's message lacks %q: %s", reason, message)
		}
	}
	expect(labtest.Pod("old", "victim", "1", "tier=infra"), "old-infra")
	urgent := labtest.Pod("old", "urgent", "1", "tier=infra")
	urgent.Spec.PriorityClassName = "system-cluster-critical"
	c.AddPod(urgent)
	c.WaitPod(&v1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "old", Name: "victim"}}, "preempted", func(pod *v1.Pod) bool { return pod.DeletionTimestamp != nil })
	c.Must(c.Client.CoreV1().Pods("old").Delete(t.Context(), "victim", atOnce))
	if got := c.WaitBound(urgent); got != "old-infra" {
		t.Errorf("the preemptor is on %s", got)
	}
}

func enforces(ctx context.Context, c *labtest.Cluster) {
	c.Must(c.Install(ctx, embedded.Admission))
	c.AddNamespace("enforced", "bulkhead.dev/enforce=deny")
	pinned := labtest.Pod("enforced", "pinned", "0", "")
	pinned.Spec.NodeName = "old-infra"
	c.Eventually(func(ctx context.Context) error {
		_, err := c.Client.CoreV1().Pods("enforced").Create(ctx, pinned, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if err == nil || !strings.Contains(err.Error(), "spec.nodeName takes it past") {
			return errors.Join(errors.New("want a refusal for nodeName"), err)
		}
		return nil
	})
	c.AddPod(labtest.Pod("enforced", "for-bulkhead", "0", ""))
}

func TestOlderClusters(t *testing.T) {
	for version, options := range map[string]embedded.Options{
		"1.34": {APIServerBinary: oldAPIServer(t)},
		"1.35": {APIServerFlags: []string{"--emulated-version=1.35"}},
		"1.36": {APIServerFlags: []string{"--emulated-version=1.36"}},
	} {
		t.Run(version, func(t *testing.T) {
			options.Without = bare &^ embedded.Bulkhead
			c := labtest.Start(t, options)
			wantEmulated(t, c.Bulkhead, version)
			placesPods(t, c, c.Bulkhead)
			enforces(t.Context(), c)
		})
	}
}

func TestVendorsVersionIsUnderstood(t *testing.T) {
	c := labtest.Start(t, embedded.Options{Without: bare, APIServerBinary: oldAPIServer(t)})
	target, err := url.Parse(c.Config.Host)
	c.Must(err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport, err = rest.TransportFor(c.Config)
	c.Must(err)
	routes := http.NewServeMux()
	routes.Handle("/", proxy)
	routes.HandleFunc("/version", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"major": "1", "minor": "34+", "gitVersion": "v1.34.3-eks-ac2d5a0"}`)
	})
	vendor := httptest.NewServer(routes)
	defer vendor.Close()
	scheduler, err := c.StartScheduler(t.Context(), embedded.SchedulerOptions{Server: vendor.URL})
	c.Must(err)
	defer scheduler.Kill()
	c.Must(scheduler.WaitReady(t.Context()))
	wantEmulated(t, scheduler, "1.34")
	placesPods(t, c, scheduler)
}

func TestEmulatedVersionFlagWins(t *testing.T) {
	c := labtest.Start(t, embedded.Options{Without: bare})
	wantEmulated(t, c.AddScheduler(embedded.SchedulerOptions{Flags: []string{"--emulated-version=1.35"}}), "1.35")
}

func TestTooOldAClusterIsAClearError(t *testing.T) {
	c := labtest.Start(t, embedded.Options{Without: bare, APIServerBinary: oldAPIServer(t), APIServerFlags: []string{"--emulated-version=1.33"}})
	scheduler, err := c.StartScheduler(t.Context(), embedded.SchedulerOptions{})
	c.Must(err)
	ctx, cancel := context.WithTimeout(t.Context(), labtest.Patience)
	defer cancel()
	if err := scheduler.Wait(ctx); err == nil || ctx.Err() != nil {
		t.Fatalf("the scheduler should fail, and did not: %v", err)
	}
	if last := scheduler.Tail(1); !strings.Contains(last, "1.33") || !strings.Contains(last, "1.34") {
		t.Errorf("its last words should name the server's version and the oldest supported: %s", last)
	}
}
