package simulate_test

import (
	"fmt"
	"testing"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/clustertest"
	"github.com/bulkhead-scheduler/bulkhead/internal/simulate"
)

// By requests, app-a is the emptier node. By use, it is at 60% and app-b at 10%.
func TestNodeUsage(t *testing.T) {
	const usage = "usage: {cpu: 70}"
	for _, test := range []struct {
		name, group, cpu string
		unread, joins    bool
		want             string
	}{
		{name: "without usage", cpu: "10m", want: "map[app-a:6]"},
		{name: "without readings", group: usage, cpu: "10m", unread: true, want: "map[app-a:6]"},
		{name: "a hot node is avoided", group: usage, cpu: "10m", want: "map[app-b:6]"},
		{name: "a burst does not pile up", group: usage, cpu: "1500m", want: "map[app-a:2 app-b:4]"},
		{name: "a new node is neither shunned nor flooded", group: usage, cpu: "500m", joins: true, want: "map[app-b:2 app-c:4]"},
		{name: "spread over nodes outweighs load", group: usage + ", spread: {nodes: Preferred}", cpu: "10m", want: "map[app-a:3 app-b:3]"},
		{name: "and so does spread over zones", group: usage + ", spread: {zones: Preferred}", cpu: "10m", want: "map[app-a:3 app-b:3]"},
	} {
		t.Run(test.name, func(t *testing.T) {
			c := clustertest.New("", test.group)
			c.AddNode("app-a", "10")
			c.AddNode("app-b", "10")
			c.AddPod("shop/hog", "100m", "app-a")
			c.AddPod("shop/idler", "3", "app-b")
			if !test.unread {
				c.Use(map[string]int64{"hog": 6000, "idler": 1000})
			}
			if test.joins {
				c.AddNode("app-c", "10")
			}
			simulator, err := simulate.New(t.Context(), c.Index())
			if err != nil {
				t.Fatal(err)
			}
			placed := map[string]int{}
			for i := range 6 {
				pod := c.AddPod(fmt.Sprint("shop/web-", i), test.cpu, "")
				placed[simulator.Bind(pod, simulator.Schedule(simulate.Request{Pod: pod}).First()).Spec.NodeName]++
			}
			if got := fmt.Sprint(placed); got != test.want || simulator.Err() != nil {
				t.Errorf("got %s, %v; want %s", got, simulator.Err(), test.want)
			}
		})
	}
}
