package read

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime"
	rbacvalidation "k8s.io/component-helpers/auth/rbac/validation"

	"github.com/bulkhead-scheduler/bulkhead/internal/userfile"
	"github.com/bulkhead-scheduler/bulkhead/manifests"
)

// failingSource fails to list one kind. It has only a pod with a claim, so that storage is read.
type failingSource struct {
	Source
	kind     string
	err      error
	isServed bool
}

func (failingSource) now() time.Time { return time.Time{} }

func (s failingSource) serves(l listing) bool { return l.kind != s.kind || s.isServed }

func (s failingSource) list(_ context.Context, l listing, visit func(runtime.Object)) error {
	switch l.kind {
	case s.kind:
		return s.err
	case pods.kind:
		claim := v1.VolumeSource{PersistentVolumeClaim: &v1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}}
		visit(&v1.Pod{Spec: v1.PodSpec{Volumes: []v1.Volume{{VolumeSource: claim}}}})
	}
	return nil
}

func TestOnlyAnUnservedKindIsLeftOut(t *testing.T) {
	usage := []string{"NodeMetrics", "PodMetrics", kindVPA}
	optional := slices.Concat(usage, []string{"PodMove", "MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding"})
	for _, l := range allListings() {
		isOptional := slices.Contains(optional, l.kind)
		for name, test := range map[string]struct {
			source    failingSource
			isLeftOut bool
		}{
			"forbidden":              {failingSource{err: errForbidden, isServed: true}, false},
			"unserved":               {failingSource{err: errNotServed}, isOptional},
			"forbidden and unserved": {failingSource{err: errForbidden}, isOptional},
			"broken":                 {failingSource{err: errors.New("unavailable"), isServed: true}, slices.Contains(usage, l.kind)},
		} {
			test.source.kind = l.kind
			if _, err := Load(t.Context(), test.source, Options{Simulate: true, Usage: true, Services: true}); (err == nil) != test.isLeftOut {
				t.Errorf("%s is %s: Load returns %v", l.kind, name, err)
			}
			isUninstalled := l == policies && !test.source.isServed
			if _, err := Export(t.Context(), test.source); (err == nil) != (test.isLeftOut || isUninstalled) {
				t.Errorf("%s is %s: Export returns %v", l.kind, name, err)
			}
		}
	}
}

func TestTheRolesAllowEveryListing(t *testing.T) {
	documents, err := userfile.Parse("install.yaml", bytes.NewReader(manifests.Install), len(manifests.Install))
	if err != nil {
		t.Fatal(err)
	}
	rules := map[string][]rbacv1.PolicyRule{}
	for _, document := range documents {
		if document.Kind != "ClusterRole" {
			continue
		}
		var role rbacv1.ClusterRole
		if err := document.Decode(&role); err != nil {
			t.Fatal(err)
		}
		rules[role.Name] = role.Rules
	}
	wantAllowed := func(role string, listings []listing, verbs ...string) {
		for _, l := range listings {
			needed := rbacv1.PolicyRule{APIGroups: []string{l.resource.Group}, Resources: []string{l.resource.Resource}, Verbs: verbs}
			if l.name != "" {
				needed.ResourceNames = []string{l.name}
			}
			if _, lacking := rbacvalidation.Covers(rules[role], []rbacv1.PolicyRule{needed}); len(lacking) > 0 {
				t.Errorf("the ClusterRole %s lacks %v", role, lacking)
			}
		}
	}
	wantAllowed(ReaderRole, allListings(), "list")
	wantAllowed("bulkhead-controller", watchedListings(), "list", "watch")
}
