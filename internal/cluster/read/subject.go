package read

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/metadata"
	deploymentutil "k8s.io/kubernetes/pkg/controller/deployment/util"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
)

// Kind is a kind of object that has pods, or is one.
type Kind struct {
	Name    string
	short   string
	listing listing
}

// Kinds are those that a Subject can have.
var Kinds = []Kind{
	{cluster.KindPod, "po", listingOf(cluster.KindPod)},
	{cluster.KindDeployment, "deploy", listingOf(cluster.KindDeployment)},
	{cluster.KindStatefulSet, "sts", listingOf(cluster.KindStatefulSet)},
	{cluster.KindDaemonSet, "ds", listingOf(cluster.KindDaemonSet)},
	{cluster.KindReplicaSet, "rs", listingOf(cluster.KindReplicaSet)},
	{cluster.KindJob, "job", listingOf(cluster.KindJob)},
	{cluster.KindCronJob, "cj", listingOf(cluster.KindCronJob)},
}

// ParseKind takes a kind as kubectl does: deployment, deployments, deploy or deployment.apps.
func ParseKind(text string) (Kind, error) {
	name, group, qualified := strings.Cut(strings.ToLower(text), ".")
	var known []string
	for _, kind := range Kinds {
		singular := strings.ToLower(kind.Name)
		if slices.Contains([]string{singular, kind.short, kind.listing.resource.Resource}, name) && (!qualified || group == kind.listing.resource.Group) {
			return kind, nil
		}
		known = append(known, singular)
	}
	return Kind{}, fmt.Errorf("unknown kind %q: use one of %s", text, strings.Join(known, ", "))
}

// FindSubject looks up a pod or workload.
func FindSubject(ctx context.Context, source Source, kind Kind, namespace, name string) (*cluster.Subject, error) {
	object, err := source.get(ctx, kind.listing, namespace, name)
	if err != nil {
		return nil, err
	}
	if object == nil {
		return nil, fmt.Errorf("namespace %s has no %s %q", namespace, strings.ToLower(kind.Name), name)
	}
	subject := &cluster.Subject{Ref: cluster.Ref{Kind: kind.Name, Namespace: namespace, Name: name}, Controllers: sets.New(object.(metav1.Object).GetUID())}
	switch o := object.(type) {
	case *v1.Pod:
		subject.Pod = o
	case *batchv1.CronJob:
		err = source.list(ctx, listingOf(cluster.KindJob).named(namespace, ""), func(listed runtime.Object) {
			if job := listed.(*batchv1.Job); metav1.IsControlledBy(job, o) {
				subject.Controllers.Insert(job.UID)
			}
		})
	case *appsv1.Deployment:
		if c := deploymentutil.GetDeploymentCondition(o.Status, appsv1.DeploymentReplicaFailure); c != nil && c.Status == v1.ConditionTrue {
			subject.Failure = cmp.Or(c.Message, c.Reason)
		}
	case *appsv1.ReplicaSet:
		for _, c := range o.Status.Conditions {
			if c.Type == appsv1.ReplicaSetReplicaFailure && c.Status == v1.ConditionTrue {
				subject.Failure = cmp.Or(c.Message, c.Reason)
			}
		}
	}
	return subject, err
}

// Names lists the objects of a kind in a namespace.
func (c *Client) Names(ctx context.Context, kind Kind, namespace string) ([]string, error) {
	return listNames(ctx, c.metadata.Resource(kind.listing.resource).Namespace(namespace))
}

// NamespaceNames lists the namespaces.
func (c *Client) NamespaceNames(ctx context.Context) ([]string, error) {
	return listNames(ctx, c.metadata.Resource(namespaces.resource))
}

// NodeNames lists the nodes.
func (c *Client) NodeNames(ctx context.Context) ([]string, error) {
	return listNames(ctx, c.metadata.Resource(nodes.resource))
}

func listNames(ctx context.Context, resource metadata.ResourceInterface) ([]string, error) {
	objects, err := resource.List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	var found []string
	for i := range objects.Items {
		found = append(found, objects.Items[i].Name)
	}
	return found, nil
}
