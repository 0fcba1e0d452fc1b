package cluster

import (
	"context"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/bulkhead-scheduler/bulkhead/internal/usage"
)

// Recommendation is a VerticalPodAutoscaler's for one container.
type Recommendation struct {
	ContainerName string          `json:"containerName"`
	Target        v1.ResourceList `json:"target"`
}

var verticalPodAutoscalers = schema.GroupVersionResource{Group: "autoscaling.k8s.io", Version: "v1", Resource: "verticalpodautoscalers"}

// readUsage does without what the cluster does not serve, or the user may not list.
func (c *Client) readUsage(ctx context.Context, s *Snapshot) {
	if sample, err := usage.Fetch(ctx, c.metrics); err == nil && len(sample.Nodes) > 0 {
		s.Sample, s.Usage = sample, sample.Match(s.Pods, c.now())
	}
	list, err := c.dynamic.Resource(verticalPodAutoscalers).List(ctx, metav1.ListOptions{})
	if err != nil {
		return
	}
	s.Recommendations = map[Ref][]Recommendation{}
	for _, item := range list.Items {
		var vpa struct {
			Spec struct {
				TargetRef autoscalingv1.CrossVersionObjectReference `json:"targetRef"`
			} `json:"spec"`
			Status struct {
				Recommendation struct {
					Containers []Recommendation `json:"containerRecommendations"`
				} `json:"recommendation"`
			} `json:"status"`
		}
		if runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, &vpa) == nil {
			w := Ref{vpa.Spec.TargetRef.Kind, item.GetNamespace(), vpa.Spec.TargetRef.Name}
			s.Recommendations[w] = append(s.Recommendations[w], vpa.Status.Recommendation.Containers...)
		}
	}
}

// Pressure is 1 where the load reaches the usage of the node's group, and 0 if that has none.
func (s *Snapshot) Pressure(node *v1.Node, load usage.Amount) float64 {
	group := s.Policy.NodeGroup(node)
	if group == nil || group.Usage == nil {
		return 0
	}
	return load.Pressure(usage.AmountOf(node.Status.Allocatable), group.Usage)
}
