package scenario

import (
	"fmt"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/bulkhead-scheduler/bulkhead/internal/userfile"
)

// UsageAnnotation on a pod says what it uses, such as "cpu=1800m,memory=1Gi". For what it leaves out, the pod uses its requests.
const UsageAnnotation = "lab.bulkhead.dev/usage"

// UsageOf reads it from a pod's annotations.
func UsageOf(annotations map[string]string) (v1.ResourceList, error) {
	text, ok := annotations[UsageAnnotation]
	if !ok {
		return nil, nil
	}
	used := v1.ResourceList{}
	for entry := range strings.SplitSeq(text, ",") {
		name, amount, _ := strings.Cut(entry, "=")
		resource := v1.ResourceName(strings.TrimSpace(name))
		quantity, err := userfile.ParseQuantity(strings.TrimSpace(amount))
		if err != nil || quantity.Sign() < 0 || resource != v1.ResourceCPU && resource != v1.ResourceMemory {
			return nil, fmt.Errorf("annotation %s: %.40q is not an amount of cpu or memory, as in cpu=1800m,memory=1Gi", UsageAnnotation, entry)
		}
		used[resource] = quantity
	}
	return used, nil
}
