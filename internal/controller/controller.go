// Package controller writes a policy's status and metrics, and carries out the planner's moves.
//
// It works in passes. Each takes a snapshot of its informers, and does what that calls for. What a pass must know
// of earlier ones is on the pods, so a restart costs only the time for which faults have been seen.
package controller

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
	metricsclient "k8s.io/metrics/pkg/client/clientset/versioned/typed/metrics/v1beta1"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/plan"
	"github.com/bulkhead-scheduler/bulkhead/internal/usage"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

const (
	// After a pass it rests for minRest, or for restFactor times as long as it has computed if that is more. So changes
	// are taken together, and however many there are, passes use at most a fifth of a core.
	minRest    = 200 * time.Millisecond
	restFactor = 4
	// retryDelay follows a pass in which a write has failed.
	retryDelay = 2 * time.Second
)

type controller struct {
	informers *cluster.Informers
	policies  cache.Store
	status    dynamic.ResourceInterface
	metrics   *metrics
	usage     usage.Reader
	// policy is that of the last pass.
	policy atomic.Pointer[policy.Policy]
	// mover is nil if the controller only reports.
	mover *mover
	// queue has at most one item, which asks for a pass.
	queue workqueue.TypedDelayingInterface[struct{}]
}

// run works until ctx ends.
func run(ctx context.Context, config *rest.Config, metrics *metrics, moves bool) error {
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	objects, err := dynamic.NewForConfig(config)
	if err != nil {
		return err
	}
	metricsClient, err := metricsclient.NewForConfig(config)
	if err != nil {
		return err
	}
	policies := dynamicinformer.NewFilteredDynamicInformer(objects, v1alpha1.Resource, "", 0, cache.Indexers{}, nil).Informer()
	c := &controller{
		informers: cluster.NewInformers(client), policies: policies.GetStore(), status: objects.Resource(v1alpha1.Resource), metrics: metrics,
		queue: workqueue.NewTypedDelayingQueue[struct{}](),
	}
	if moves {
		broadcaster := events.NewBroadcaster(&events.EventSinkImpl{Interface: client.EventsV1()})
		if err := broadcaster.StartRecordingToSinkWithContext(ctx); err != nil {
			return err
		}
		c.mover = newMover(client, broadcaster.NewRecorder(scheme.Scheme, Name), metrics, c.passAt)
	}
	changed := func() { c.queue.Add(struct{}{}) }
	_, err = policies.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: func(any) { changed() }, UpdateFunc: func(_, _ any) { changed() }, DeleteFunc: func(any) { changed() },
	})
	if err := errors.Join(err, c.informers.OnChange(changed)); err != nil {
		return err
	}
	go policies.RunWithContext(ctx)
	c.informers.Start(ctx.Done())
	c.informers.WaitForCacheSync(ctx.Done())
	if cache.WaitForNamedCacheSyncWithContext(ctx, policies.HasSynced) {
		if moves {
			go c.readUsage(ctx, metricsClient)
		}
		c.work(ctx)
	}
	return ctx.Err()
}

func (c *controller) passAt(at time.Time) {
	c.queue.AddAfter(struct{}{}, time.Until(at))
}

func (c *controller) work(ctx context.Context) {
	context.AfterFunc(ctx, c.queue.ShutDown)
	for ctx.Err() == nil {
		item, stopped := c.queue.Get()
		if stopped {
			return
		}
		computed, err := c.pass(ctx)
		if err != nil && ctx.Err() == nil {
			klog.FromContext(ctx).Error(err, "A pass has failed; trying again")
			c.passAt(time.Now().Add(retryDelay))
		}
		c.metrics.passes.Observe(computed.Seconds())
		select {
		case <-ctx.Done():
		case <-time.After(max(minRest, restFactor*computed)):
		}
		c.queue.Done(item)
	}
}

// pass returns how long it has computed, as against waiting for the API server.
func (c *controller) pass(ctx context.Context) (time.Duration, error) {
	began := time.Now()
	stored, _, _ := c.policies.GetByKey(v1alpha1.PolicyName) // a store has no errors
	object, _ := stored.(*unstructured.Unstructured)
	var compiled *policy.Policy
	var unusable error
	if object != nil {
		compiled, unusable = policy.CompileUnstructured(object)
	}
	snapshot := c.informers.Snapshot(compiled, began)
	snapshot.Usage = c.usage.Current()
	c.policy.Store(compiled)
	survey := plan.SurveyOf(snapshot)
	computed := time.Since(began)

	var err error
	if c.mover != nil {
		var planning time.Duration
		planning, err = c.mover.pass(ctx, snapshot, survey)
		computed += planning
	}
	c.metrics.report(survey.Groups)
	if object != nil {
		err = errors.Join(err, c.writeStatus(ctx, object, survey, unusable))
	}
	return computed, err
}
