package nodegroup

import (
	"context"
	"fmt"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	schedutil "k8s.io/kubernetes/pkg/scheduler/util"

	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/internal/metrics"
)

// ReasonOverflowed is the reason of the Event on a pod that was bound outside its group.
const ReasonOverflowed = "Overflowed" // On a Pod: the pod was placed in an overflow group.

// boundKey marks a cycle in which Bind has recorded the spill.
const boundKey fwk.StateKey = "Bind" + Name

// spill returns the state of a cycle that puts its pod outside home, and otherwise nil.
func spill(state fwk.CycleState) *preFilterState {
	data, _ := state.Read(stateKey)
	if s, ok := data.(*preFilterState); ok && s.Into != nil && s.Into != s.Home {
		return s
	}
	return nil
}

// Bind binds only the pods that overflow. The API server copies a Binding's annotations to the pod, so the pod is
// never seen outside its group without the reason.
func (pl *NodeGroup) Bind(ctx context.Context, state fwk.CycleState, pod *v1.Pod, nodeName string) *fwk.Status {
	s := spill(state)
	if s == nil {
		return fwk.NewStatus(fwk.Skip)
	}
	state.Write(boundKey, s)
	return fwk.AsStatus(schedutil.BindPod(ctx, pl.handle.ClientSet(), &v1.Binding{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, Annotations: map[string]string{v1alpha1.OverflowAnnotation: s.Home.Name}},
		Target:     v1.ObjectReference{Kind: "Node", Name: nodeName},
	}))
}

// PostBind reports a spill, and annotates the pod if another plugin or an extender has bound it.
func (pl *NodeGroup) PostBind(ctx context.Context, state fwk.CycleState, pod *v1.Pod, nodeName string) {
	s, logger := spill(state), klog.FromContext(ctx)
	if s == nil {
		return
	}
	if _, err := state.Read(boundKey); err != nil {
		patch := fmt.Appendf(nil, `{"metadata": {"uid": %q, "annotations": {%q: %q}}}`, pod.UID, v1alpha1.OverflowAnnotation, s.Home.Name)
		if _, err := pl.handle.ClientSet().CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.MergePatchType, patch, metav1.PatchOptions{}, "status"); err != nil {
			logger.Error(err, "Could not record that the pod overflowed", "pod", klog.KObj(pod))
		}
	}
	metrics.Overflows.WithLabelValues(s.Home.Name, s.Into.Name).Inc()
	pl.handle.EventRecorder().WithLogger(logger).Eventf(pod, nil, v1.EventTypeNormal, ReasonOverflowed, "Binding",
		"Did not fit in group %q, and overflowed to node %s in group %q", s.Home.Name, nodeName, s.Into.Name)
}
