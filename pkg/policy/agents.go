package policy

import (
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

const defaultAgentTimeout = 5 * time.Minute

// AwaitedAgents returns the rules of waitForAgents.
func (p *Policy) AwaitedAgents() []PodRule {
	if p == nil {
		return nil
	}
	return p.awaitedAgents
}

// AgentTimeout is the age from which a node no longer waits for its agents. It is 0 without waitForAgents.
func (p *Policy) AgentTimeout() time.Duration {
	if p == nil {
		return 0
	}
	return p.agentTimeout
}

func (c *compiler) waitForAgents(p *Policy, in *v1alpha1.WaitForAgents, path *field.Path) {
	if in == nil {
		return
	}
	p.awaitedAgents, p.agentTimeout = c.podRules(in.Agents, path.Child("agents")), defaultAgentTimeout
	if in.Timeout != nil {
		p.agentTimeout = in.Timeout.Duration
	}
}
