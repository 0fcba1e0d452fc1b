package explain

import (
	"strings"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
)

// stampingFault says why nothing stamps new pods, and what repairs that.
func stampingFault(stamping cluster.Stamping) (cause, repair string) {
	if stamping == cluster.WebhookDown {
		return "the API server does not reach Bulkhead's stamping webhook",
			"check that bulkhead-controller runs, and that the API server may reach its pods on controller.webhook.port"
	}
	return "the MutatingAdmissionPolicy " + cluster.StampPolicyName + " or its binding is missing, and no stamping webhook stands in",
		"install the chart again, with admission.enabled"
}

// admit returns what it takes for a namespace's new pods to be stamped, or "" if they are.
func admit(s *cluster.Snapshot, namespace string) string {
	var steps []string
	if !s.Stamping.Works() {
		_, repair := stampingFault(s.Stamping)
		steps = append(steps, repair)
	}
	if s.Admission(namespace) == "" {
		steps = append(steps, label(s, namespace))
	}
	return strings.Join(steps, ", then ")
}

// sinceUnstamped continues a sentence about a pod that has no stamp. It is empty while stamping works.
func sinceUnstamped(s *cluster.Snapshot) string {
	if s.Stamping.Works() {
		return ""
	}
	cause, _ := stampingFault(s.Stamping)
	return ", since " + cause
}

func noStamping(s *cluster.Snapshot) (problem, fix string) {
	_, repair := stampingFault(s.Stamping)
	return "new pods are neither stamped nor routed" + sinceUnstamped(s), repair
}
