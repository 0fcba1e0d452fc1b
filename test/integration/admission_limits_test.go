package integration

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/embedded"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/labtest"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

// replicaPod is a pod as a Deployment that knows nothing of Bulkhead makes it.
func replicaPod(namespace, labels string) *v1.Pod {
	pod := labtest.Pod(namespace, "replica", "0", labels)
	pod.Spec.SchedulerName = ""
	pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: "owner", UID: "1", Controller: new(true)}}
	return pod
}

func (c *stampCluster) setSpecYAML(ctx context.Context, text string) {
	var spec v1alpha1.PlacementPolicySpec
	c.Must(yaml.UnmarshalStrict([]byte(text), &spec))
	c.setSpec(ctx, spec)
}

// largestSpec has so many node rules in each group, with the longest keys and values, and every other list at its bound.
// A pod with the labels k0=v to k7=v in the namespace routed passes all but the last test of every rule
// before group 6, whose overflow then gives the longest stamp.
func largestSpec(nodeRules [7]int) string {
	expressions := func(key, last string) string {
		return "[" + numbered(7, "{key: "+key+", operator: NotIn, values: ["+numbered(16, "other")+"]}") +
			", {key: " + key + ", operator: " + last + ", values: [" + numbered(16, "other") + "]}]"
	}
	podRules := func(last string) string {
		return "[" + numbered(8, "{namespaces: ["+numbered(63, "other")+", routed]"+
			", namespaceSelector: {matchLabels: {"+numbered(8, "k#: v")+"}, matchExpressions: "+expressions("k0", "NotIn")+"}"+
			", podSelector: {matchLabels: {"+numbered(8, "k#: v")+"}, matchExpressions: "+expressions("k0", last)+"}}") + "]"
	}
	var groups []string
	for i := range 8 {
		group := fmt.Sprintf("name: g%d, tolerations: [%s], spread: {nodes: Required, zones: Required, minZones: 3, ignoreLabels: [%s]}",
			i, numbered(8, fmt.Sprintf("{key: g%d-#}", i)), numbered(16, "ignored-#"))
		if i < 7 {
			key := fmt.Sprintf("%s/%s%d#", strings.Repeat("a", 253), strings.Repeat("a", 61), i)
			values := strings.Repeat(strings.Repeat("v", 63)+",", 16)
			group += ", nodes: [" + numbered(nodeRules[i], "{label: "+key+", values: ["+values+"]}") + "]"
		}
		if i < 6 {
			group += ", pods: " + podRules("In")
		} else if i == 6 {
			group += ", overflow: {to: [g5, g4, g3]}, pods: " + podRules("NotIn")
		}
		groups = append(groups, "{"+group+"}")
	}
	return "{exempt: " + podRules("In") + ", groups: [" + strings.Join(groups, ", ") + "]}"
}

func TestAdmissionUnderTheLargestPolicy(t *testing.T) {
	c := labtest.Start(t, embedded.Options{Without: embedded.Processes})
	stamps := &stampCluster{Cluster: c}
	labels := strings.ReplaceAll(numbered(8, "k#=v"), " ", "")
	c.AddNamespace("routed", "bulkhead.dev/admission=route,"+labels)
	pod := replicaPod("routed", labels)

	// The largest policy comes between the two on either side of the 48 node rules at which a stamp is shortened.
	for i, nodeRules := range [][7]int{{4, 4, 8, 8, 8, 8, 8}, {8, 8, 8, 8, 8, 8, 8}, {5, 4, 8, 8, 8, 8, 8}} {
		stamps.setSpecYAML(t.Context(), largestSpec(nodeRules))
		pod.Name = fmt.Sprint("replica-", i)
		want := stamps.want(t.Context(), pod)
		if terms := stampedTerms(want); terms != 32 {
			t.Fatalf("the stamp has %d terms, want the greatest number, 32", terms)
		}
		t.Logf("node rules %v: the pod has %d bytes", nodeRules, want.Size())
		c.Eventually(func(ctx context.Context) error { return stamps.check(ctx, pod, want) })
		c.Must(stamps.checkResubmitted(t.Context(), want))
		if stored := c.AddPod(pod); stored.Annotations[v1alpha1.StampAnnotation] != "g6" {
			t.Errorf("the stored pod has annotations %v, want a stamp for g6", stored.Annotations)
		}
	}
}

