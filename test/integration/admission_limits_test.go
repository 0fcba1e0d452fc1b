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
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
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
func largestSpec(exemptNodes int, nodeRules [7]int) string {
	expressions := func(key, last string) string {
		return "[" + numbered(7, "{key: "+key+", operator: NotIn, values: ["+numbered(16, "other")+"]}") +
			", {key: " + key + ", operator: " + last + ", values: [" + numbered(16, "other") + "]}]"
	}
	podRule := func(last string) string {
		return "{namespaces: [" + numbered(63, "other") + ", routed]" +
			", namespaceSelector: {matchLabels: {" + numbered(8, "k#: v") + "}, matchExpressions: " + expressions("k0", "NotIn") + "}" +
			", podSelector: {matchLabels: {" + numbered(8, "k#: v") + "}, matchExpressions: " + expressions("k0", last) + "}}"
	}
	podRules := func(last string) string { return "[" + numbered(8, podRule(last)) + "]" }
	longRules := func(group, n int) string {
		key := fmt.Sprintf("%s/%s%d#", strings.Repeat("a", 253), strings.Repeat("a", 61), group)
		return "[" + numbered(n, "{label: "+key+", values: ["+strings.Repeat(strings.Repeat("v", 63)+",", 16)+"]}") + "]"
	}
	var groups []string
	for i := range 8 {
		group := fmt.Sprintf("name: g%d, tolerations: [%s], spread: {nodes: Required, zones: Required, minZones: 3, ignoreLabels: [%s], overrides: [%s]}",
			i, numbered(8, fmt.Sprintf("{key: g%d-#}", i)), numbered(16, "ignored-#"), numbered(8, "{pods: "+podRule("In")+"}"))
		if i < 7 {
			group += ", pinnedPods: Anywhere, nodes: " + longRules(i, nodeRules[i])
		}
		if i < 6 {
			group += ", pods: " + podRules("In")
		} else if i == 6 {
			group += ", overflow: {to: [g5, g4, g3]}, pods: " + podRules("NotIn")
		}
		groups = append(groups, "{"+group+"}")
	}
	return "{exempt: " + podRules("In") + ", exemptNodes: " + longRules(7, exemptNodes) + ", groups: [" + strings.Join(groups, ", ") + "]}"
}

func TestAdmissionUnderTheLargestPolicy(t *testing.T) {
	t.Parallel()
	c := labtest.Start(t, embedded.Options{Without: embedded.Processes})
	stamps := &stampCluster{Cluster: c}
	labels := strings.ReplaceAll(numbered(8, "k#=v"), " ", "")
	c.AddNamespace("routed", "bulkhead.dev/admission=route,"+labels)
	pod := replicaPod("routed", labels)

	// A stamp is shortened past 48 node rules, and again past 56. These have 64, 48, 56 and 49.
	sizes := [][3]int{{8, 8, 8}, {0, 4, 4}, {8, 4, 4}, {0, 5, 4}}
	if !*long {
		sizes = sizes[:1]
	}
	for i, rules := range sizes {
		nodeRules := [7]int{rules[1], rules[2], 8, 8, 8, 8, 8}
		stamps.setSpecYAML(t.Context(), largestSpec(rules[0], nodeRules))
		pod.Name = fmt.Sprint("replica-", i)
		want := stamps.want(t.Context(), pod)
		if terms := stampedTerms(want); terms != 32 {
			t.Fatalf("the stamp has %d terms, want the greatest number, 32", terms)
		}
		t.Logf("%d exempt and %v node rules: the pod has %d bytes", rules[0], nodeRules, want.Size())
		c.Eventually(func(ctx context.Context) error { return stamps.check(ctx, pod, want) })
		c.Must(stamps.checkResubmitted(t.Context(), want))
		relabelled := resubmitted(want)
		relabelled.Labels["new"] = "peers"
		c.Must(stamps.check(t.Context(), relabelled, stamps.want(t.Context(), relabelled)))
		if stored := c.AddPod(pod); stored.Annotations[v1alpha1.StampAnnotation] != "g6" {
			t.Errorf("the stored pod has annotations %v, want a stamp for g6", stored.Annotations)
		}
	}
}

func withTerms(pod *v1.Pod, n int) *v1.Pod {
	required := &v1.NodeSelector{}
	for i := range n {
		required.NodeSelectorTerms = append(required.NodeSelectorTerms, v1.NodeSelectorTerm{MatchExpressions: []v1.NodeSelectorRequirement{
			{Key: "kubernetes.io/os", Operator: v1.NodeSelectorOpExists}, {Key: "type", Operator: v1.NodeSelectorOpIn, Values: []string{fmt.Sprint("type-", i)}},
		}})
	}
	pod.Spec.Affinity = &v1.Affinity{NodeAffinity: &v1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: required}}
	return pod
}

// fiveGroups gives a pod of the last group four terms if it is routed, and else one.
var fiveGroups = "groups: [" + numbered(4, "{name: g#, nodes: [{label: pool, values: [g#]}], pods: [{namespaces: [n#]}]}") +
	", {name: app, overflow: {to: [g1, g2, g3]}, tolerations: [{key: app}]}]"

func TestAdmissionSkipsAStampOfTooManyTerms(t *testing.T) {
	t.Parallel()
	c := startStampCluster(t, 0)
	c.setSpecYAML(t.Context(), fiveGroups)
	c.awaitStamp(replicaPod("routed", ""), "app")
	const most = policy.MaxStampedTerms
	for _, test := range []struct {
		namespace string
		own       int
		stamped   bool
	}{{"routed", most / 4, true}, {"routed", most/4 + 1, false}, {"routed", 56, false}, {"routed", 2000, false}, {"stamped", most, true}, {"stamped", most + 1, false}} {
		pod := withTerms(replicaPod(test.namespace, "app=web"), test.own)
		want := c.want(t.Context(), pod)
		if metav1.HasAnnotation(want.ObjectMeta, v1alpha1.StampAnnotation) != test.stamped {
			t.Errorf("%+v: Stamp gives the annotations %v", test, want.Annotations)
		}
		c.Must(errors.Join(c.check(t.Context(), pod, want), c.checkResubmitted(t.Context(), want)))
	}
}

func TestAdmissionNeverStopsPods(t *testing.T) {
	t.Parallel()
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
	t.Parallel()
	c := startStampCluster(t, embedded.CRD|embedded.Admission)
	objects := renderChart(t, admissionServed, "--set=admission.failurePolicy=Fail")
	for name, object := range objects {
		if strings.Contains(name, "AdmissionPolicy") {
			c.Must(c.Objects.Apply(t.Context(), object))
		}
	}
	c.AddNamespace("enforced", v1alpha1.EnforceLabel+"=deny")
	for _, namespace := range []string{"stamped", "enforced"} {
		c.Eventually(func(ctx context.Context) error {
			if _, err := c.admit(ctx, replicaPod(namespace, "")); err == nil || !strings.Contains(err.Error(), "paramKind") {
				return errors.Join(errors.New("want a refusal for the missing CRD in "+namespace), err)
			}
			return nil
		})
	}
	_, err := c.admit(t.Context(), replicaPod(metav1.NamespaceDefault, ""))
	c.Must(err)
}

// Pods are submitted from the moment that the API server is killed, as by a client that ignores /readyz.
func TestAdmissionAfterAColdStart(t *testing.T) {
	t.Parallel()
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
