// Package explain has the words for what the other packages find: for the terminal, for JSON, and for Events and conditions.
// It decides nothing.
package explain

import (
	"fmt"
	"strconv"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

const named = 3

// Count is "1 node" or "2 nodes".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Some names the first few, and counts the rest.
func Some(names []string) string {
	if len(names) <= named+1 {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:named], ", "), len(names)-named)
}

// Names returns the names of API objects.
func Names[T interface{ GetName() string }](objects []T) []string {
	var names []string
	for _, object := range objects {
		names = append(names, object.GetName())
	}
	return names
}

func podName(pod *v1.Pod) string {
	return pod.Namespace + "/" + pod.Name
}

func podNames(pods []*v1.Pod) []string {
	var names []string
	for _, pod := range pods {
		names = append(names, podName(pod))
	}
	return names
}

func groupName(group *policy.Group) string {
	if group == nil {
		return ""
	}
	return group.Name
}

// Amount takes the scheduler's units: millicores, bytes, or a count.
func Amount(name v1.ResourceName, amount int64) string {
	const mi, gi = 1 << 20, 1 << 30
	switch {
	case name == v1.ResourceCPU && amount%1000 == 0:
		return strconv.FormatInt(amount/1000, 10)
	case name == v1.ResourceCPU:
		return fmt.Sprintf("%dm", amount)
	case name != v1.ResourceMemory && name != v1.ResourceEphemeralStorage && !strings.HasPrefix(string(name), v1.ResourceHugePagesPrefix):
		return strconv.FormatInt(amount, 10)
	case amount < mi || amount%gi == 0:
		return resource.NewQuantity(amount, resource.BinarySI).String()
	case amount < 16*gi:
		return fmt.Sprintf("%dMi", amount/mi)
	default:
		return fmt.Sprintf("%.1fGi", float64(amount)/gi)
	}
}
