package runner

import (
	"context"
	"fmt"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/scenario"
)

const maxEvents = 10

// events returns the latest events that bear on the failed checks: what schedulers said about the
// selected pods, any warning about them, and why a controller could not create one.
func (r *Run) events(ctx context.Context, expect *scenario.Expect, result *StepResult) ([]string, error) {
	pods, namespaces := sets.New[types.UID](), sets.New[string]()
	for i, check := range expect.Pods {
		if result.Checks[i].Passed {
			continue
		}
		namespaces.Insert(check.Namespace)
		for _, pod := range result.Cluster.Select(check.Pods) {
			pods.Insert(pod.UID)
		}
	}
	list, err := r.client.CoreV1().Events(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("list events: %w", err)
	}
	events := slices.DeleteFunc(list.Items, func(event v1.Event) bool {
		if event.Reason == "FailedCreate" {
			return !namespaces.HasAny(event.Namespace, metav1.NamespaceAll)
		}
		return !pods.Has(event.InvolvedObject.UID) || event.Source.Component == "kubelet" && event.Type == v1.EventTypeNormal
	})
	slices.SortStableFunc(events, func(a, b v1.Event) int { return when(&a).Compare(when(&b)) })

	var lines []string
	for _, event := range events[max(0, len(events)-maxEvents):] {
		lines = append(lines, fmt.Sprintf("%s/%s %s: %s", event.Namespace, event.InvolvedObject.Name, event.Reason, event.Message))
	}
	return lines, nil
}

// when covers both the events API, which schedulers use, and the core API, which controllers use.
func when(event *v1.Event) time.Time {
	if event.EventTime.IsZero() {
		return event.LastTimestamp.Time
	}
	return event.EventTime.Time
}
