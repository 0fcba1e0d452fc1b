package integration

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/apply"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/embedded"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/labtest"
	"github.com/bulkhead-scheduler/bulkhead/manifests"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

func TestInstallFile(t *testing.T) {
	t.Parallel()
	c := labtest.Start(t, embedded.Options{
		Without:        embedded.Bulkhead | embedded.CRD | embedded.RBAC | embedded.Admission,
		APIServerFlags: []string{"--enable-priority-and-fairness=true", "--max-requests-inflight=400", "--max-mutating-requests-inflight=200"},
	})
	taint := v1.Taint{Key: "dedicated", Value: "infra", Effect: v1.TaintEffectNoSchedule}
	const linux = "kubernetes.io/os=linux,kubernetes.io/arch=amd64," + v1.LabelTopologyZone
	c.AddNodes(labtest.Node("one", "2", linux+"=a", taint), labtest.Node("two", "2", linux+"=b", taint),
		labtest.Node("arm", "64", strings.Replace(linux, "amd64", "arm64", 1)+"=c"), labtest.Node("windows", "64", strings.Replace(linux, "linux", "windows", 1)+"=d"))
	objects, err := apply.Parse("install.yaml", bytes.NewReader(manifests.Install))
	c.Must(err)
	c.Must(c.Objects.Apply(t.Context(), objects...))

	t.Run("default-scheduler spreads two restricted pods over infra nodes", func(t *testing.T) {
		c := c.For(t)
		pods := c.Client.CoreV1().Pods(embedded.BulkheadNamespace)
		if _, err := pods.Create(t.Context(), labtest.Pod("", "lax", "0", ""), metav1.CreateOptions{}); err == nil || !strings.Contains(err.Error(), "restricted") {
			t.Fatalf("the namespace should enforce the restricted profile, but a lax pod got error %v", err)
		}
		c.Eventually(func(ctx context.Context) error {
			running, err := pods.List(ctx, metav1.ListOptions{FieldSelector: "status.phase=Running", LabelSelector: "app.kubernetes.io/name=bulkhead"})
			var nodes []string
			for _, pod := range running.Items {
				nodes = append(nodes, pod.Spec.NodeName)
			}
			if slices.Sort(nodes); err == nil && !slices.Equal(nodes, []string{"one", "two"}) {
				err = fmt.Errorf("pods are running on %v, want one on each node that can run the image", nodes)
			}
			return err
		})
	})
	t.Run("its lease and its other requests have kube-scheduler's priority levels", func(t *testing.T) {
		c := c.For(t)
		c.AddScheduler(embedded.SchedulerOptions{})
		c.Eventually(func(ctx context.Context) error {
			metrics, err := c.Client.Discovery().RESTClient().Get().AbsPath("/metrics").DoRaw(ctx)
			for _, want := range []string{`"bulkhead-leader-election",priority_level="leader-election"`, `"bulkhead-scheduler",priority_level="workload-high"`} {
				if err == nil && !bytes.Contains(metrics, []byte("apiserver_flowcontrol_dispatched_requests_total{flow_schema="+want)) {
					err = fmt.Errorf("no request was dispatched as %s", want)
				}
			}
			return err
		})
	})
	t.Run("the ServiceAccount may update its own lease only", func(t *testing.T) { wantOwnLeaseOnly(t, c) })
	t.Run("another tool can apply it too, without conflicts", func(t *testing.T) {
		for _, object := range objects {
			mapping, err := c.Objects.Mapping(object.GroupVersionKind())
			c.For(t).Must(err)
			resource := c.Objects.Resource(mapping, object.GetNamespace())
			if _, err := resource.Apply(t.Context(), object.GetName(), object, metav1.ApplyOptions{FieldManager: "another"}); err != nil {
				t.Errorf("%s %s: %v", object.GetKind(), object.GetName(), err)
			}
		}
	})
	t.Run("the uninstall selector matches all but the policy's CRD", func(t *testing.T) {
		selector := labels.SelectorFromSet(labels.Set{"app.kubernetes.io/name": "bulkhead"})
		for _, object := range objects {
			if selected := selector.Matches(labels.Set(object.GetLabels())); selected == (object.GetName() == v1alpha1.Resource.GroupResource().String()) {
				t.Errorf("%s %s: selected = %t", object.GetKind(), object.GetName(), selected)
			}
		}
	})
}

