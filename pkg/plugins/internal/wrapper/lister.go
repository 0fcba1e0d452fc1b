package wrapper

import (
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins/podindex"
)

type narrowedHandle struct {
	fwk.Handle
	lister *lister
}

func (h *narrowedHandle) SnapshotSharedLister() fwk.SharedLister {
	return h.lister
}

// lister shows the selection, or without one the whole snapshot.
type lister struct {
	fwk.SharedLister
	selection *podindex.Selection
}

func (l *lister) NodeInfos() fwk.NodeInfoLister {
	if l.selection == nil {
		return l.SharedLister.NodeInfos()
	}
	return selected{l.SharedLister.NodeInfos(), l.selection.Nodes()}
}

type selected struct {
	fwk.NodeInfoLister
	nodes []fwk.NodeInfo
}

func (s selected) List() ([]fwk.NodeInfo, error) {
	return s.nodes, nil
}

func (s selected) HavePodsWithAffinityList() ([]fwk.NodeInfo, error) {
	return s.nodes, nil
}

func (s selected) HavePodsWithRequiredAntiAffinityList() ([]fwk.NodeInfo, error) {
	return s.nodes, nil
}

func (s selected) HavePodsWithRequiredNonHostScopedAntiAffinityList() ([]fwk.NodeInfo, error) {
	return s.nodes, nil
}
