package preflight

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/clustertest"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
)

// fixture is stock Kubernetes with the nodes old-a, old-b, new-a and new-b, of 4 CPUs each.
type fixture struct {
	*clustertest.Cluster
	// result is that of the run before the fix.
	result *Result
}

const stock = "schedulerName: default-scheduler"

func newFixture() *fixture {
	c := &fixture{Cluster: clustertest.New("", "")}
	c.Policy = nil
	for _, name := range []string{"new-a", "new-b", "old-a", "old-b"} {
		c.AddNode(name, "4")
	}
	return c
}

func (c *fixture) turnOnDrains() {
	c.SetPolicy("drains: {}")
	c.Preview = true
}

func (c *fixture) web(nodes string, specs ...string) *appsv1.Deployment {
	return c.AddDeployment("shop/web", "1", strings.Fields(nodes), specs...)
}

func (c *fixture) db(nodes string, specs ...string) {
	c.AddStatefulSet("shop/db", "1", strings.Fields(nodes), append(specs, stock)...)
}

func (c *fixture) budget(name, limit string) {
	c.AddBudget("shop/"+name, "spec: {"+limit+"}")
}

// fill takes all the room of a node.
func (c *fixture) fill(node string) {
	c.AddDeployment("ops/on-"+node, "4", []string{node})
}

func (c *fixture) job(spec string) {
	job := clustertest.Decode[batchv1.Job]("{metadata: {namespace: shop, name: report, uid: report}, spec: {" + spec + "}}")
	c.Controllers = append(c.Controllers, job)
	clustertest.Own(c.AddPod("shop/report-0", "1", "old-a", stock), cluster.KindJob, "report")
}

func (c *fixture) service(spec string) {
	c.Services = append(c.Services, clustertest.Decode[v1.Service]("{metadata: {namespace: shop, name: web}, spec: {selector: {app: web}, "+spec+"}}"))
}

func (c *fixture) pod(name string) *v1.Pod {
	return c.Pods[slices.IndexFunc(c.Pods, func(pod *v1.Pod) bool { return pod.Name == name })]
}

func (c *fixture) setReady(name string, status v1.ConditionStatus) {
	c.pod(name).Status.Conditions[0].Status = status
}

// clearShop removes what a fix replaces.
func (c *fixture) clearShop() {
	c.Pods = seq.Filter(c.Pods, func(pod *v1.Pod) bool { return pod.Namespace != "shop" })
	c.Controllers = seq.Filter(c.Controllers, func(o metav1.Object) bool { return o.GetNamespace() != "shop" })
	c.Budgets = nil
}

func (c *fixture) addAdvisedNodes() {
	for i, model := range c.result.NodesToAdd {
		node := model.DeepCopy()
		node.Name = fmt.Sprint("added", i)
		node.Labels[v1.LabelHostname] = node.Name
		c.Nodes = append(c.Nodes, node)
	}
}

// run takes node names, and then any of "replace", "lost" and "together". It returns "WORKLOAD OUTCOME CAUSE", with a + where drains would help.
func (c *fixture) run(t *testing.T, words string) (found []string) {
	t.Helper()
	s, request := c.Index(), Request{Parallel: 1}
	for word := range strings.FieldsSeq(words) {
		switch word {
		case "replace":
			request.Replace = true
		case "lost":
			request.AreLost = true
		case "together":
			request.Parallel = len(s.Nodes)
		default:
			request.Nodes = append(request.Nodes, s.Node(word))
		}
	}
	var err error
	if c.result, err = Run(t.Context(), s, request, nil); err != nil {
		t.Fatal(err)
	}
	for _, f := range c.result.Findings {
		found = append(found, fmt.Sprint(f.Workload.Name, " ", f.Outcome, " ", f.Cause, map[bool]string{true: "+"}[f.DrainsHelp]))
	}
	return found
}

const (
	oldPool = "old-a old-b"
	upgrade = "new-a new-b old-a old-b replace"
	probed  = "containers: [{name: main, readinessProbe: {}}]"
	hooked  = "containers: [{name: main, lifecycle: {preStop: {sleep: {seconds: 5}}}}]"
	byZone  = "topologySpreadConstraints: [{topologyKey: topology.kubernetes.io/zone, maxSkew: 1, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}%s}]"
)
