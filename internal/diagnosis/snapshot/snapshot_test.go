package snapshot

import (
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestScheduler(t *testing.T) {
	now := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	lease := func(namespace, holder string, age time.Duration) *coordinationv1.Lease {
		return &coordinationv1.Lease{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: LeaseName},
			Spec:       coordinationv1.LeaseSpec{HolderIdentity: &holder, LeaseDurationSeconds: new(int32(15)), RenewTime: &metav1.MicroTime{Time: now.Add(-age)}},
		}
	}
	for want, leases := range map[string][]*coordinationv1.Lease{
		"not running: no namespace has a lease named bulkhead-scheduler":                       nil,
		"running: me holds the lease b/bulkhead-scheduler":                                     {lease("a", "gone", time.Hour), lease("b", "me", 14*time.Second)},
		"not running: nobody holds the lease a/bulkhead-scheduler":                             {lease("a", "", 0), lease("b", "gone", time.Hour)},
		"not running: the lease a/bulkhead-scheduler was last renewed at 2026-01-01T11:59:44Z": {lease("a", "gone", 16*time.Second)},
	} {
		if got := (&Snapshot{Now: now, Leases: leases}).Scheduler().String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestCreatedWithNodeName(t *testing.T) {
	for fields, want := range map[string]bool{
		`{"f:spec":{"f:nodeName":{}}}`:                         true,
		`{"f:metadata":{"f:labels":{"f:nodeName":{}}}}`:        false,
		`{"f:spec":{"f:nodeSelector":{}},"f:status":{".":{}}}`: false,
	} {
		pod := &v1.Pod{ObjectMeta: metav1.ObjectMeta{ManagedFields: []metav1.ManagedFieldsEntry{{}, {FieldsV1: metav1.NewFieldsV1(fields)}}}}
		if got := createdWithNodeName(pod); got != want {
			t.Errorf("%s: got %t", fields, got)
		}
	}
}

func TestAnOwnersNameStaysOneWordOfACommand(t *testing.T) {
	const want = "`kubectl -n shop rollout restart 'statefulset/web; echo'`"
	if got := (Workload{KindStatefulSet, "shop", "web; echo"}).Recreate(); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
