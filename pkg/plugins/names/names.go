// Package names holds the names under which a scheduler profile enables Bulkhead's plugins.
package names

// The plugins' names.
const (
	NodeGroup           = "NodeGroup"
	GroupTopologySpread = "GroupTopologySpread"
	GroupPodAffinity    = "GroupPodAffinity"
	AgentRoom           = "AgentRoom"
	AgentsFirst         = "AgentsFirst"
	NodeUsage           = "NodeUsage"
)
