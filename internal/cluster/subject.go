package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/metadata"
)

// Kind is a kind of object that has pods, or is one.
type Kind struct {
	Name     string
	short    string
	resource schema.GroupVersionResource
}

// Kinds are those that a Subject can have.
var Kinds = []Kind{
	{KindPod, "po", v1.SchemeGroupVersion.WithResource("pods")},
	{KindDeployment, "deploy", appsv1.SchemeGroupVersion.WithResource("deployments")},
	{KindStatefulSet, "sts", appsv1.SchemeGroupVersion.WithResource("statefulsets")},
	{KindDaemonSet, "ds", appsv1.SchemeGroupVersion.WithResource("daemonsets")},
	{KindReplicaSet, "rs", appsv1.SchemeGroupVersion.WithResource("replicasets")},
	{KindJob, "job", batchv1.SchemeGroupVersion.WithResource("jobs")},
	{KindCronJob, "cj", batchv1.SchemeGroupVersion.WithResource("cronjobs")},
}

// ParseKind takes a kind as kubectl does: deployment, deployments, deploy or deployment.apps.
func ParseKind(text string) (Kind, error) {
	name, group, qualified := strings.Cut(strings.ToLower(text), ".")
	var known []string
	for _, kind := range Kinds {
		singular := strings.ToLower(kind.Name)
		if slices.Contains([]string{singular, kind.short, kind.resource.Resource}, name) && (!qualified || group == kind.resource.Group) {
			return kind, nil
		}
		known = append(known, singular)
	}
	return Kind{}, fmt.Errorf("unknown kind %q: use one of %s", text, strings.Join(known, ", "))
}

// Subject is a pod or workload that a user has named.
type Subject struct {
	Ref
	// Pod is set if the subject is one. It may have finished, and then is in no snapshot.
	Pod *v1.Pod
	// Failure is why the controller cannot create pods, if it says so.
	Failure string

	// Controllers has the subject's UID and, for a CronJob, those of its Jobs.
	Controllers sets.Set[types.UID]
}

// Subject looks up a pod or workload.
func (c *Client) Subject(ctx context.Context, kind Kind, namespace, name string) (*Subject, error) {
	object, err := c.dynamic.Resource(kind.resource).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("namespace %s has no %s %q", namespace, strings.ToLower(kind.Name), name)
	} else if err != nil {
		return nil, c.explain(err, "get", kind.resource.Resource)
	}
	subject := &Subject{Ref: Ref{kind.Name, namespace, name}, Controllers: sets.New(object.GetUID())}
	switch kind.Name {
	case KindPod:
		subject.Pod = &v1.Pod{}
		return subject, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, subject.Pod)
	case KindCronJob:
		return subject, c.addJobs(ctx, subject, object)
	default:
		subject.Failure, err = replicaFailure(object)
		return subject, err
	}
}

func (c *Client) addJobs(ctx context.Context, subject *Subject, cronJob metav1.Object) error {
	jobs, err := c.typed.BatchV1().Jobs(subject.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return c.explain(err, "list", "jobs")
	}
	for i := range jobs.Items {
		if metav1.IsControlledBy(&jobs.Items[i], cronJob) {
			subject.Controllers.Insert(jobs.Items[i].UID)
		}
	}
	return nil
}

func replicaFailure(object *unstructured.Unstructured) (string, error) {
	var workload struct {
		Status struct {
			Conditions []metav1.Condition `json:"conditions"`
		} `json:"status"`
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &workload); err != nil {
		return "", err
	}
	for _, condition := range workload.Status.Conditions {
		if condition.Type == string(appsv1.DeploymentReplicaFailure) && condition.Status == metav1.ConditionTrue {
			return condition.Message, nil
		}
	}
	return "", nil
}

// Names lists the objects of a kind in a namespace.
func (c *Client) Names(ctx context.Context, kind Kind, namespace string) ([]string, error) {
	return listNames(ctx, c.metadata.Resource(kind.resource).Namespace(namespace))
}

// NamespaceNames lists the namespaces.
func (c *Client) NamespaceNames(ctx context.Context) ([]string, error) {
	return listNames(ctx, c.metadata.Resource(v1.SchemeGroupVersion.WithResource("namespaces")))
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