func wantOwnLeaseOnly(t *testing.T, c *labtest.Cluster) {
	for lease, want := range map[string]bool{
		"bulkhead-system/bulkhead-scheduler": true, "bulkhead-system/other": false, "kube-system/kube-scheduler": false,
	} {
		namespace, name, _ := strings.Cut(lease, "/")
		review, err := c.Client.AuthorizationV1().SubjectAccessReviews().Create(t.Context(), &authorizationv1.SubjectAccessReview{
			Spec: authorizationv1.SubjectAccessReviewSpec{
				User: "system:serviceaccount:bulkhead-system:bulkhead-scheduler",
				ResourceAttributes: &authorizationv1.ResourceAttributes{
					Verb: "update", Group: "coordination.k8s.io", Resource: "leases", Namespace: namespace, Name: name,
				},
			},
		}, metav1.CreateOptions{})
		c.For(t).Must(err)
		if review.Status.Allowed != want {
			t.Errorf("lease %s: allowed = %t, want %t", lease, !want, want)
		}
	}
}

// copyChart copies the chart without its kubeVersion, which a test binary's API server would not meet: only a release
// build knows its version.
func copyChart(t *testing.T) string {
	t.Helper()
	metadata, err := os.ReadFile(filepath.Join(chartDir, "Chart.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	metadata = bytes.Replace(metadata, []byte("\nkubeVersion:"), []byte("\n# kubeVersion:"), 1)
	chart := filepath.Join(t.TempDir(), "chart")
	if err := errors.Join(os.CopyFS(chart, os.DirFS(chartDir)), os.WriteFile(filepath.Join(chart, "Chart.yaml"), metadata, 0o600)); err != nil {
		t.Fatal(err)
	}
	return chart
}

func TestHelmUpgradesTheCRDAndKeepsThePolicy(t *testing.T) {
	t.Parallel()
	c := labtest.Start(t, embedded.Options{Without: embedded.Everything})
	chart := copyChart(t)
	setCRD := func(crd []byte) {
		c.Must(os.WriteFile(filepath.Join(chart, "files", "bulkhead.dev_placementpolicies.yaml"), crd, 0o600))
	}
	run := func(args ...string) string {
		output, err := helm(t, append(args, "--namespace=platform", "--kubeconfig="+c.Kubeconfig)...)
		c.Must(err)
		return output
	}
	twoGroups, err := apply.Parse("policy", strings.NewReader(policyManifest("cluster", specWithGroup(""))))
	c.Must(err)
	setPolicy := func(ctx context.Context) error { return c.Objects.Apply(ctx, twoGroups...) }

	// The older chart allows fewer groups.
	setCRD(bytes.ReplaceAll(manifests.CRD, []byte("maxItems: 8"), []byte("maxItems: 1")))
	if notes := run("install", "bulkhead", chart, "--create-namespace"); !strings.Contains(notes, "bulkhead.dev/admission=stamp") {
		t.Errorf("the notes do not say how to label a namespace:\n%s", notes)
	}
	c.Eventually(func(ctx context.Context) error {
		if err := setPolicy(ctx); err == nil || !strings.Contains(err.Error(), "Too many") {
			return errors.Join(errors.New("the older CRD should refuse two groups"), err)
		}
		return nil
	})

	setCRD(manifests.CRD)
	run("upgrade", "bulkhead", chart)
	c.Eventually(setPolicy)

	run("uninstall", "bulkhead")
	if _, err := c.Client.AdmissionregistrationV1().MutatingAdmissionPolicies().Get(t.Context(), "bulkhead", metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		t.Errorf("the admission policy should be gone, got error %v", err)
	}
	run("install", "bulkhead", chart)
	_, err = c.Objects.Dynamic.Resource(v1alpha1.Resource).Get(t.Context(), v1alpha1.PolicyName, metav1.GetOptions{})
	c.Must(err)
}
