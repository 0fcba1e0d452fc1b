package integration

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

// BenchmarkAdmission reports by how much stamping lengthens the median creation of a pod. The pod is in the last
// of five groups, and gets every part of a stamp. The floor is what a policy adds that writes that stamp as a constant,
// run once, and run again after other mutations as ours is.
func BenchmarkAdmission(b *testing.B) {
	c := startStampCluster(b, 0)
	// No controller runs here to switch this webhook off, and its failed calls would lengthen every creation.
	c.Must(c.Client.AdmissionregistrationV1().MutatingWebhookConfigurations().Delete(b.Context(), "bulkhead-stop-delay", metav1.DeleteOptions{}))
	const rest = "tolerations: [{key: dedicated, value: g#, effect: NoSchedule}], spread: {nodes: Required, zones: Required}"
	c.setSpecYAML(b.Context(), "groups: ["+numbered(4, "{name: g#, nodes: [{label: pool, values: [g#]}], "+
		"pods: [{namespaces: [a#, b#, c#]}, {namespaceSelector: {matchLabels: {tier: g#}}}], "+rest+"}")+
		", {name: app, "+strings.ReplaceAll(rest, "#", "4")+"}]")
	constant, err := os.ReadFile("testdata/constant-stamp.yaml")
	c.Must(err)
	c.Apply(string(constant))
	c.Apply(strings.NewReplacer("name: constant", "name: reinvoked", "Name: constant", "Name: reinvoked", "Never", "IfNeeded").Replace(string(constant)))
	c.AddNamespace("constant", "")
	c.AddNamespace("reinvoked", "")
	const labels = "app.kubernetes.io/name=shop,app.kubernetes.io/instance=shop,pod-template-hash=5d8f7c9b6"
	want := c.want(b.Context(), replicaPod("routed", labels))
	for _, namespace := range []string{"routed", "constant", "reinvoked"} {
		c.Eventually(func(ctx context.Context) error { return c.check(ctx, replicaPod(namespace, labels), want) })
	}

	times := map[string][]time.Duration{}
	for i := 0; b.Loop(); i++ {
		for _, namespace := range []string{metav1.NamespaceDefault, "routed", "constant", "reinvoked"} {
			pod := replicaPod(namespace, labels)
			pod.Name = fmt.Sprint("replica-", i)
			start := time.Now()
			c.AddPod(pod)
			times[namespace] = append(times[namespace], time.Since(start))
		}
	}
	median := func(namespace string) float64 {
		return slices.Sorted(slices.Values(times[namespace]))[b.N/2].Seconds() * 1000
	}
	plain := median(metav1.NamespaceDefault)
	b.ReportMetric(plain, "plain-ms")
	b.ReportMetric(median("routed")-plain, "added-ms")
	b.ReportMetric(median("constant")-plain, "floor-ms")
	b.ReportMetric(median("reinvoked")-plain, "reinvoked-floor-ms")
}

// BenchmarkAdmissionOfManyTerms creates routed pods that end at the limit on terms, and pods that would pass it.
func BenchmarkAdmissionOfManyTerms(b *testing.B) {
	c := startStampCluster(b, 0)
	c.setSpecYAML(b.Context(), fiveGroups)
	c.awaitStamp(replicaPod("routed", ""), "app")
	for _, terms := range []int{policy.MaxStampedTerms / 4, 56} {
		b.Run(fmt.Sprint(terms), func(b *testing.B) {
			for b.Loop() {
				_, err := c.admit(b.Context(), withTerms(replicaPod("routed", "app=web"), terms))
				c.For(b).Must(err)
			}
		})
	}
}
