package report

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/observe"
)

const (
	// A group shows at most maxRows nodes. If it has more, those without pods give way first.
	maxRows  = 12
	barWidth = 10
)

// draw returns nodes by group and zone with their pods, and then the pods that have no node.
func (p *Printer) draw(s *observe.Snapshot) string {
	podsOn := map[string][]observe.Pod{}
	for _, pod := range s.Pods {
		podsOn[pod.Node] = append(podsOn[pod.Node], pod)
	}
	groups := s.Groups
	ungrouped := "exempt"
	if len(groups) == 0 {
		ungrouped = "nodes"
	}
	if len(groups) == 0 || slices.ContainsFunc(s.Nodes, func(node observe.Node) bool { return node.Group == "" }) {
		groups = append(slices.Clip(groups), "")
	}
	var rows [][]span
	for i, group := range groups {
		nodes := slices.DeleteFunc(slices.Clone(s.Nodes), func(node observe.Node) bool { return node.Group != group })
		rows = append(rows, groupRows(span{groupStyles[i%len(groupStyles)], cmp.Or(group, ungrouped)}, nodes, podsOn)...)
	}

	var picture strings.Builder
	for _, row := range align(rows) {
		picture.WriteString(p.render(append([]span{{plain, indent}}, row...)...))
	}
	for _, row := range unplacedRows(podsOn[""]) {
		picture.WriteString(p.render(append([]span{{plain, indent}}, row...)...))
	}
	return picture.String()
}

func groupRows(title span, nodes []observe.Node, podsOn map[string][]observe.Pod) [][]span {
	if len(nodes) == 0 {
		return [][]span{{title, {faint, "no nodes"}}}
	}
	shown := nodes
	if len(nodes) > maxRows {
		shown = slices.DeleteFunc(slices.Clone(nodes), func(node observe.Node) bool { return len(podsOn[node.Name]) == 0 })
		shown = shown[:min(len(shown), maxRows)]
	}
	var rows [][]span
	hiddenPods := 0
	for _, node := range nodes {
		hiddenPods += len(podsOn[node.Name])
	}
	for _, node := range shown {
		hiddenPods -= len(podsOn[node.Name])
		contents := cmp.Or(workloads(podsOn[node.Name]), "-")
		if len(node.Taints) > 0 {
			contents += "  [" + strings.Join(node.Taints, " ") + "]"
		}
		rows = append(rows, []span{title, {faint, node.Zone}, {plain, node.Name}, {title.style, bar(node)}, {faint, cpu(node)}, {plain, contents}})
		title.text = ""
	}
	if hidden := len(nodes) - len(shown); hidden > 0 {
		rows = append(rows, []span{title, {faint, fmt.Sprintf("%d nodes not drawn, with %d pods", hidden, hiddenPods)}})
	}
	return rows
}

func bar(node observe.Node) string {
	filled := 0
	if node.MilliCPU > 0 {
		filled = int(min(barWidth, math.Ceil(barWidth*float64(node.RequestedMilliCPU)/float64(node.MilliCPU))))
	}
	return strings.Repeat("█", filled) + strings.Repeat("░", barWidth-filled)
}

func cpu(node observe.Node) string {
	return fmt.Sprintf("%g/%g CPU", float64(node.RequestedMilliCPU)/1000, float64(node.MilliCPU)/1000)
}

func workloads(pods []observe.Pod) string {
	return strings.Join(counted(pods, func(pod observe.Pod) string {
		if pod.State == observe.Running {
			return pod.Workload
		}
		return fmt.Sprintf("%s (%s)", pod.Workload, pod.State)
	}), ", ")
}

// counted returns each distinct label once, in order of appearance, with a count if it is not 1.
func counted(pods []observe.Pod, label func(observe.Pod) string) []string {
	var labels []string
	counts := map[string]int{}
	for _, pod := range pods {
		if counts[label(pod)]++; counts[label(pod)] == 1 {
			labels = append(labels, label(pod))
		}
	}
	for i, label := range labels {
		if counts[label] > 1 {
			labels[i] = fmt.Sprintf("%s ×%d", label, counts[label])
		}
	}
	return labels
}

// unplacedRows lists the pods under each distinct reason.
func unplacedRows(pods []observe.Pod) [][]span {
	var reasons []string
	byReason := map[string][]observe.Pod{}
	for _, pod := range pods {
		if pod.State != observe.Pending && pod.State != observe.Waiting {
			continue
		}
		reason := cmp.Or(withoutPreemption(pod.Message), "waiting for a scheduler")
		if byReason[reason] = append(byReason[reason], pod); len(byReason[reason]) == 1 {
			reasons = append(reasons, reason)
		}
	}
	var rows [][]span
	for _, reason := range reasons[:min(len(reasons), maxRows)] {
		names := counted(byReason[reason], func(pod observe.Pod) string { return pod.Namespace + "/" + pod.Workload })
		rows = append(rows, []span{{yellow, "Pending  "}, {plain, strings.Join(names, ", ")}}, []span{{faint, "         " + reason}})
	}
	if len(reasons) > maxRows {
		rows = append(rows, []span{{yellow, "Pending  "}, {plain, fmt.Sprintf("pods with %d more reasons", len(reasons)-maxRows)}})
	}
	return rows
}

// Upstream ends most messages by saying, at length, that neither dropping claims nor preemption would help.
var postFilterNoise = regexp.MustCompile(`no new claims to deallocate(, )?|preemption: 0/\d+ nodes are available: [^.]*\. ?`)

func withoutPreemption(message string) string {
	return strings.TrimRight(postFilterNoise.ReplaceAllString(message, ""), ", ")
}
