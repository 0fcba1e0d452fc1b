package integration

import (
	"context"
	"errors"
	"fmt"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/embedded"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/labtest"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/poll"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

// awaitStatus waits for the policy's conditions and the first group's counts, and returns the policy.
func awaitStatus(c *labtest.Cluster, want string) (policy *v1alpha1.PlacementPolicy) {
	c.Eventually(func(ctx context.Context) error {
		stored, err := c.Objects.Dynamic.Resource(v1alpha1.Resource).Get(ctx, v1alpha1.PolicyName, metav1.GetOptions{})
		if err != nil {
			return err
		}
		policy = &v1alpha1.PlacementPolicy{}
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Object, policy); err != nil || policy.Status.ObservedGeneration != policy.Generation {
			return errors.Join(err, errors.New("the status is outdated"))
		}
		got := fmt.Sprintf("%+v", policy.Status.Groups[0])
		for _, condition := range policy.Status.Conditions {
			if condition.Status != metav1.ConditionTrue {
				got += fmt.Sprintf("\n%s: %s", condition.Type, condition.Message)
			}
		}
		if got != want {
			return fmt.Errorf("the status is\n%s\nwant\n%s", got, want)
		}
		return nil
	})
	return policy
}

func TestControllerReports(t *testing.T) {
	t.Parallel()
	c := labtest.Start(t, embedded.Options{Without: embedded.Controllers | embedded.Kubelets | embedded.DefaultScheduler})
	s := &stage{c, t}
	c.AddNamespace("dns", v1alpha1.AdmissionLabel+"=stamp")
	c.AddNodes(labtest.Node("app", "1", ""))
	c.SetPolicy(specWithGroup("spread: {nodes: Preferred}"))
	inDNS := func(pod *v1.Pod) { pod.Namespace, pod.Spec.SchedulerName = "dns", v1.DefaultSchedulerName }
	waiting := s.pod("waiting", "0", "", inDNS)
	awaitStatus(c, `{Name:infra Nodes:0 Running:0 Pending:1 Misplaced:0 Overflowed:0 OffSplit:0 Skewed:0 Moving:0 NextMoveDue:<nil>}
Ready: Group infra has 1 pod and no nodes. See kubectl bulkhead plan.
Placed: dns pod/waiting has 1 pod Pending. See kubectl bulkhead why -n dns waiting.`)
	c.WaitMetrics(c.Controller, map[string]float64{`bulkhead_controller_pending_pods{group="infra"}`: 1, "bulkhead_controller_leader": 1})

	s.remove(waiting)
	c.AddNodes(labtest.Node("infra-1", "1", "pool=infra"), labtest.Node("infra-2", "1", "pool=infra"))
	var pods []*v1.Pod
	for i, node := range []string{"infra-1", "app", "infra-1"} {
		pods = append(pods, s.pod(fmt.Sprint("dns-", i), "0", "app=dns", inDNS, ofReplicaSet))
		c.Must(c.Client.CoreV1().Pods("dns").Bind(t.Context(), &v1.Binding{ObjectMeta: metav1.ObjectMeta{Name: pods[i].Name}, Target: v1.ObjectReference{Name: node}}, metav1.CreateOptions{}))
	}
	awaitStatus(c, `{Name:infra Nodes:2 Running:3 Pending:0 Misplaced:1 Overflowed:0 OffSplit:0 Skewed:1 Moving:0 NextMoveDue:<nil>}
Placed: dns replicaset/owner has 1 pod outside its group. See kubectl bulkhead why -n dns dns-1.
Spread: dns replicaset/owner could be more even. See kubectl bulkhead audit.`)

	s.remove(pods[1])
	s.remove(pods[2])
	const sound = "{Name:infra Nodes:2 Running:1 Pending:0 Misplaced:0 Overflowed:0 OffSplit:0 Skewed:0 Moving:0 NextMoveDue:<nil>}"
	written, podVersion := awaitStatus(c, sound).ResourceVersion, s.current(pods[0]).ResourceVersion
	for i := range 2 {
		const passes = "bulkhead_controller_pass_seconds_count"
		before := c.WaitMetrics(c.Controller, nil)[passes]
		s.patch("nodes/app", fmt.Sprintf(`{"metadata": {"labels": {"round": "%d"}}}`, i))
		c.Eventually(func(context.Context) error { return poll.Unless(c.WaitMetrics(c.Controller, nil)[passes] > before) })
	}
	if now := awaitStatus(c, sound).ResourceVersion; now != written || s.current(pods[0]).ResourceVersion != podVersion {
		t.Errorf("passes that found nothing new have written the policy (%s, then %s), or a pod", written, now)
	}
}
