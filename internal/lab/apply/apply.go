// Package apply sends objects of any kind to a cluster, as kubectl apply --server-side does.
package apply

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/poll"
	"github.com/bulkhead-scheduler/bulkhead/internal/userfile"
)

const (
	// MaxFileSize bounds a manifest. The largest charts in common use print about 5 MiB.
	MaxFileSize = 16 * userfile.MiB

	fieldManager = "bulkhead-lab"
)

// Parse returns the objects of a manifest, in order. The name appears in errors.
func Parse(name string, manifest io.Reader) ([]*unstructured.Unstructured, error) {
	documents, err := userfile.Parse(name, manifest, MaxFileSize)
	if err != nil {
		return nil, err
	}
	objects := make([]*unstructured.Unstructured, len(documents))
	for i, document := range documents {
		if objects[i], err = Object(document); err != nil {
			return nil, err
		}
	}
	return objects, nil
}

// Object returns the document as an object that has a type and a name.
func Object(document userfile.Document) (*unstructured.Unstructured, error) {
	if document.APIVersion == "" || document.Kind == "" {
		return nil, document.Errorf("apiVersion and kind are required")
	}
	object := &unstructured.Unstructured{}
	if err := json.Unmarshal(document.JSON, &object.Object); err != nil {
		return nil, document.Errorf("%w", err)
	}
	object.SetAPIVersion(document.APIVersion)
	object.SetKind(document.Kind)
	if object.GetName() == "" && object.GetGenerateName() == "" {
		return nil, document.Errorf("metadata.name is required, as a string")
	}
	return object, nil
}

// Client reaches every kind that a cluster serves.
type Client struct {
	Dynamic dynamic.Interface
	mapper  *restmapper.DeferredDiscoveryRESTMapper
}

// New returns a Client for the cluster.
func New(config *rest.Config) (*Client, error) {
	objects, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	kinds, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	return &Client{Dynamic: objects, mapper: restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(kinds))}, nil
}

// Mapping returns where the cluster keeps a kind. If it does not, the error satisfies meta.IsNoMatchError.
func (c *Client) Mapping(kind schema.GroupVersionKind) (*meta.RESTMapping, error) {
	mapping, err := c.mapper.RESTMapping(kind.GroupKind(), kind.Version)
	if meta.IsNoMatchError(err) {
		c.mapper.Reset()
		return c.mapper.RESTMapping(kind.GroupKind(), kind.Version)
	}
	return mapping, err
}

// Find is Mapping for a kind as kubectl takes it, such as "deployment" or "nodepools.karpenter.sh".
func (c *Client) Find(name string) (*meta.RESTMapping, error) {
	kind, err := c.mapper.KindFor(schema.ParseGroupResource(name).WithVersion(""))
	if err != nil {
		return nil, err
	}
	return c.Mapping(kind)
}

// Resource returns the client for a mapping. The namespace counts only for a namespaced kind; empty means "default".
func (c *Client) Resource(mapping *meta.RESTMapping, namespace string) dynamic.ResourceInterface {
	if mapping.Scope.Name() == meta.RESTScopeNameRoot {
		return c.Dynamic.Resource(mapping.Resource)
	}
	if namespace == "" {
		namespace = metav1.NamespaceDefault
	}
	return c.Dynamic.Resource(mapping.Resource).Namespace(namespace)
}

// Apply creates or updates the objects in order. After a CRD it waits until the new kind is served.
func (c *Client) Apply(ctx context.Context, objects ...*unstructured.Unstructured) error {
	for _, object := range objects {
		if err := c.apply(ctx, object); err != nil {
			return fmt.Errorf("%s %s: %w", object.GetKind(), object.GetName(), err)
		}
	}
	return nil
}

func (c *Client) apply(ctx context.Context, object *unstructured.Unstructured) error {
	mapping, err := c.Mapping(object.GroupVersionKind())
	if err != nil {
		return err
	}
	resource := c.Resource(mapping, object.GetNamespace())
	_, err = resource.Apply(ctx, object.GetName(), object, metav1.ApplyOptions{FieldManager: fieldManager, Force: true})
	// Charts often repeat an environment variable or a port. That is valid, but cannot be merged.
	if err != nil && strings.Contains(err.Error(), "duplicate entries for key") {
		_, err = resource.Create(ctx, object, metav1.CreateOptions{FieldManager: fieldManager})
	}
	if err != nil || object.GetKind() != "CustomResourceDefinition" {
		return err
	}
	return c.waitServed(ctx, object)
}

// waitServed asks for the kind itself: the mapper may still know it from a CRD of the same name that was deleted.
func (c *Client) waitServed(ctx context.Context, crd *unstructured.Unstructured) error {
	group, _, _ := unstructured.NestedString(crd.Object, "spec", "group")
	kind, _, _ := unstructured.NestedString(crd.Object, "spec", "names", "kind")
	return poll.Until(ctx, time.Minute, func(ctx context.Context) error {
		mapping, err := c.Mapping(schema.GroupVersionKind{Group: group, Kind: kind})
		if err == nil {
			_, err = c.Resource(mapping, "").List(ctx, metav1.ListOptions{Limit: 1})
		}
		return err
	})
}