func TestAdmissionNeverStopsPods(t *testing.T) {
	t.Parallel() // it mostly waits for the API server to notice the CRD
	c := startStampCluster(t, embedded.CRD)
	pod := replicaPod("routed", "app=web")
	// The neighbours came after our policy: once they are in force, so is ours.
	c.addNeighbours()
	untouched := func(when string) {
		t.Helper()
		admitted, err := c.admit(t.Context(), pod)
		if err != nil || admitted.Spec.SchedulerName != v1.DefaultSchedulerName || len(admitted.Annotations) > 0 {
			t.Fatalf("%s: got scheduler %q, annotations %v, error %v", when, admitted.Spec.SchedulerName, admitted.Annotations, err)
		}
	}
	untouched("without the CRD")

	c.Must(c.Install(t.Context(), embedded.CRD))
	installed := time.Now()
	untouched("without a policy")
	c.SetPolicy("groups: [{name: app}]")
	c.awaitStamp(pod, "app")
	t.Logf("stamped %v after the CRD was installed", time.Since(installed))

	c.Must(c.Objects.Dynamic.Resource(v1alpha1.Resource).Delete(t.Context(), v1alpha1.PolicyName, metav1.DeleteOptions{}))
	c.awaitStamp(pod, "")
	untouched("after the policy was deleted")

	c.SetPolicy("groups: [{name: app}]")
	c.awaitStamp(pod, "app")
	crds, err := c.Objects.Find("customresourcedefinitions")
	c.Must(err)
	c.Must(c.Objects.Resource(crds, "").Delete(t.Context(), v1alpha1.Resource.GroupResource().String(), metav1.DeleteOptions{}))
	c.awaitStamp(pod, "")
	untouched("after the CRD was deleted")
}

func TestAdmissionSetToFailStopsOnlyLabelledNamespaces(t *testing.T) {
	c := startStampCluster(t, embedded.CRD|embedded.Admission)
	objects := renderChart(t, admissionServed, "--set=admission.failurePolicy=Fail")
	c.Must(c.Objects.Apply(t.Context(), objects["MutatingAdmissionPolicy/bulkhead"], objects["MutatingAdmissionPolicyBinding/bulkhead"]))
	c.Eventually(func(ctx context.Context) error {
		if _, err := c.admit(ctx, replicaPod("stamped", "")); err == nil || !strings.Contains(err.Error(), "paramKind") {
			return errors.Join(errors.New("want a refusal for the missing CRD"), err)
		}
		return nil
	})
	_, err := c.admit(t.Context(), replicaPod(metav1.NamespaceDefault, ""))
	c.Must(err)
}

// Pods are submitted from the moment that the API server is killed, as by a client that ignores /readyz.
func TestAdmissionAfterAColdStart(t *testing.T) {
	t.Parallel() // it mostly waits for the API server to notice the CRD
	c := startStampCluster(t, 0)
	pod := replicaPod("routed", "app=web")
	c.SetPolicy("groups: [{name: app}]")
	c.awaitStamp(pod, "app")

	c.APIServer().Kill()
	var ready time.Time
	started := make(chan error, 1)
	go func() {
		err := c.StartAPIServer(t.Context())
		ready = time.Now()
		started <- err
	}()
	lastSeen := map[string]time.Time{}
	c.Eventually(func(ctx context.Context) error {
		admitted, err := c.admit(ctx, pod)
		if err == nil && admitted.Annotations[v1alpha1.StampAnnotation] == "" {
			err = errors.New("admitted without a stamp")
			if admitted.Spec.SchedulerName != v1.DefaultSchedulerName {
				t.Error("a pod was routed, but not stamped")
			}
		}
		if err != nil {
			lastSeen[err.Error()] = time.Now()
		}
		return err
	})
	stamped := time.Now()
	c.Must(<-started)
	for outcome, at := range lastSeen {
		t.Logf("until %+.2f s from ready: %s", at.Sub(ready).Seconds(), outcome)
	}
	t.Logf("stamped at %+.2f s from ready", stamped.Sub(ready).Seconds())
}
