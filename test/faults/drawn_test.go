//go:build faults

package faults

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/util/retry"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/drain/draintest"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/embedded"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/labtest"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/poll"
	"github.com/bulkhead-scheduler/bulkhead/internal/seq"
)

// startedByTest is a time to become Ready that leaves the pods to drawnRun.start.
const startedByTest = "24h"

// forEachSeed runs a subtest for each seed, once evictions reach the webhook. A drain mostly waits, so more run at once than -parallel would allow.
func forEachSeed(t *testing.T, lab *labtest.Cluster, seeds uint64, sideBySide int, run func(*testing.T, *labtest.Cluster, uint64)) {
	lab.Apply(fmt.Sprintf("{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: %d}", draintest.HighPriority))
	lab.WaitMetrics(lab.Controller, map[string]float64{"bulkhead_controller_webhook_reachable": 1})
	slots := make(chan struct{}, sideBySide)
	var all sync.WaitGroup
	for seed := range seeds {
		slots <- struct{}{}
		all.Go(func() {
			defer func() { <-slots }()
			t.Run(fmt.Sprint(seed), func(t *testing.T) { run(t, lab.For(t), seed) })
		})
	}
	all.Wait()
}

// drawnRun is a drawn cluster on the lab.
type drawnRun struct {
	*labtest.Cluster
	t     *testing.T
	drawn *draintest.Case
}

// create binds the pods to their drawn nodes. No scheduler gets there first, since the nodes still lack the label that the pods select.
func (r *drawnRun) create(namespaceLabels, readyAfter string) {
	ctx, namespace := r.t.Context(), r.drawn.Namespace
	r.AddNamespace(namespace, namespaceLabels)
	var nodes []*v1.Node
	for _, drawn := range r.drawn.Nodes {
		node := nodeLike(drawn, drawn.Name)
		delete(node.Labels, draintest.NodeLabel)
		nodes = append(nodes, node)
	}
	r.AddNodes(nodes...)
	r.createDisks()
	r.createWorkloads(map[string]string{embedded.ReadyAfterAnnotation: readyAfter, embedded.StopAfterAnnotation: "1s"})
	r.placePods(readyAfter == startedByTest)
	for _, budget := range r.drawn.Budgets {
		r.Must(errOf(r.Client.PolicyV1().PodDisruptionBudgets(namespace).Create(ctx, budget, metav1.CreateOptions{})))
	}
	for _, drawn := range r.drawn.Quotas {
		quota := &v1.ResourceQuota{ObjectMeta: drawn.ObjectMeta, Spec: v1.ResourceQuotaSpec{Hard: drawn.Status.Hard}}
		r.Must(errOf(r.Client.CoreV1().ResourceQuotas(namespace).Create(ctx, quota, metav1.CreateOptions{})))
	}
	for _, node := range nodes {
		r.Must(errOf(r.Client.CoreV1().Nodes().Patch(ctx, node.Name, types.MergePatchType, labelPatch(draintest.NodeLabel, namespace), metav1.PatchOptions{})))
	}
	r.Eventually(r.hasStatuses)
}

// nodeLike returns a node for the lab with the size, the taints and the labels of a drawn node.
func nodeLike(drawn *v1.Node, name string) *v1.Node {
	return labtest.Node(name, drawn.Status.Allocatable.Cpu().String(), labels.FormatLabels(drawn.Labels), drawn.Spec.Taints...)
}

var (
	diskSize  = v1.ResourceList{v1.ResourceStorage: resource.MustParse("1Gi")}
	diskClaim = v1.PersistentVolumeClaimSpec{
		AccessModes: []v1.PersistentVolumeAccessMode{v1.ReadWriteOnce}, Resources: v1.VolumeResourceRequirements{Requests: diskSize}, StorageClassName: new(""),
	}
)

// createDisks creates each drawn volume, and the claim that has the volume's name.
func (r *drawnRun) createDisks() {
	ctx, claims := r.t.Context(), r.Client.CoreV1().PersistentVolumeClaims(r.drawn.Namespace)
	for _, object := range r.drawn.Others {
		drawn, isVolume := object.(*v1.PersistentVolume)
		if !isVolume {
			continue
		}
		name := r.drawn.Namespace + "-" + drawn.Name
		volume := &v1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1.PersistentVolumeSpec{
			Capacity: diskSize, AccessModes: diskClaim.AccessModes, NodeAffinity: drawn.Spec.NodeAffinity,
			PersistentVolumeSource: v1.PersistentVolumeSource{CSI: &v1.CSIPersistentVolumeSource{Driver: "lab.bulkhead.dev", VolumeHandle: name}},
		}}
		claim := &v1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: drawn.Name}, Spec: diskClaim}
		claim.Spec.VolumeName = name
		r.Must(errOf(r.Client.CoreV1().PersistentVolumes().Create(ctx, volume, metav1.CreateOptions{})))
		r.Must(errOf(claims.Create(ctx, claim, metav1.CreateOptions{})))
	}
	r.Eventually(func(ctx context.Context) error {
		list, err := claims.List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		return poll.Unless(!slices.ContainsFunc(list.Items, func(claim v1.PersistentVolumeClaim) bool { return claim.Status.Phase != v1.ClaimBound }))
	})
}

