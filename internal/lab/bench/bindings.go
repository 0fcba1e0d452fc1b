package bench

import (
	"context"
	"errors"
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/embedded"
)

// A bindingWatch follows some pods of one namespace until they are bound.
type bindingWatch struct {
	pods    corev1.PodInterface
	events  watch.Interface
	unbound sets.Set[string]
}

// watchBindings starts from now: an informer would first fetch every existing pod.
func watchBindings(ctx context.Context, client kubernetes.Interface, pods []*v1.Pod) (*bindingWatch, error) {
	namespace := client.CoreV1().Pods(pods[0].Namespace)
	now, err := namespace.List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return nil, err
	}
	events, err := watchtools.NewRetryWatcherWithContext(ctx, now.ResourceVersion, &cache.ListWatch{WatchFuncWithContext: namespace.Watch})
	if err != nil {
		return nil, err
	}
	w := &bindingWatch{pods: namespace, events: events, unbound: sets.New[string]()}
	for _, pod := range pods {
		w.unbound.Insert(pod.Name)
	}
	return w, nil
}

// next returns the next pod that the scheduler binds.
func (w *bindingWatch) next(ctx context.Context, scheduler *embedded.Process) (*v1.Pod, error) {
	stalled := time.After(patience)
	for {
		select {
		case <-scheduler.Done():
			return nil, scheduler.Exited()
		case <-stalled:
			return nil, fmt.Errorf("it bound nothing for %s, with %d pods left; %s:\n%s", patience, w.unbound.Len(), w.describeOne(ctx), scheduler.Tail(15))
		case event, open := <-w.events.ResultChan():
			if !open {
				return nil, errors.Join(ctx.Err(), errors.New("the watch on pods ended"))
			}
			pod, ok := event.Object.(*v1.Pod)
			if !ok {
				return nil, fmt.Errorf("watching pods: %w", apierrors.FromObject(event.Object))
			}
			if pod.Spec.NodeName != "" && w.unbound.Has(pod.Name) {
				w.unbound.Delete(pod.Name)
				return pod, nil
			}
		}
	}
}

// describeOne says what the API server has about one of the pods that were not seen to be bound.
func (w *bindingWatch) describeOne(ctx context.Context) string {
	pod, err := w.pods.Get(ctx, sets.List(w.unbound)[0], metav1.GetOptions{})
	if err != nil {
		return err.Error()
	}
	return fmt.Sprintf("pod %s has the node %q and the message %q", pod.Name, pod.Spec.NodeName, cluster.LastVerdict(pod))
}

func (w *bindingWatch) stop() {
	w.events.Stop()
}
