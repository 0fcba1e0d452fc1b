package cluster

import (
	"time"

	"k8s.io/utils/ptr"
)

// LeaseName is the scheduler's lease, in whichever namespace it is installed.
const LeaseName = "bulkhead-scheduler"

// Scheduler is what the lease says of Bulkhead.
type Scheduler struct {
	// Running is true while a replica holds the lease and keeps renewing it.
	Running bool `json:"running"`
	// Lease is NAMESPACE/NAME, or empty if there is none.
	Lease   string    `json:"lease,omitempty"`
	Holder  string    `json:"holder,omitempty"`
	Renewed time.Time `json:"renewed,omitzero"`
}

// Scheduler reports on a lease that is held or else, since an uninstall leaves its lease behind, on the latest.
func (s *Snapshot) Scheduler() Scheduler {
	var latest Scheduler
	for _, lease := range s.Leases {
		found := Scheduler{Lease: lease.Namespace + "/" + lease.Name, Holder: ptr.Deref(lease.Spec.HolderIdentity, "")}
		if lease.Spec.RenewTime != nil {
			found.Renewed = lease.Spec.RenewTime.UTC()
		}
		duration := time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0)) * time.Second
		if found.Running = found.Holder != "" && found.Renewed.Add(duration).After(s.Now); found.Running {
			return found
		}
		if !found.Renewed.Before(latest.Renewed) {
			latest = found
		}
	}
	return latest
}
