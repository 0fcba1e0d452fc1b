package explain

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bulkhead-scheduler/bulkhead/internal/advise/audit"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
)

func strayNodes(s *cluster.Snapshot, f *audit.Finding, stray audit.StrayNodes) (problem, fix string) {
	problem = fmt.Sprintf("%s: tainted %s like the nodes of %s, but counted in %s, so the pods of neither group can run there",
		Some(f.Nodes), stray.Taint.ToString(), stray.Meant, f.Group)
	rule, values := stray.Meant.NodeRules[0], sets.New[string]()
	for _, name := range f.Nodes {
		values.Insert(s.Node(name).Labels[rule.Label])
	}
	if values.Has("") || len(rule.Values) == 0 {
		return problem, fmt.Sprintf("label them %s=%s, or list them under spec.exemptNodes", rule.Label, cluster.ValuesOrAny(rule.Values)[0])
	}
	pools := strings.Join(sets.List(values), ", ")
	return fmt.Sprintf("the pool %s=%s, which is %s", rule.Label, pools, problem), fmt.Sprintf("add %s to %s.values", pools, rule.Path)
}

func oneDomain(f *audit.Finding, one audit.OneDomain) (problem, fix string) {
	return fmt.Sprintf("its own spread over %s has no effect in %s, where every node has the value %s", one.Key, f.Group, one.Value),
		fmt.Sprintf("give %s nodes with another value of %s, or list the pods under spec.exempt", f.Group, one.Key)
}

func mixedPlatforms(mixed audit.MixedPlatforms) (problem, fix string) {
	problem = fmt.Sprintf("its pods can meet nodes whose %s is %s, and an image may run on only one of those", mixed.Key, strings.Join(mixed.Values, " or "))
	if mixed.Exposed > 0 {
		problem += fmt.Sprintf("; that label is not selected by %s", Count(mixed.Exposed, "workload"))
	}
	return problem, fmt.Sprintf("use images for each platform, select %s in the templates, or give each platform its own group", mixed.Key)
}

func overflowAsRoom(f *audit.Finding) (problem, fix string) {
	return "Cluster Autoscaler counts the nodes that it may overflow to as room for its pods, and so can shrink the group itself",
		fmt.Sprintf("set a minimum size on the node pools of %s, or remove its overflow", f.Group)
}

func ownSkew(s *cluster.Snapshot, skew audit.OwnSkew) (problem, fix string) {
	full, emptiest := skew.Key+"="+skew.Full.Value, skew.Key+"="+skew.Emptiest.Value
	return fmt.Sprintf("its own spread over %s has maxSkew %d, and selects %s with %s and %d with %s", skew.Key, skew.MaxSkew, Count(skew.Full.Pods, "pod"), full, skew.Emptiest.Pods, emptiest),
		fmt.Sprintf("once a node with %s has room, `%s`%s", emptiest, remove(s, skew.Surplus), lossWarning(skew.Surplus))
}
