package observe

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/scenario"
)

// Verdict is the outcome of one check. Wanted and Seen are worded alike, to be read one above the other.
type Verdict struct {
	Subject string `json:"subject"`
	Passed  bool   `json:"passed"`
	Wanted  string `json:"wanted"`
	Seen    string `json:"seen"`

	// members identifies the selected objects and their places.
	members string
}

// Passed reports whether all the checks passed.
func Passed(verdicts []Verdict) bool {
	return !slices.ContainsFunc(verdicts, func(v Verdict) bool { return !v.Passed })
}

// Evaluate returns a verdict for each check: pods first, then nodes.
func (s *Snapshot) Evaluate(expect *scenario.Expect) []Verdict {
	var verdicts []Verdict
	for i := range expect.Pods {
		verdicts = append(verdicts, s.evaluatePods(&expect.Pods[i]))
	}
	for _, check := range expect.Nodes {
		verdicts = append(verdicts, s.evaluateNodes(check))
	}
	return verdicts
}

// EvaluateHeld is Evaluate for a state that must hold: the same pods must also be on the same nodes as before.
// Counts alone would miss a node or pod that is replaced between two looks.
func (s *Snapshot) EvaluateHeld(expect *scenario.Expect, before []Verdict) []Verdict {
	verdicts := s.Evaluate(expect)
	for i := range verdicts {
		if verdicts[i].Passed && verdicts[i].members != before[i].members {
			verdicts[i].Passed = false
			verdicts[i].Seen += ", but not the same ones in the same places"
		}
	}
	return verdicts
}

// clauses builds a Verdict.
type clauses struct {
	wanted, seen []string
	failed       bool
}

func (c *clauses) add(ok bool, wanted, seen string) {
	if wanted != "" {
		c.wanted = append(c.wanted, wanted)
	}
	if seen != "" {
		c.seen = append(c.seen, seen)
	}
	c.failed = c.failed || !ok
}

func (s *Snapshot) evaluatePods(check *scenario.PodCheck) Verdict {
	pods := s.Select(check.Pods)
	byState := map[State][]Pod{}
	var members strings.Builder
	for _, pod := range pods {
		byState[pod.State] = append(byState[pod.State], pod)
		fmt.Fprintln(&members, pod.UID, pod.Node)
	}

	var c clauses
	c.counts(check, byState)
	s.placement(&c, check, byState[Running])
	if check.Message != "" {
		c.message(check.Message, byState[Pending])
	}
	if len(pods) == 0 {
		c.failed, c.seen = true, []string{"no pod matches"}
	}
	return Verdict{
		Subject: Describe(check.Pods), Passed: !c.failed, members: members.String(),
		Wanted: strings.Join(c.wanted, ", "), Seen: strings.Join(c.seen, ", "),
	}
}

// Describe words a selection of pods.
func Describe(pods scenario.Pods) string {
	subject := strings.TrimSpace("pods " + string(pods.Selector))
	if pods.Namespace != "" {
		subject += " in " + pods.Namespace
	}
	return subject
}

func (c *clauses) counts(check *scenario.PodCheck, byState map[State][]Pod) {
	wanted := map[State]*int{Running: check.Running, Pending: check.Pending, Succeeded: check.Succeeded}
	for _, state := range []State{Running, Pending, Succeeded, Failed, Starting, Waiting} {
		seen := len(byState[state])
		switch want := wanted[state]; {
		case want != nil:
			c.add(seen == *want, fmt.Sprintf("%d %s", *want, state), fmt.Sprintf("%d %s", seen, state))
		case seen > 0 && state == Waiting:
			c.add(false, "", fmt.Sprintf("%d waiting for a scheduler", seen))
		case seen > 0:
			// A pod on its way could still change every other answer.
			c.add(state != Starting, "", fmt.Sprintf("%d %s", seen, state))
		}
	}
}

func (c *clauses) message(text string, pending []Pod) {
	wanted := "told " + quote(text)
	if i := slices.IndexFunc(pending, func(pod Pod) bool { return !strings.Contains(pod.Message, text) }); i >= 0 {
		c.add(false, wanted, "told "+quote(pending[i].Message))
	} else if len(pending) > 0 {
		c.add(true, wanted, wanted)
	} else {
		c.add(false, wanted, "")
	}
}

