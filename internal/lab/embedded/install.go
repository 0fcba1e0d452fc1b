package embedded

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/apply"
	"github.com/bulkhead-scheduler/bulkhead/manifests"
)

// Where the install file puts Bulkhead.
const (
	BulkheadNamespace = "bulkhead-system"
	// BulkheadName is that of its ServiceAccount, roles and lease.
	BulkheadName = "bulkhead-scheduler"
)

// partOfKind leaves out the Deployments, since the lab runs the programs itself.
var partOfKind = map[string]Parts{
	"CustomResourceDefinition":         CRD,
	"Namespace":                        RBAC,
	"ServiceAccount":                   RBAC,
	"ClusterRole":                      RBAC,
	"ClusterRoleBinding":               RBAC,
	"Role":                             RBAC,
	"RoleBinding":                      RBAC,
	"Service":                          RBAC,
	"Secret":                           RBAC,
	"ValidatingWebhookConfiguration":   RBAC,
	"MutatingWebhookConfiguration":     RBAC,
	"FlowSchema":                       RBAC,
	"ValidatingAdmissionPolicy":        Admission,
	"ValidatingAdmissionPolicyBinding": Admission,
	"MutatingAdmissionPolicy":          Admission,
	"MutatingAdmissionPolicyBinding":   Admission,
}

func installFile() ([]*unstructured.Unstructured, error) {
	return apply.Parse("install.yaml", bytes.NewReader(manifests.Install))
}

// Install applies CRD, RBAC and Admission, as far as they are among the parts. It can add what a cluster
// was started without, or restore it. Given both CRD and Admission, it returns only once pods are
// stamped; the cluster must then have no policy. Before Kubernetes 1.36, pods are stamped only while a controller runs.
func (c *Cluster) Install(ctx context.Context, parts Parts) error {
	objects, err := installFile()
	if err != nil {
		return err
	}
	lacksPolicies := false
	// The API server takes up to 30 s to notice a CRD that comes after the admission policy.
	for _, part := range []Parts{CRD, RBAC, Admission} {
		for _, object := range objects {
			if parts&part == 0 || partOfKind[object.GetKind()] != part {
				continue
			}
			offerToHelm(object)
			if err := c.Objects.Apply(ctx, object); part == Admission && meta.IsNoMatchError(err) {
				lacksPolicies = true
			} else if err != nil {
				return fmt.Errorf("install Bulkhead: %w", err)
			}
		}
	}
	if lacksPolicies {
		return c.installStampWebhook(ctx)
	}
	if parts&(CRD|Admission) != CRD|Admission {
		return nil
	}
	return c.proveAdmission(ctx)
}

func (c *Cluster) installStampWebhook(ctx context.Context) error {
	objects, err := apply.Parse("stamp-webhook.yaml", bytes.NewReader(manifests.StampWebhook))
	if err != nil {
		return err
	}
	for _, object := range objects {
		offerToHelm(object)
	}
	return c.Objects.Apply(ctx, objects...)
}

// offerToHelm lets `helm install bulkhead` take the object over, so that users can rehearse it.
func offerToHelm(object *unstructured.Unstructured) {
	object.SetLabels(labels.Merge(object.GetLabels(), labels.Set{"app.kubernetes.io/managed-by": "Helm"}))
	object.SetAnnotations(labels.Merge(object.GetAnnotations(), labels.Set{"meta.helm.sh/release-name": "bulkhead", "meta.helm.sh/release-namespace": BulkheadNamespace}))
}

// ChartConfig returns the KubeSchedulerConfiguration that the chart gives Bulkhead.
func ChartConfig() (string, error) {
	objects, err := installFile()
	if err != nil {
		return "", err
	}
	for _, object := range objects {
		if data, _, _ := unstructured.NestedStringMap(object.Object, "data"); object.GetKind() == "ConfigMap" && len(data) == 1 {
			return slices.Collect(maps.Values(data))[0], nil
		}
	}
	return "", errors.New("install.yaml has no ConfigMap with the scheduler's config")
}

// Token returns a real token of a ServiceAccount.
func (c *Cluster) Token(ctx context.Context, namespace, serviceAccount string) (string, error) {
	const year = 365 * 24 * 60 * 60
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: ptr.To[int64](year)}}
	request, err := c.Client.CoreV1().ServiceAccounts(namespace).CreateToken(ctx, serviceAccount, request, metav1.CreateOptions{})
	if err != nil {
		return "", fmt.Errorf("get a token for %s/%s: %w", namespace, serviceAccount, err)
	}
	return request.Status.Token, nil
}

// asInChart fills in the credentials and config that the options leave open.
func (c *Cluster) asInChart(ctx context.Context, options *SchedulerOptions) (err error) {
	if options.Token == "" {
		if options.Token, err = c.Token(ctx, BulkheadNamespace, BulkheadName); err != nil {
			return err
		}
	}
	if options.NoConfig {
		// The chart's Role allows a lease only there.
		options.Flags = append([]string{"--leader-elect-resource-namespace=" + BulkheadNamespace}, options.Flags...)
	} else if options.Config == "" {
		options.Config, err = ChartConfig()
	}
	return err
}
