// Package read makes snapshots and views of a cluster, from lists, informers or a file. It never writes to a cluster.
package read

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// Source is where objects come from: a Client or a File. One piece of code reads both, so both give the same answers.
type Source interface {
	// list calls visit with each object of a listing, in the API server's order. The objects are trimmed, and finished pods are left out.
	list(ctx context.Context, l listing, visit func(runtime.Object)) error
	// get returns one object, which may be a finished pod. It returns nil if there is no such object.
	get(ctx context.Context, l listing, namespace, name string) (runtime.Object, error)
	serves(l listing) bool
	now() time.Time
}

// The errors of a Client that isUnserved looks for.
var (
	errNotServed = errors.New("the cluster does not serve that kind")
	errForbidden = errors.New("no permission")
)

// Options say what to read beyond the policy, the lease, namespaces, nodes and pods.
type Options struct {
	// Simulate reads all that the scheduler's plugins look at. So does a policy that asks for moves or held evictions.
	Simulate bool
	// Usage reads real use, if the cluster serves it.
	Usage bool
	// Services reads those too.
	Services bool
	// MayLackPolicy takes a cluster without Bulkhead's CRD for one that has no policy.
	MayLackPolicy bool
	// Uninstalled reads nothing of Bulkhead, and so gives a snapshot without a policy.
	Uninstalled bool
	// Preview stands in for the cluster's policy. Nothing of Bulkhead need be installed then.
	Preview *policy.Policy
}

// Load reads a snapshot.
func Load(ctx context.Context, source Source, options Options) (*cluster.Snapshot, error) {
	s := &cluster.Snapshot{View: &cluster.View{Policy: options.Preview, Preview: options.Preview != nil}}
	var err error
	read := func(purposes ...purpose) {
		for _, l := range allListings() {
			if err == nil && slices.Contains(purposes, l.purpose) {
				err = readListing(ctx, source, l, s.Add)
			}
		}
	}
	if s.Preview {
		read(forOwnLeases) // they show whether Bulkhead is installed
	} else if !options.Uninstalled {
		err = readPolicy(ctx, source, s, options.MayLackPolicy)
		read(forOwnLeases, forStockLease)
	}
	s.Now = source.now()
	read(forPlacement)
	if options.Simulate || s.Policy.Rebalances() || s.Policy.HoldsEvictions() {
		read(forSimulation, forOwners)
		if slices.ContainsFunc(s.Pods, cluster.HasClaims) {
			read(forClaims)
		}
		if err == nil {
			err = readStamping(ctx, source, s)
		}
	}
	if options.Services {
		read(forServices)
	}
	if err == nil && options.Usage {
		err = readUsage(ctx, source, s)
	}
	if err != nil {
		return nil, err
	}
	if file, isFile := source.(*File); isFile {
		s.Missing = slices.Clone(file.missing)
	}
	return s.Index(), nil
}

func readListing(ctx context.Context, source Source, l listing, visit func(runtime.Object)) error {
	err := source.list(ctx, l, visit)
	if errors.Is(err, errNotInFile) || isUnserved(source, l, err) {
		return nil
	}
	return err
}

// isUnserved reports whether a list failed because the cluster does not serve an optional kind.
// The API server checks permission first, and so can forbid a kind that it does not serve.
func isUnserved(source Source, l listing, err error) bool {
	return l.isOptional && (errors.Is(err, errNotServed) || errors.Is(err, errForbidden) && !source.serves(l))
}

func readPolicy(ctx context.Context, source Source, s *cluster.Snapshot, mayLackCRD bool) error {
	// Unlike a get, a list tells a missing CRD from a missing policy.
	var object *unstructured.Unstructured
	err := source.list(ctx, policies, func(listed runtime.Object) { object = listed.(*unstructured.Unstructured) })
	switch isMissing := isUnserved(source, policies, err); {
	case isMissing && !mayLackCRD:
		return fmt.Errorf("the CRD %s is not installed: install Bulkhead, or preview a policy with audit --policy FILE or plan --policy FILE", policies.resource.GroupResource())
	case err != nil && !isMissing && !errors.Is(err, errNotInFile):
		return err
	case object == nil:
		return nil
	}
	s.Policy, err = policy.CompileUnstructured(object)
	if err != nil {
		return fmt.Errorf("this release cannot use the cluster's PlacementPolicy: %w", err)
	}
	status, _ := object.Object["status"].(map[string]any)
	return runtime.DefaultUnstructuredConverter.FromUnstructured(status, &s.PolicyStatus)
}
