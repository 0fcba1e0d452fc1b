package read

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/trim"
)

// HeaderAnnotation holds a snapshot file's header, as JSON. It is on the file's first Namespace, since a List has no annotations.
const HeaderAnnotation = "bulkhead.dev/snapshot"

// header says what the objects of a file cannot.
type header struct {
	// Time is the API server's, when the leases were read.
	Time time.Time `json:"time"`
	// Read are the kinds that were listed, whether they had objects or not. Unserved are those that the cluster lacks.
	Read     []string `json:"read"`
	Unserved []string `json:"unserved,omitempty"`
	// HasProbes says that a container shows whether it has a readiness probe and a preStop hook. Release 0.3 left both out.
	HasProbes bool `json:"hasProbes,omitempty"`
}

// Export returns the objects of a snapshot file: all that any command reads, with only the fields that it reads.
func Export(ctx context.Context, source Source) ([]runtime.Object, error) {
	var objects []runtime.Object
	h := header{HasProbes: true}
	var carrier metav1.Object
	for _, l := range allListings() {
		if l == namespaces {
			h.Time = source.now().UTC()
		}
		err := source.list(ctx, l, func(object runtime.Object) {
			object = trim.Redacted(l.kind, object, cluster.CustomOwners[l.kind].Fields...)
			object.GetObjectKind().SetGroupVersionKind(l.groupVersionKind())
			objects = append(objects, object)
			if l == namespaces && carrier == nil {
				carrier = object.(metav1.Object)
			}
		})
		isUsageDown := l.purpose == forUsage && ctx.Err() == nil && !errors.Is(err, errForbidden)
		switch {
		case err == nil:
			h.Read = append(h.Read, l.kind)
		case isUnserved(source, l, err):
			h.Unserved = append(h.Unserved, l.kind)
		case errors.Is(err, errNotInFile) && l.purpose != forPlacement, isUsageDown:
			// The header names the kind in neither list, so a reader of the file warns that the kind is missing.
		default:
			return nil, err
		}
	}
	h.Read = slices.Compact(h.Read)
	text, err := json.Marshal(h)
	if err == nil && carrier != nil {
		carrier.SetAnnotations(labels.Merge(carrier.GetAnnotations(), labels.Set{HeaderAnnotation: string(text)}))
	}
	return objects, err
}
