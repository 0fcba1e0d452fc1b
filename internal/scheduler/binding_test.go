package scheduler

import (
	"context"
	"errors"
	"io"
	"testing"
	"testing/synctest"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	st "k8s.io/kubernetes/pkg/scheduler/testing"
)

// bindingProfile ends every binding with one status.
type bindingProfile struct {
	framework.Framework
	client kubernetes.Interface
	status *fwk.Status
}

func (p bindingProfile) ClientSet() kubernetes.Interface { return p.client }

func (p bindingProfile) RunBindPlugins(context.Context, fwk.CycleState, *v1.Pod, string) *fwk.Status {
	return p.status
}

func TestRecheckOfABinding(t *testing.T) {
	// A read is one answer to a GET of the pod.
	type read struct {
		uid, node string
		err       error
	}
	lost := fwk.AsStatus(io.ErrUnexpectedEOF)
	for name, test := range map[string]struct {
		status      *fwk.Status
		reads       []read
		wantSuccess bool
	}{
		"the binding succeeded":        {nil, nil, true},
		"a plugin rejected the pod":    {fwk.NewStatus(fwk.Unschedulable), nil, false},
		"only the answer was lost":     {lost, []read{{uid: "a", node: "here"}}, true},
		"the request was lost":         {lost, []read{{uid: "a"}}, false},
		"the pod is on another node":   {lost, []read{{uid: "a", node: "there"}}, false},
		"the pod was recreated":        {lost, []read{{uid: "b", node: "here"}}, false},
		"the pod is gone":              {lost, []read{{err: apierrors.NewNotFound(v1.Resource("pods"), "web")}}, false},
		"the pod may not be read":      {lost, []read{{err: apierrors.NewForbidden(v1.Resource("pods"), "web", errors.New("no"))}}, false},
		"the API server comes back":    {lost, []read{{err: io.EOF}, {err: apierrors.NewServiceUnavailable("starting")}, {uid: "a", node: "here"}}, true},
		"the scheduler stops too soon": {lost, []read{{err: io.EOF}, {err: io.EOF}, {err: io.EOF}, {err: io.EOF}}, false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), 4*recheckInterval+time.Millisecond)
				defer cancel()
				client, reads := &fake.Clientset{}, test.reads
				client.AddReactor("get", "pods", func(clienttesting.Action) (bool, runtime.Object, error) {
					if len(reads) == 0 {
						t.Fatal("one read too many")
					}
					next := reads[0]
					reads = reads[1:]
					return true, st.MakePod().UID(next.uid).Node(next.node).Obj(), next.err
				})
				profile := recheckingProfile{bindingProfile{client: client, status: test.status}}
				got := profile.RunBindPlugins(ctx, nil, st.MakePod().Name("web").UID("a").Obj(), "here")
				if got.IsSuccess() != test.wantSuccess || len(reads) > 0 {
					t.Errorf("got %v with %d reads left, want success = %t", got, len(reads), test.wantSuccess)
				}
			})
		})
	}
}
