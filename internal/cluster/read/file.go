package read

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/bulkhead-scheduler/bulkhead/internal/userfile"
)

// The limits on a snapshot file.
const (
	// MaxFileSize is that of the uncompressed text.
	MaxFileSize = 1 << 30
	// MaxFileObjects is over three times the 150,000 pods that Kubernetes supports.
	MaxFileObjects = 500_000
)

// errNotInFile is a File's answer for a kind that it knows nothing about.
var errNotInFile = errors.New("the file does not have that kind")

// File is a cluster's objects as Export or kubectl get has printed them.
type File struct {
	// header is nil unless Export wrote the file.
	header *header
	// objects are by kind, and then by NAMESPACE/NAME. That key sorts as the API server lists.
	objects map[string]map[string]runtime.Object
	count   int
	// latest is the latest time that an object records.
	latest time.Time
	// missing are the kinds that have been asked for, and that the file knows nothing about.
	missing []string
}

// OpenFile is parseFile for a path. The path - is standard input.
func OpenFile(path string, stdin io.Reader) (*File, error) {
	if path == "-" {
		return parseFile("standard input", stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // it is only read
	return parseFile(path, file)
}

// parseFile reads the objects of the kinds that the planner knows, and skips the others. The name appears in errors.
func parseFile(name string, r io.Reader) (*File, error) {
	f := &File{objects: map[string]map[string]runtime.Object{}}
	// A kind in the wrong case has to be noticed: to skip the object would change the answer.
	key := func(kind schema.GroupVersionKind) string { return strings.ToLower(kind.GroupKind().String()) }
	known := map[string]listing{}
	for _, l := range allListings() {
		known[key(l.groupVersionKind())] = l
	}
	err := userfile.Stream(name, r, MaxFileSize, func(d userfile.Document) error {
		l, isKnown := known[key(d.GroupVersionKind())]
		switch f.count++; {
		case f.count > MaxFileObjects:
			return fmt.Errorf("%s: more than the limit of %d objects", name, MaxFileObjects)
		case d.Kind == "" || d.APIVersion == "":
			return d.Errorf("apiVersion and kind are required")
		case !isKnown:
			return nil
		case d.Kind != l.kind:
			return d.Errorf("kind: write %s, not %q", l.kind, d.Kind)
		case d.GroupVersionKind() != l.groupVersionKind():
			return d.Errorf("apiVersion: this release reads a %s as %s, not %q", d.Kind, l.resource.GroupVersion(), d.APIVersion)
		}
		return f.add(d)
	})
	if err != nil {
		return nil, err
	}
	if f.header == nil && len(f.objects[nodes.kind]) == 0 {
		return nil, fmt.Errorf("%s: no object has kind: Node; save the cluster with kubectl bulkhead snapshot", name)
	}
	f.addImpliedNamespaces()
	return f, nil
}

func (f *File) add(d userfile.Document) error {
	object, err := decode(d)
	if err != nil {
		return err
	}
	metadata := object.(metav1.Object)
	key := objectKey(metadata.GetNamespace(), metadata.GetName())
	if earlier, ok := f.objects[d.Kind][key].(metav1.Object); ok && earlier.GetUID() != metadata.GetUID() {
		return d.Errorf("the file already has another %s named %s: give it one cluster at one time", d.Kind, metadata.GetName())
	}
	if f.objects[d.Kind] == nil {
		f.objects[d.Kind] = map[string]runtime.Object{}
	}
	f.objects[d.Kind][key] = object
	f.noteTimes(object)

	if text, ok := metadata.GetAnnotations()[HeaderAnnotation]; ok && d.Kind == namespaces.kind {
		delete(metadata.GetAnnotations(), HeaderAnnotation)
		f.header = &header{}
		if err := json.Unmarshal([]byte(text), f.header); err != nil {
			return d.Errorf("metadata.annotations[%s]: %w", HeaderAnnotation, err)
		}
	}
	return nil
}

func objectKey(namespace, name string) string {
	return namespace + "/" + name
}

// decode returns the object as the API server would: with its defaults and a UID.
func decode(d userfile.Document) (runtime.Object, error) {
	object, err := scheme.New(d.GroupVersionKind())
	if err == nil {
		err = d.DecodeKnown(object)
	} else {
		custom := &unstructured.Unstructured{}
		object, err = custom, d.DecodeKnown(&custom.Object)
	}
	if err != nil {
		return nil, err
	}
	object.GetObjectKind().SetGroupVersionKind(d.GroupVersionKind())
	scheme.Default(object)
	shrink(object)
	if problems := validate(object); len(problems) > 0 {
		return nil, d.Errorf("%w", problems[0])
	}
	// Tools that tidy kubectl's output remove UIDs.
	metadata := object.(metav1.Object)
	madeUp := func(kind, name string) types.UID {
		return types.UID(kind + "/" + objectKey(metadata.GetNamespace(), name))
	}
	metadata.SetUID(cmp.Or(metadata.GetUID(), madeUp(d.Kind, metadata.GetName())))
	owners := metadata.GetOwnerReferences()
	for i, owner := range owners {
		owners[i].UID = cmp.Or(owner.UID, madeUp(owner.Kind, owner.Name))
	}
	return object, nil
}

func (f *File) noteTimes(object runtime.Object) {
	times := []time.Time{f.latest, object.(metav1.Object).GetCreationTimestamp().Time}
	switch o := object.(type) {
	case *coordinationv1.Lease:
		if o.Spec.RenewTime != nil {
			times = append(times, o.Spec.RenewTime.Time)
		}
	case *v1.Node:
		for _, condition := range o.Status.Conditions {
			times = append(times, condition.LastHeartbeatTime.Time)
		}
	}
	f.latest = slices.MaxFunc(times, time.Time.Compare)
}

// addImpliedNamespaces adds the namespace of each pod that lacks one. It has no labels but its name.
func (f *File) addImpliedNamespaces() {
	if f.objects[namespaces.kind] == nil {
		f.objects[namespaces.kind] = map[string]runtime.Object{}
		f.missing = append(f.missing, namespaces.kind)
	}
	for _, pod := range f.objects[pods.kind] {
		if name := pod.(*v1.Pod).Namespace; f.objects[namespaces.kind][objectKey("", name)] == nil {
			f.objects[namespaces.kind][objectKey("", name)] = &v1.Namespace{
				TypeMeta:   metav1.TypeMeta{APIVersion: v1.SchemeGroupVersion.String(), Kind: namespaces.kind},
				ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name), Labels: map[string]string{v1.LabelMetadataName: name}},
			}
		}
	}
}

