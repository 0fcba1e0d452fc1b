package embedded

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

// StartDescheduler runs that program, which is not linked into the lab. A round follows the last once its pods have had time to start.
func (s *scenarioCluster) StartDescheduler(binary string) error {
	policy, err := s.cluster.writeFile("descheduler-*.yaml", []byte(deschedulerPolicy))
	if err != nil {
		return err
	}
	_, err = s.cluster.Run(Command{Name: "descheduler", Binary: binary, Args: []string{
		"--client-connection-kubeconfig=" + s.cluster.Kubeconfig, "--policy-config-file=" + policy, "--descheduling-interval=8s", "--secure-port=0",
	}})
	return err
}
