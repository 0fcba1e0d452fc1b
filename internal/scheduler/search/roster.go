package search

import (
	"maps"
	"slices"
	"sync/atomic"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/backend/cache"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/placement"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// roster is a snapshot's nodes by group. A label that is a moment out of date only puts its node later in a search.
type roster struct {
	policy *policy.Policy
	// all is the snapshot's list, which it makes anew whenever a node comes or goes.
	all     []fwk.NodeInfo
	version uint64
	groups  map[*policy.Group]*members
	// everyone is for the pods that are in no group.
	everyone members

	// refusals are those of the last kinds of pod that fitted nowhere. lasting are the filters whose refusals are kept there.
	refusals []*refusals
	lasting  sets.Set[string]
}

type members struct {
	nodes []member
	// next is where the next search begins, so that every node has its turn.
	next int
}

type member struct {
	node fwk.NodeInfo
	name string
	// index is the node's in the roster's list, and zone numbers the zones of the roster.
	index, zone int
}

func (s *searcher) roster(profile framework.Framework, p *policy.Policy, all []fwk.NodeInfo) *roster {
	old := s.byProfile[profile.ProfileName()]
	if old != nil && old.policy == p && old.version == s.cache.version && &old.all[0] == &all[0] {
		return old
	}
	r := &roster{policy: p, all: all, version: s.cache.version, groups: map[*policy.Group]*members{}, lasting: leadingLocalFilters(profile)}
	zones := map[string]int{}
	for i, node := range all {
		group, zone := p.NodeGroup(node.Node()), node.Node().Labels[v1.LabelTopologyZone]
		if _, ok := zones[zone]; !ok {
			zones[zone] = len(zones)
		}
		if r.groups[group] == nil {
			r.groups[group] = &members{}
			if old != nil && old.groups[group] != nil {
				r.groups[group].next = old.groups[group].next
			}
		}
		m := member{node, node.Node().Name, i, zones[zone]}
		r.groups[group].nodes, r.everyone.nodes = append(r.groups[group].nodes, m), append(r.everyone.nodes, m)
	}
	if old != nil {
		r.everyone.next = old.everyone.next
	}
	s.byProfile[profile.ProfileName()] = r
	return r
}

// split returns the nodes that the pod may use, and the others.
func (r *roster) split(p *placement.Placement) (open, closed []*members) {
	if p.Home == nil {
		return []*members{&r.everyone}, nil
	}
	for group, members := range r.groups {
		if slices.Contains(p.Open, group) && (p.Into == nil || p.Into == group) {
			open = append(open, members)
		} else {
			closed = append(closed, members)
		}
	}
	return open, closed
}

// watchedCache tells when a snapshot has nodes whose labels have changed. An informer's handler could hear of that before the cache.
type watchedCache struct {
	cache.Cache
	relabelled atomic.Uint64
	// version counts the changes that the snapshot is sure to have.
	version uint64
}

func (c *watchedCache) UpdateNode(logger klog.Logger, before, after *v1.Node) {
	c.Cache.UpdateNode(logger, before, after)
	if !maps.Equal(before.Labels, after.Labels) {
		c.relabelled.Add(1)
	}
}

func (c *watchedCache) UpdateSnapshot(logger klog.Logger, snapshot *cache.Snapshot) error {
	c.version = c.relabelled.Load()
	return c.Cache.UpdateSnapshot(logger, snapshot)
}
