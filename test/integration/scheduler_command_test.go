package integration

import (
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/embedded"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/labtest"
)

const schedulerConfigHeader = "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n"

func TestSchedulerCommand(t *testing.T) {
	t.Parallel()
	c := labtest.Start(t, embedded.Options{Without: embedded.Schedulers | embedded.Admission})
	c.SetPolicy(groupsByPool(nil, "infra"))
	c.AddNodes(labtest.Node("app", "4", ""))

	t.Run("a kubeconfig is enough", func(t *testing.T) {
		c := c.For(t)
		// The pod is there first, and would fit if the scheduler began before it had read the policy.
		pod := c.AddPod(labtest.Pod("default", "dns", "1", "pool=infra"))
		defer c.AddScheduler(embedded.SchedulerOptions{NoConfig: true, Token: c.Config.BearerToken}).Kill()
		c.WaitUnschedulable(pod, `pod is in group "infra"`)
		leases, err := c.Client.CoordinationV1().Leases(metav1.NamespaceAll).List(t.Context(), metav1.ListOptions{})
		c.Must(err)
		var names []string
		for _, lease := range leases.Items {
			if strings.Contains(lease.Name, "scheduler") {
				names = append(names, lease.Name)
			}
		}
		if got := strings.Join(names, ","); got != "bulkhead-scheduler" {
			t.Errorf("the schedulers' leases are %q", got)
		}
	})
	t.Run("the documented profile works", func(t *testing.T) {
		c := c.For(t)
		manual, err := os.ReadFile("../../docs/architecture.md")
		c.Must(err)
		profile := regexp.MustCompile("(?s)```yaml\n(profiles:.*?)```").FindSubmatch(manual)
		if profile == nil {
			t.Fatal("the manual has no profile")
		}
		defer c.AddScheduler(embedded.SchedulerOptions{Config: schedulerConfigHeader + string(profile[1]), Flags: []string{"--leader-elect=false"}}).Kill()
		pod := labtest.Pod("default", "mine", "1", "pool=infra")
		pod.Spec.SchedulerName = "my-scheduler"
		c.WaitUnschedulable(c.AddPod(pod), `pod is in group "infra"`)
	})

	wrong := schedulerConfigHeader + "profiles: [{schedulerName: " + v1.DefaultSchedulerName + ", plugins: {multiPoint: {enabled: [{name: NodeGroup}]}}}]"
	for name, test := range map[string]struct {
		options embedded.SchedulerOptions
		fails   bool
		want    string
	}{
		"version":                          {embedded.SchedulerOptions{Flags: []string{"--version"}}, false, `^Bulkhead \S+ \(Kubernetes \S+\)\n$`},
		"a wrong profile":                  {embedded.SchedulerOptions{Config: wrong}, true, `PodTopologySpread knows nothing of groups.*plugins.multiPoint.disabled`},
		"a wrong profile, with no cluster": {embedded.SchedulerOptions{Config: wrong, Server: closedPort(c)}, true, `PodTopologySpread knows nothing of groups`},
		"a mistyped field":                 {embedded.SchedulerOptions{Config: schedulerConfigHeader + "profile: []"}, true, `\.yaml: .*unknown field \\?"profile`},
	} {
		t.Run(name, func(t *testing.T) {
			scheduler, err := c.StartScheduler(t.Context(), test.options)
			c.For(t).Must(err)
			if err := scheduler.Wait(t.Context()); (err != nil) != test.fails || !regexp.MustCompile(test.want).MatchString(scheduler.Log()) {
				t.Errorf("ended with %v, and %q is not in\n%s", err, test.want, scheduler.Tail(10))
			}
		})
	}
}

func closedPort(c *labtest.Cluster) string {
	port, err := c.ReservePort()
	c.Must(err)
	return "https://127.0.0.1:" + strconv.Itoa(port)
}
