package placement

import (
	"fmt"

	v1 "k8s.io/api/core/v1"
	corelisters "k8s.io/client-go/listers/core/v1"

	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// A classifier finds the group of a pod under the policy in force.
type classifier struct {
	source     Source
	namespaces corelisters.NamespaceLister
}

func (c classifier) classify(pod *v1.Pod) (*Placement, error) {
	p := &Placement{Rules: pod}
	// A pod that has a node is here only to be resized.
	if policy.IsAgent(pod) || pod.Spec.NodeName != "" {
		return p, nil
	}
	var err error
	if p.Policy, err = c.source(); err != nil || p.Policy == nil {
		return p, err
	}
	// Pods and namespaces arrive on separate watches. To guess at the labels could put the pod in the wrong group.
	namespace, err := c.namespaces.Get(pod.Namespace)
	if err != nil {
		return p, fmt.Errorf("waiting to see the pod's namespace: %w", err)
	}
	p.Namespace = namespace.Labels
	p.Home = p.Policy.PodGroup(pod, p.Namespace)
	return p, nil
}
