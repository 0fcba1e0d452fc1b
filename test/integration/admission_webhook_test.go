package integration

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// addWebhook has each new pod patched by what its annotation "patch" says.
func (c *stampCluster) addWebhook(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		var pod v1.Pod
		if json.NewDecoder(r.Body).Decode(&review) != nil || json.Unmarshal(review.Request.Object.Raw, &pod) != nil {
			return
		}
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
		if patch := pod.Annotations["patch"]; patch != "" {
			review.Response.Patch, review.Response.PatchType = []byte(patch), new(admissionv1.PatchTypeJSONPatch)
		}
		_ = json.NewEncoder(w).Encode(review) // the API server reports a broken answer
	}))
	t.Cleanup(server.Close)
	bundle, err := json.Marshal(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	c.Must(err)
	c.Apply(fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: later}, webhooks: [{
		name: later.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {url: %q, caBundle: %s},
		rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]}]}`, server.URL, bundle))
}

// A pod that a webhook changes after its stamp must end as if it had come that way.
func TestAdmissionFollowsALaterMutation(t *testing.T) {
	t.Parallel()
	c := startStampCluster(t, 0)
	c.addWebhook(t)
	const spread = "spread: {nodes: Required, zones: Required}"
	c.setSpecYAML(t.Context(), `groups:
- {name: infra, nodes: [{label: pool, values: [infra]}], pods: [{podSelector: {matchLabels: {tier: infra}}}], tolerations: [{key: infra}], `+spread+`}
- {name: app, tolerations: [{key: app}], `+spread+`}`)
	ssd, err := json.Marshal(withTerms(&v1.Pod{}, 1).Spec.Affinity)
	c.Must(err)

	for name, test := range map[string]struct{ labels, patch, group, peers string }{
		"affinity replaced": {"tier=infra", `{"op": "add", "path": "/spec/affinity", "value": ` + string(ssd) + `}`, "infra", "tier=infra"},
		"into a group":      {"tier=web", `{"op": "add", "path": "/metadata/labels/tier", "value": "infra"}`, "infra", "tier=infra"},
		"out of a group":    {"tier=infra", `{"op": "add", "path": "/metadata/labels/tier", "value": "web"}`, "app", "tier=web"},
		"other peers":       {"tier=web", `{"op": "add", "path": "/metadata/labels/tier", "value": "shop"}`, "app", "tier=shop"},
	} {
		pod := replicaPod("routed", test.labels)
		pod.Annotations = map[string]string{"patch": "[" + test.patch + "]"}
		c.Eventually(func(ctx context.Context) error {
			want := c.want(ctx, pod) // the webhook also acts where no stamp does
			if got := want.Annotations["bulkhead.dev/stamped-for"]; got != test.group || labels.Set(want.Labels).String() != test.peers ||
				name == "affinity replaced" && len(want.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms[0].MatchExpressions) != 3 {
				return fmt.Errorf("%s: the webhook is not in force", name)
			}
			return c.check(ctx, pod, want)
		})
	}
}
