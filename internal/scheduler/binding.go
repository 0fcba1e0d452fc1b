package scheduler

import (
	"context"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	kubescheduler "k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

// recheckInterval also comes before the first read of the pod, since the API server may still be at work on the binding.
const recheckInterval = time.Second

// recheckFailedBindings keeps a pod's room on its node until the API server has said that the pod is not bound there.
// A binding can succeed and its answer be lost. Upstream then frees the room, and gives it to another pod.
func recheckFailedBindings(scheduler *kubescheduler.Scheduler) {
	for name, profile := range scheduler.Profiles {
		scheduler.Profiles[name] = recheckingProfile{profile}
	}
}

type recheckingProfile struct{ framework.Framework }

func (p recheckingProfile) RunBindPlugins(ctx context.Context, state fwk.CycleState, pod *v1.Pod, node string) *fwk.Status {
	status := p.Framework.RunBindPlugins(ctx, state, pod, node)
	if status.Code() == fwk.Error && isBound(ctx, p.ClientSet(), pod, node) {
		klog.FromContext(ctx).Info("The pod is bound, though its binding reported an error", "pod", klog.KObj(pod), "node", node, "err", status.AsError())
		return nil
	}
	return status
}

// isBound reads the pod until the API server answers, or the context ends.
func isBound(ctx context.Context, client kubernetes.Interface, pod *v1.Pod, node string) bool {
	bound := false
	_ = wait.PollUntilContextCancel(ctx, recheckInterval, false, func(ctx context.Context) (bool, error) {
		stored, err := client.CoreV1().Pods(pod.Namespace).Get(ctx, pod.Name, metav1.GetOptions{})
		bound = err == nil && stored.UID == pod.UID && stored.Spec.NodeName == node
		return err == nil || apierrors.IsNotFound(err) || apierrors.IsForbidden(err), nil
	})
	return bound
}
