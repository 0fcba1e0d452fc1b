package scheduler

import (
	"fmt"
	"strings"
	"testing"

	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

func unfitOn(nodes int) *framework.FitError {
	unfit := &framework.FitError{NumAllNodes: nodes, Diagnosis: framework.Diagnosis{NodeToStatus: framework.NewDefaultNodeToStatus()}}
	for i := range nodes {
		unfit.Diagnosis.NodeToStatus.Set(fmt.Sprint(i), fwk.NewStatus(fwk.Unschedulable, fmt.Sprint("node(s) kept room for DaemonSet a/b-", i)))
	}
	unfit.Diagnosis.PostFilterMsg = "preemption: " + unfit.Error() + `, pod is in group "app"`
	tidy(unfit)
	return unfit
}

func TestTidy(t *testing.T) {
	const reasons = "0/1 nodes are available: 1 node(s) kept room for DaemonSet a/b-0."
	if got, want := unfitOn(1).Error(), reasons+" preemption: "+reasons+` pod is in group "app"`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := unfitOn(200).Error(); len(got) > 800 || !strings.HasSuffix(got, `, and more. pod is in group "app"`) {
		t.Errorf("got %d bytes: %s", len(got), got)
	}
}
