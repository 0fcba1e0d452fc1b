package scheduler

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata/fake"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/klog/v2/ktesting"
	schedulercache "k8s.io/kubernetes/pkg/scheduler/backend/cache"
	"k8s.io/kubernetes/pkg/scheduler/metrics"
	st "k8s.io/kubernetes/pkg/scheduler/testing"
)

// parseObjects reads objects such as "a@1 b@2": UID and resource version.
func parseObjects(text string) (objects []metav1.Object) {
	for field := range strings.FieldsSeq(text) {
		uid, version, _ := strings.Cut(field, "@")
		objects = append(objects, &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{UID: types.UID(uid), ResourceVersion: version}})
	}
	return objects
}

func TestCatchUp(t *testing.T) {
	// A round is what one list shows, at which version, and what the view then holds.
	type round struct{ version, listed, viewed string }
	for name, rounds := range map[string][]round{
		"up to date":        {{"10", "a@1 b@2", "a@1 b@2"}},
		"ahead of the list": {{"10", "a@1", "a@11 b@12"}},
		"a creation":        {{"10", "a@1", ""}, {"10", "a@1", ""}, {"10", "a@1", "a@1"}},
		"a change":          {{"10", "a@10", "a@9"}, {"10", "a@10", "a@9"}, {"10", "a@10", "a@10"}},
		"a deletion":        {{"10", "", "a@1"}, {"10", "", "a@1"}, {"10", "", ""}},
		"came and went":     {{"10", "a@1", ""}, {"11", "", ""}},
		"always a bit late": {{"10", "a@10", ""}, {"11", "a@10 b@11", "a@10"}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				lists := 0
				client := listing(func() (string, string, error) {
					if lists++; lists > len(rounds) {
						return "", "", errors.New("one list too many")
					}
					return rounds[lists-1].version, rounds[lists-1].listed, nil
				})
				v := view{objects: func() []metav1.Object { return parseObjects(rounds[lists-1].viewed) }}
				if err := v.catchUp(t.Context(), client); err != nil || lists != len(rounds) {
					t.Errorf("got %v after %d lists, want %d", err, lists, len(rounds))
				}
			})
		})
	}
}

func TestCatchUpThatCannotSucceed(t *testing.T) {
	forbidden := apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no"))
	for name, test := range map[string]struct{ list, want error }{
		"the view never changes": {nil, errStuck},
		"listing is forbidden":   {forbidden, forbidden},
		"the resource is gone":   {apierrors.NewNotFound(schema.GroupResource{}, ""), nil},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				client := listing(func() (string, string, error) { return "10", "", test.list })
				v := view{objects: func() []metav1.Object { return parseObjects("a@1") }}
				if err := v.catchUp(t.Context(), client); !errors.Is(err, test.want) {
					t.Errorf("got %v, want %v", err, test.want)
				}
			})
		})
	}
}

func listing(answer func() (version, objects string, err error)) *fake.FakeMetadataClient {
	client := fake.NewSimpleMetadataClient(runtime.NewScheme())
	client.PrependReactor("list", "*", func(clienttesting.Action) (bool, runtime.Object, error) {
		version, objects, err := answer()
		if err != nil {
			return true, nil, err
		}
		list := &metav1.List{ListMeta: metav1.ListMeta{ResourceVersion: version}}
		for _, object := range parseObjects(objects) {
			list.Items = append(list.Items, runtime.RawExtension{Object: object.(runtime.Object)})
		}
		return true, list, nil
	})
	return client
}

// Neither is in a list, so either would keep the view behind.
func TestViewsLeaveOutAssumedPodsAndDeletedNodes(t *testing.T) {
	metrics.Register()
	logger, ctx := ktesting.NewTestContext(t)
	cache := schedulercache.New(ctx, nil, false, false)
	node := &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: "gone"}}
	cache.AddNode(logger, node)
	if err := errors.Join(
		cache.AddPod(logger, st.MakePod().UID("bound").Node(node.Name).Obj()),
		cache.AssumePod(logger, st.MakePod().UID("assumed").Node(node.Name).Obj()),
		cache.RemoveNode(logger, node),
	); err != nil {
		t.Fatal(err)
	}
	if pods := podsIn(cache)(); len(pods) != 1 || pods[0].GetUID() != "bound" {
		t.Errorf("got pods %v, want the bound one", pods)
	}
	if nodes := nodesIn(cache)(); len(nodes) != 0 {
		t.Errorf("got nodes %v, want none", nodes)
	}
}
