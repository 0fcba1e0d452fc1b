package stored

import (
	"encoding/json"
	"fmt"
	"reflect"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/read"
	"github.com/bulkhead-scheduler/bulkhead/internal/userfile"
)

const snapshotPath = "testdata/snapshot-8d8f61a.yaml"

func TestSnapshotOpens(t *testing.T) {
	file, err := read.OpenFile(snapshotPath, nil)
	must(t, err)
	s, err := read.Load(t.Context(), file, read.Options{Simulate: true, Usage: true})
	must(t, err)
	got := map[string]int{
		"namespaces": len(s.Namespaces), "nodes": len(s.Nodes), "pods": len(s.Pods), "DaemonSets": len(s.DaemonSets), "controllers": len(s.Controllers),
		"budgets": len(s.Budgets), "quotas": len(s.Quotas), "moves": len(s.Moves), "leases": len(s.Leases), "others": len(s.Others),
	}
	want := map[string]int{"namespaces": 7, "nodes": 3, "pods": 11, "DaemonSets": 1, "controllers": 7, "budgets": 1, "quotas": 1, "moves": 1, "leases": 3, "others": 5}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("objects (-want +got):\n%s", diff)
	}
	if want := time.Date(2026, 12, 31, 22, 4, 49, 0, time.UTC); !s.Now.Equal(want) {
		t.Errorf("the time is %v, want %v", s.Now, want)
	}
	if !s.Policy.Rebalances() || !s.Scheduler().Running || !s.Stamping.Works() || s.Usage == nil {
		t.Error("want a policy with rebalance, a running scheduler, stamping and usage")
	}
	if missing := s.Missing; len(missing) > 0 {
		t.Errorf("the file lacks %v", missing)
	}
}

func TestSnapshotObjectsKeepEveryField(t *testing.T) {
	documents, err := userfile.Read(snapshotPath, userfile.MiB)
	must(t, err)
	stored := map[string]map[string]any{}
	for _, document := range documents {
		object := &unstructured.Unstructured{}
		must(t, json.Unmarshal(document.JSON, &object.Object))
		unstructured.RemoveNestedField(object.Object, "metadata", "annotations", read.HeaderAnnotation)
		stored[document.Kind+" "+object.GetNamespace()+"/"+object.GetName()] = object.Object
	}
	file, err := read.OpenFile(snapshotPath, nil)
	must(t, err)
	for _, object := range file.Objects() {
		data, err := json.Marshal(object)
		must(t, err)
		var opened map[string]any
		must(t, json.Unmarshal(data, &opened))
		metadata := object.(metav1.Object)
		key := object.GetObjectKind().GroupVersionKind().Kind + " " + metadata.GetNamespace() + "/" + metadata.GetName()
		if stored[key] == nil {
			t.Errorf("%s is not in the file", key)
		}
		wantKept(t, key+" ", stored[key], opened)
	}
}

// wantKept lets the opened value have more fields, since reading fills in defaults.
func wantKept(t *testing.T, path string, stored, opened any) {
	t.Helper()
	switch stored := stored.(type) {
	case map[string]any:
		fields, _ := opened.(map[string]any)
		for name, value := range stored {
			wantKept(t, path+"."+name, value, fields[name])
		}
	case []any:
		items, _ := opened.([]any)
		if len(items) != len(stored) {
			t.Errorf("%s has %d items, want %d", path, len(items), len(stored))
			return
		}
		for i := range stored {
			wantKept(t, fmt.Sprintf("%s[%d]", path, i), stored[i], items[i])
		}
	default:
		isSet := stored != nil && !reflect.ValueOf(stored).IsZero()
		if isSet && stored != opened {
			t.Errorf("%s is %v, want %v", path, opened, stored)
		}
	}
}