func (r *drawnRun) createWorkloads(podAnnotations map[string]string) {
	ctx, apps := r.t.Context(), r.Client.AppsV1()
	complete := func(meta *metav1.ObjectMeta, spec *v1.PodSpec) {
		meta.Annotations, spec.Containers[0].Image = podAnnotations, "main"
	}
	for _, controller := range r.drawn.Controllers {
		switch drawn := controller.(type) {
		case *appsv1.Deployment:
			d := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: drawn.Name}, Spec: *drawn.Spec.DeepCopy()}
			complete(&d.Spec.Template.ObjectMeta, &d.Spec.Template.Spec)
			r.Must(errOf(apps.Deployments(drawn.Namespace).Create(ctx, d, metav1.CreateOptions{})))
		case *appsv1.StatefulSet:
			set := &appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Name: drawn.Name}, Spec: *drawn.Spec.DeepCopy()}
			complete(&set.Spec.Template.ObjectMeta, &set.Spec.Template.Spec)
			for i := range set.Spec.VolumeClaimTemplates {
				set.Spec.VolumeClaimTemplates[i].Spec = diskClaim
			}
			r.Must(errOf(apps.StatefulSets(drawn.Namespace).Create(ctx, set, metav1.CreateOptions{})))
		}
	}
	for _, drawn := range seq.Filter(r.drawn.Pods, isBare) {
		pod := drawn.DeepCopy()
		pod.UID, pod.Spec.NodeName = "", ""
		complete(&pod.ObjectMeta, &pod.Spec)
		r.Eventually(func(ctx context.Context) error { // a new namespace lacks its ServiceAccount for a moment
			return errOf(r.Client.CoreV1().Pods(pod.Namespace).Create(ctx, pod, metav1.CreateOptions{}))
		})
	}
}

func isBare(pod *v1.Pod) bool {
	return len(pod.OwnerReferences) == 0
}

func appOf(pod *v1.Pod) string {
	return pod.Labels["app"]
}

// standsFor reports whether a pod of the lab can be the drawn pod. Only a ReplicaSet's pods are interchangeable.
func standsFor(pod, drawn *v1.Pod) bool {
	return appOf(pod) == appOf(drawn) && (drawn.GenerateName != "" || pod.Name == drawn.Name)
}

// placePods binds a pod for each drawn pod. If it starts the pods too, it first makes them all Ready, for a StatefulSet may wait for that.
func (r *drawnRun) placePods(starts bool) {
	ctx, client := r.t.Context(), r.Client.CoreV1().Pods(r.drawn.Namespace)
	var unready []*v1.Pod
	for _, drawn := range r.drawn.Pods {
		var pod *v1.Pod
		r.Eventually(func(ctx context.Context) error {
			list, err := client.List(ctx, metav1.ListOptions{LabelSelector: "app=" + appOf(drawn), FieldSelector: "spec.nodeName="})
			if err != nil {
				return err
			}
			i := slices.IndexFunc(list.Items, func(pod v1.Pod) bool { return standsFor(&pod, drawn) })
			if i < 0 {
				return fmt.Errorf("no pod stands for %s", drawn.Name)
			}
			pod = &list.Items[i]
			return nil
		})
		r.Must(client.Bind(ctx, &v1.Binding{ObjectMeta: metav1.ObjectMeta{Name: pod.Name}, Target: v1.ObjectReference{Name: drawn.Spec.NodeName}}, metav1.CreateOptions{}))
		if starts {
			r.Must(r.start(ctx, pod, v1.ConditionTrue))
		}
		if !podutil.IsPodReady(drawn) {
			unready = append(unready, pod)
		}
	}
	for _, pod := range unready {
		r.Must(r.start(ctx, pod, v1.ConditionFalse))
	}
}

