package component

import (
	"context"
	"net/http"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/events"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/embedded"
)

// runFloor hears of every change to a pod from now on, and keeps none.
func runFloor(kubeconfig, address string) error {
	ctx := context.Background()
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return err
	}
	config.QPS, config.ContentType = -1, runtime.ContentTypeProtobuf
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	broadcaster := events.NewBroadcaster(&events.EventSinkImpl{Interface: client.EventsV1()})
	if err := broadcaster.StartRecordingToSinkWithContext(ctx); err != nil {
		return err
	}
	recorder, pods := broadcaster.NewRecorder(scheme.Scheme, embedded.FloorProgram), client.CoreV1().Pods(v1.NamespaceAll)
	now, err := pods.List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return err
	}
	changes, err := watchtools.NewRetryWatcherWithContext(ctx, now.ResourceVersion, &cache.ListWatch{WatchFuncWithContext: pods.Watch})
	if err != nil {
		return err
	}
	go func() {
		for change := range changes.ResultChan() {
			if pod, ok := change.Object.(*v1.Pod); ok && change.Type == watch.Added && pod.Annotations[embedded.FloorAnnotation] != "" {
				go bind(ctx, client, recorder, pod)
			}
		}
	}()
	routes := http.NewServeMux()
	routes.HandleFunc("/readyz", func(http.ResponseWriter, *http.Request) {})
	return (&http.Server{Addr: address, Handler: routes, ReadHeaderTimeout: time.Minute}).ListenAndServe()
}

// inFlight is about what a real scheduler has. With no bound, a burst would open more connections.
var inFlight = make(chan struct{}, 16)

func bind(ctx context.Context, client kubernetes.Interface, recorder events.EventRecorder, pod *v1.Pod) {
	inFlight <- struct{}{}
	defer func() { <-inFlight }()
	node := pod.Annotations[embedded.FloorAnnotation]
	binding := &v1.Binding{ObjectMeta: metav1.ObjectMeta{Name: pod.Name, UID: pod.UID}, Target: v1.ObjectReference{Kind: "Node", Name: node}}
	if err := client.CoreV1().Pods(pod.Namespace).Bind(ctx, binding, metav1.CreateOptions{}); err != nil {
		utilruntime.HandleErrorWithContext(ctx, err, "Cannot bind a pod")
		return
	}
	recorder.Eventf(pod, nil, v1.EventTypeNormal, "Scheduled", "Binding", "Successfully assigned %v/%v to %v", pod.Namespace, pod.Name, node)
}
