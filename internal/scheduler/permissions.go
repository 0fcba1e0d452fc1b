package scheduler

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/kubernetes"
	"k8s.io/component-base/config"
	"k8s.io/component-helpers/auth/rbac/validation"

	"github.com/bulkhead-scheduler/bulkhead/manifests"
)

// permissions are those of the ClusterRole that we ship, and those on the configured lease.
type permissions struct {
	rules          []rbacv1.PolicyRule
	leaseNamespace string
}

func newPermissions(election config.LeaderElectionConfiguration) (*permissions, error) {
	var role rbacv1.ClusterRole
	decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(manifests.Install))
	for role.Kind != "ClusterRole" || role.Name != name {
		role = rbacv1.ClusterRole{}
		if err := decoder.Decode(&role); err != nil {
			return nil, fmt.Errorf("finding the ClusterRole %s in the built-in manifests: %w", name, err)
		}
	}
	if election.LeaderElect {
		group, leases := []string{coordinationv1.GroupName}, []string{"leases"}
		role.Rules = append(role.Rules,
			rbacv1.PolicyRule{APIGroups: group, Resources: leases, Verbs: []string{"create"}},
			rbacv1.PolicyRule{APIGroups: group, Resources: leases, Verbs: []string{"get", "update"}, ResourceNames: []string{election.ResourceName}})
	}
	return &permissions{rules: role.Rules, leaseNamespace: election.ResourceNamespace}, nil
}

// missing takes one request when RBAC grants everything. What the rules review does not show is asked about
// singly, since another authorizer may grant it.
func (p *permissions) missing(ctx context.Context, client kubernetes.Interface) ([]string, error) {
	review, err := client.AuthorizationV1().SelfSubjectRulesReviews().Create(ctx,
		&authorizationv1.SelfSubjectRulesReview{Spec: authorizationv1.SelfSubjectRulesReviewSpec{Namespace: p.leaseNamespace}}, metav1.CreateOptions{})
	if err != nil {
		return nil, err
	}
	var granted []rbacv1.PolicyRule
	for _, rule := range review.Status.ResourceRules {
		granted = append(granted, rbacv1.PolicyRule{Verbs: rule.Verbs, APIGroups: rule.APIGroups, Resources: rule.Resources, ResourceNames: rule.ResourceNames})
	}
	var missing []string
	_, doubtful := validation.Covers(granted, p.rules)
	for _, rule := range doubtful {
		access, err := client.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx,
			&authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: p.attributes(rule)}}, metav1.CreateOptions{})
		if err != nil {
			return nil, err
		}
		if !access.Status.Allowed {
			missing = append(missing, rule.Verbs[0]+" "+schema.GroupResource{Group: rule.APIGroups[0], Resource: rule.Resources[0]}.String())
		}
	}
	return missing, nil
}

// attributes takes a rule as Covers returns it, with one of everything.
func (p *permissions) attributes(rule rbacv1.PolicyRule) *authorizationv1.ResourceAttributes {
	attributes := &authorizationv1.ResourceAttributes{Verb: rule.Verbs[0], Group: rule.APIGroups[0], Name: strings.Join(rule.ResourceNames, "")}
	attributes.Resource, attributes.Subresource, _ = strings.Cut(rule.Resources[0], "/")
	if attributes.Group == coordinationv1.GroupName {
		attributes.Namespace = p.leaseNamespace
	}
	return attributes
}