// quote leaves the double quotes in scheduler messages readable.
func quote(text string) string {
	return "'" + text + "'"
}

func (s *Snapshot) placement(c *clauses, check *scenario.PodCheck, running []Pod) {
	nodes, onNodes := s.nodesByName(), check.OnNodes.Parsed()
	perNode, perGroup, perZone := map[string]int{}, map[string]int{}, map[string]int{}
	matching := 0
	for _, pod := range running {
		node := nodes[pod.Node]
		if node == nil {
			continue
		}
		perNode[node.Name]++
		perGroup[cmp.Or(node.Group, "no group")]++
		perZone[cmp.Or(node.Zone, "no zone")]++
		if onNodes.Matches(node.Labels) {
			matching++
		}
	}
	// With no pod running, a rule about all of them would be true of nothing.
	some := len(running) > 0

	if check.Group != "" {
		c.add(some && perGroup[check.Group] == len(running), "all in group "+check.Group, tally(perGroup))
	}
	if check.PerGroup != nil {
		c.add(tally(check.PerGroup) == tally(perGroup), tally(check.PerGroup), tally(perGroup))
	}
	if check.OnNodes != "" {
		c.add(some && matching == len(running), "all on nodes "+string(check.OnNodes), fmt.Sprintf("%d on nodes %s", matching, check.OnNodes))
	}
	if check.PerZone != nil {
		c.add(tally(check.PerZone) == tally(perZone), tally(check.PerZone), tally(perZone))
	}
	for _, key := range slices.Sorted(maps.Keys(check.PerLabel)) {
		wanted, seen := tally(check.PerLabel[key]), tally(perValue(key, running, nodes))
		c.add(wanted == seen, wanted, seen)
	}
	if check.MaxPerNode != nil {
		most := slices.Max(append(slices.Collect(maps.Values(perNode)), 0))
		c.add(some && most <= *check.MaxPerNode, fmt.Sprintf("at most %d per node", *check.MaxPerNode), fmt.Sprintf("at most %d per node", most))
	}
	if check.MaxZoneSkew != nil {
		wanted := fmt.Sprintf("zone skew at most %d", *check.MaxZoneSkew)
		if counts := s.zoneCounts(perGroup, perZone); len(counts) == 0 || perZone["no zone"] > 0 {
			c.add(false, wanted, tally(perZone))
		} else {
			skew := slices.Max(counts) - slices.Min(counts)
			c.add(skew <= *check.MaxZoneSkew, wanted, fmt.Sprintf("zone skew %d", skew))
		}
	}
}

// perValue counts pods by the value that their nodes have for a label.
func perValue(key string, pods []Pod, nodes map[string]*Node) map[string]int {
	counts := map[string]int{}
	for _, pod := range pods {
		if node := nodes[pod.Node]; node != nil {
			counts[cmp.Or(node.Labels[key], "no "+key)]++
		}
	}
	return counts
}

// zoneCounts returns a count, also of 0, for each zone of the groups in which the pods run.
func (s *Snapshot) zoneCounts(perGroup, perZone map[string]int) []int {
	zones := map[string]int{}
	for _, node := range s.Nodes {
		if node.Zone != "" && perGroup[cmp.Or(node.Group, "no group")] > 0 {
			zones[node.Zone] = perZone[node.Zone]
		}
	}
	return slices.Collect(maps.Values(zones))
}

// tally is the same text for the same counts, whether zeros are listed or not.
func tally(counts map[string]int) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		if counts[name] > 0 {
			parts = append(parts, fmt.Sprintf("%d in %s", counts[name], name))
		}
	}
	return cmp.Or(strings.Join(parts, " + "), "none placed")
}

func (s *Snapshot) evaluateNodes(check scenario.NodeCheck) Verdict {
	selector := check.Selector.Parsed()
	var names []string
	for _, node := range s.Nodes {
		if selector.Matches(node.Labels) && (check.Group == "" || check.Group == node.Group) {
			names = append(names, node.Name)
		}
	}
	subject := strings.TrimSpace("nodes " + string(check.Selector))
	if check.Group != "" {
		subject += " in group " + check.Group
	}
	return Verdict{
		Subject: subject, Passed: len(names) == *check.Count, members: strings.Join(names, " "),
		Wanted: strconv.Itoa(*check.Count), Seen: strconv.Itoa(len(names)),
	}
}