// Objects returns every object, kind by kind. Finished pods are left out.
func (f *File) Objects() []runtime.Object {
	var all []runtime.Object
	for _, l := range allListings() {
		f.each(l, func(object runtime.Object) { all = append(all, object) })
	}
	return all
}

func (f *File) list(_ context.Context, l listing, visit func(runtime.Object)) error {
	if !f.serves(l) {
		return errNotServed
	}
	if f.lacks(l) {
		if !slices.Contains(f.missing, l.kind) {
			f.missing = append(f.missing, l.kind)
		}
		return errNotInFile
	}
	f.each(l, visit)
	return nil
}

func (f *File) lacks(l listing) bool {
	switch {
	case f.header == nil:
		return f.objects[l.kind] == nil
	case l.purpose == forServices && !f.header.HasProbes:
		return true // every pod behind those Services would seem to lack its probe
	}
	return f.objects[l.kind] == nil && !slices.Contains(f.header.Read, l.kind)
}

func (f *File) each(l listing, visit func(runtime.Object)) {
	for _, key := range slices.Sorted(maps.Keys(f.objects[l.kind])) {
		object := f.objects[l.kind][key]
		namespace, name := object.(metav1.Object).GetNamespace(), object.(metav1.Object).GetName()
		pod, isPod := object.(*v1.Pod)
		if cmp.Or(l.namespace, namespace) == namespace && cmp.Or(l.name, name) == name && (!isPod || !podutil.IsPodTerminal(pod)) {
			visit(object)
		}
	}
}

func (f *File) get(_ context.Context, l listing, namespace, name string) (runtime.Object, error) { //nolint:unparam // as a Source must
	return f.objects[l.kind][objectKey(namespace, name)], nil
}

func (f *File) serves(l listing) bool {
	return f.header == nil || !slices.Contains(f.header.Unserved, l.kind) || f.objects[l.kind] != nil
}

func (f *File) now() time.Time {
	if f.header == nil {
		return f.latest
	}
	return f.header.Time
}
