package embedded

import "time"

// deschedulerPolicy has the descheduler do all that it can for node affinity and spread, soft rules included.
const deschedulerPolicy = `
apiVersion: descheduler/v1alpha2
kind: DeschedulerPolicy
profiles:
- name: lab
  pluginConfig:
  - {name: DefaultEvictor, args: {nodeFit: true}}
  - name: RemovePodsViolatingNodeAffinity
    args: {nodeAffinityType: [requiredDuringSchedulingIgnoredDuringExecution, preferredDuringSchedulingIgnoredDuringExecution]}
  - name: RemovePodsViolatingTopologySpreadConstraint
    args: {constraints: [DoNotSchedule, ScheduleAnyway]}
  plugins:
    deschedule: {enabled: [RemovePodsViolatingNodeAffinity]}
    balance: {enabled: [RemovePodsViolatingTopologySpreadConstraint]}
`

// StartDescheduler has a round follow the last once that round's pods have had time to start.
func (s *scenarioCluster) StartDescheduler(binary string) error {
	return s.cluster.StartDescheduler(binary, 8*time.Second)
}

// StartDescheduler runs that program, which is not linked into the lab. With an interval of 0 it exits after one round.
func (c *Cluster) StartDescheduler(binary string, interval time.Duration) error {
	policy, err := c.writeFile("descheduler-*.yaml", []byte(deschedulerPolicy))
	if err != nil {
		return err
	}
	_, err = c.Run(Command{Name: "descheduler", Binary: binary, Args: []string{
		"--client-connection-kubeconfig=" + c.Kubeconfig, "--policy-config-file=" + policy, "--descheduling-interval=" + interval.String(), "--secure-port=0",
	}})
	return err
}
