package explain

import (
	"fmt"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/bulkhead-scheduler/bulkhead/internal/advise/draft"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/taints"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

const policyHead = "apiVersion: %s\nkind: %s\nmetadata:\n  name: %s\nspec:"

const drainsText = `  drains:
    hold: 5m       # an eviction waits this long at most for the pod's successor, or for the pod's turn
    stopDelay: 5s  # a pod that is told to stop serves this much longer, while its Services take it out`

const drainsScope = "  # Safe drains in every namespace but kube-system, and those labelled " + v1alpha1.DrainsLabel + "=" + v1alpha1.DrainsOff + "."

const rebalanceText = `    rebalance:
      downtime: Partial     # a pod that cannot start first is evicted, but only while another replica is Ready
      # emptyDirs: Discard  # would also move the Deployments that have an emptyDir, and lose that data`

// DrainsPolicy returns the policy that only protects drains, as commented YAML. It suits any cluster.
func DrainsPolicy() string {
	return fmt.Sprintf(policyHead+"\n%s\n%s\n", v1alpha1.GroupVersion, v1alpha1.Kind, v1alpha1.PolicyName, drainsScope, drainsText)
}

// Features are the settings that a first policy turns on. It has the others as comments.
type Features struct{ Drains, Rebalance bool }

// Policy returns a draft that has an infra pool as commented YAML.
func Policy(d *draft.Draft, features Features) string {
	var out strings.Builder
	write := func(format string, args ...any) { fmt.Fprintf(&out, format+"\n", args...) }
	write("# A first policy for this cluster. Edit it, and then see what it takes: kubectl bulkhead plan --policy FILE")
	write(policyHead, v1alpha1.GroupVersion, v1alpha1.Kind, v1alpha1.PolicyName)
	write("  # Safe drains: held evictions, and a stop delay.\n%s", commentUnless(features.Drains, "  ", drainsText))
	if len(d.ExemptNodes) > 0 {
		write("  # These nodes are in no group, so no spread counts them.\n  exemptNodes:")
	}
	for _, rule := range d.ExemptNodes {
		write("  - %s", nodeRuleText(rule))
	}
	if len(d.Managed) > 0 || d.HasKarpenter || d.OnKarpenter {
		write("  # These pods are in no group.\n  exempt:")
	}
	if len(d.Managed) > 0 {
		write("  - namespaces: %s  # the platform places them", list(d.Managed))
	}
	if d.HasKarpenter {
		write("  - podSelector: {matchLabels: {app.kubernetes.io/name: karpenter}}  # it cannot wait for a node of its own making")
	}
	if d.OnKarpenter {
		write("  - {namespaces: [kube-system], podSelector: {matchLabels: {k8s-app: kube-dns}}}  # Karpenter needs DNS to start")
	}
	out.WriteString(agentsText(d.Agents))

	write("  groups:\n  - name: infra\n    # %s", poolText(d.Infra))
	if d.Infra.IsOfEKS() {
		write("    # EKS Auto Mode and older Karpenter releases add no node for a pod that mentions this label, as every stamp will.")
		write("    # If you use either, give the node group a label of your own, and use that.")
	}
	for i := range d.Reserved {
		write("    # Do not use the label %s here. %s.", &d.Reserved[i].Rule, reservedText)
	}
	write("    nodes:\n    - %s", nodeRuleText(d.Infra.Rule))
	if len(d.Namespaces) > 0 {
		write("    # The usual namespaces of infrastructure, as far as they exist, and those that select the pool. Add your own.\n    pods:\n    - namespaces: %s", list(d.Namespaces))
	} else {
		write("    # None of the usual namespaces of infrastructure exists. List your own.\n    pods:\n    - namespaces: [monitoring]")
	}
	if reserving := d.Infra.Taints(); len(reserving) > 0 {
		write("    # For the pool's taints. New pods of the group get these.\n    tolerations: [%s]", tolerationsText(reserving))
	} else {
		write("    # The pool has no taint, so pods of unlabelled namespaces can land there. Before you add one, uncomment this.")
		write("    # tolerations: [{key: dedicated, value: infra, effect: NoSchedule}]")
	}
	moves := commentUnless(features.Rebalance, "    ", rebalanceText)
	spread := "    spread: {nodes: Preferred, zones: Preferred}\n    # Move running pods that are outside the group or uneven, and keep a Ready pod while doing so.\n" + moves
	write("    # Backup movers, node scanners and the like may run on the node that they name.\n    pinnedPods: Anywhere\n%s", spread)
	write("  # The last group takes every other node and pod.\n  - name: app")
	if d.HasPinnedApps {
		write("    # Some of these pods select the control plane or name a node, and so may run there.\n    pinnedPods: Anywhere")
	}
	write("%s", spread)
	return out.String()
}

// commentUnless turns lines that all begin with the indent into a comment.
func commentUnless(isOn bool, indent, lines string) string {
	if isOn {
		return lines
	}
	return strings.ReplaceAll("\n"+lines, "\n"+indent, "\n"+indent+"# ")[1:]
}

// agentsText returns waitForAgents as a comment, or nothing for a cluster without agents.
func agentsText(agents []draft.Agent) string {
	if len(agents) == 0 {
		return ""
	}
	var text strings.Builder
	text.WriteString("  # To keep other pods off a new node until its agents are Ready, uncomment this. Keep only those that pods depend on.\n" +
		"  # waitForAgents:\n  #   timeout: 5m\n  #   agents:\n")
	for _, agent := range agents {
		selector := ""
		if agent.Key != "" {
			selector = fmt.Sprintf(", podSelector: {matchLabels: {%s: %s}}", agent.Key, scalar(agent.Value))
		}
		fmt.Fprintf(&text, "  #   - {namespaces: %s%s}\n", list([]string{agent.Namespace}), selector)
	}
	return text.String()
}

// scalar quotes a name that YAML would take for a number or a boolean.
func scalar(name string) string {
	if read := any(nil); yaml.Unmarshal([]byte(name), &read) != nil || read != name {
		return fmt.Sprintf("%q", name)
	}
	return name
}

func list(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = scalar(name)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

func nodeRuleText(rule policy.NodeRule) string {
	if len(rule.Values) == 0 {
		return fmt.Sprintf("{label: %s}", scalar(rule.Label))
	}
	return fmt.Sprintf("{label: %s, values: %s}", scalar(rule.Label), list(rule.Values))
}

func poolText(pool *draft.Pool) string {
	if len(pool.Nodes) == 0 {
		return "No node has this label yet. To size the pool: kubectl bulkhead plan --policy FILE --node-size cpu=4,memory=16Gi"
	}
	text := Count(len(pool.Nodes), "node") + ": " + Some(Names(pool.Nodes))
	if zones := cluster.Zones(pool.Nodes); len(zones) > 0 {
		text += ", in " + Count(len(zones), "zone")
	}
	return text
}

const reservedText = "Karpenter adds no node for a pod that mentions such a label, as every stamp would"

// DraftProblem returns why a draft gives no policy, or "". The choices are the pools to choose from, and what else to try.
func DraftProblem(d *draft.Draft) (problem string, choices []string) {
	switch {
	case d.Infra == nil:
		problem = "it is unclear which nodes are for infrastructure: name their label, or that of a pool still to come, with --infra LABEL[=VALUE]"
	case d.IsReserved:
		problem = fmt.Sprintf("the label %s is in Karpenter's domain. %s: give those nodes a label of your own too, such as pool=infra", d.Infra.Rule.Label, reservedText)
	case d.Strands != "":
		problem = fmt.Sprintf("with %s, no node would take the pods of the group %s: add such a node, or choose another pool", infraFlag(d.Infra), d.Strands)
	default:
		return "", nil
	}
	for i := range d.Candidates {
		choices = append(choices, candidate(&d.Candidates[i]))
	}
	for i := range d.Reserved {
		if pool := &d.Reserved[i]; !d.IsReserved {
			choices = append(choices, fmt.Sprintf("%s (%s): give these nodes a label such as pool=infra too, and use that. %s", &pool.Rule, poolText(pool), reservedText))
		}
	}
	if len(d.Unlabelled) > 0 {
		choices = append(choices, Some(Names(d.Unlabelled))+": tainted for infrastructure, but no label says so; add one, such as pool=infra")
	}
	return problem, choices
}

func infraFlag(pool *draft.Pool) string {
	return "--infra " + strings.TrimSuffix(pool.Rule.Label+"="+strings.Join(pool.Rule.Values, ","), "=")
}

func candidate(pool *draft.Pool) string {
	text := infraFlag(pool) + "  (" + poolText(pool)
	if reserving := pool.Taints(); len(reserving) > 0 {
		text += "; tainted " + taints.Names(reserving)
	}
	return text + ")"
}