// start does the kubelet's part: it makes the pod run, Ready or not. The pod may have gone.
func (r *drawnRun) start(ctx context.Context, pod *v1.Pod, ready v1.ConditionStatus) error {
	client := r.Client.CoreV1().Pods(pod.Namespace)
	err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		stored, err := client.Get(ctx, pod.Name, metav1.GetOptions{})
		if err != nil || stored.UID != pod.UID {
			return err
		}
		stored.Status.Phase, stored.Status.StartTime = v1.PodRunning, new(metav1.Now())
		podutil.UpdatePodCondition(&stored.Status, &v1.PodCondition{Type: v1.PodReady, Status: ready})
		return errOf(client.UpdateStatus(ctx, stored, metav1.UpdateOptions{}))
	})
	return unlessGone(err)
}

func unlessGone(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// hasStatuses checks that the controllers have counted the drawn pods.
func (r *drawnRun) hasStatuses(ctx context.Context) error {
	deployments, err1 := r.Client.AppsV1().Deployments(r.drawn.Namespace).List(ctx, metav1.ListOptions{})
	sets, err2 := r.Client.AppsV1().StatefulSets(r.drawn.Namespace).List(ctx, metav1.ListOptions{})
	quotas, err3 := r.Client.CoreV1().ResourceQuotas(r.drawn.Namespace).List(ctx, metav1.ListOptions{})
	if err := errors.Join(err1, err2, err3); err != nil {
		return err
	}
	available := map[string]int32{}
	for _, d := range deployments.Items {
		available[d.Name] = d.Status.AvailableReplicas
	}
	for _, set := range sets.Items {
		available[set.Name] = set.Status.AvailableReplicas
	}
	for app, count := range available {
		if int(count) != len(seq.Filter(r.drawn.PodsOf(app), podutil.IsPodReady)) {
			return fmt.Errorf("%s has %d available pods", app, count)
		}
	}
	for _, quota := range quotas.Items {
		if used := quota.Status.Used.Pods().Value(); int(used) != len(r.drawn.Pods) {
			return fmt.Errorf("the quota has counted %d pods", used)
		}
	}
	return nil
}

func (r *drawnRun) cordon(ctx context.Context, node string) error {
	return errOf(r.Client.CoreV1().Nodes().Patch(ctx, node, types.MergePatchType, []byte(`{"spec": {"unschedulable": true}}`), metav1.PatchOptions{}))
}

// evict asks once for each pod's eviction. It reports whether Bulkhead has held any.
func (r *drawnRun) evict(ctx context.Context, pods []*v1.Pod) (isHeld bool, _ error) {
	for _, pod := range pods {
		eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}, DeleteOptions: metav1.NewPreconditionDeleteOptions(string(pod.UID))}
		err := r.Client.CoreV1().RESTClient().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").MaxRetries(0).Body(eviction).Do(ctx).Error()
		switch {
		case err == nil || apierrors.IsNotFound(err) || apierrors.IsConflict(err):
		case apierrors.IsTooManyRequests(err):
			isHeld = isHeld || strings.Contains(err.Error(), "admission webhook")
		case !strings.Contains(err.Error(), "more than one PodDisruptionBudget"):
			return false, err
		}
	}
	return isHeld, nil
}

// podWatch has the pods of a drawn cluster, as of the last event that it was given.
type podWatch struct {
	watch.Interface
	all   []*v1.Pod
	byUID map[types.UID]*v1.Pod
}

func (r *drawnRun) watchPods(ctx context.Context) (*podWatch, error) {
	client := r.Client.CoreV1().Pods(r.drawn.Namespace)
	list, err := client.List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	w := &podWatch{byUID: map[types.UID]*v1.Pod{}}
	for _, pod := range list.Items {
		w.byUID[pod.UID] = &pod
	}
	w.all = slices.Collect(maps.Values(w.byUID))
	w.Interface, err = client.Watch(ctx, metav1.ListOptions{ResourceVersion: list.ResourceVersion})
	return w, err
}

// apply takes the watch's next event. A scheduler's new message about a Pending pod is no progress, since it changes with the other seeds' nodes.
func (w *podWatch) apply(event watch.Event) (isProgress bool, _ error) {
	pod, isPod := event.Object.(*v1.Pod)
	if !isPod {
		return false, fmt.Errorf("the watch has ended: %v", event.Object)
	}
	w.byUID[pod.UID] = pod
	if event.Type == watch.Deleted {
		delete(w.byUID, pod.UID)
	}
	w.all = slices.Collect(maps.Values(w.byUID))
	return event.Type != watch.Modified || !cluster.IsPending(pod), nil
}
