//go:build faults

package faults

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/embedded"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/labtest"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

const (
	registry  = "/registry/"
	podKeys   = registry + "pods/"
	nodeKeys  = registry + "minions/"
	policyKey = registry + "bulkhead.dev/placementpolicies/cluster"
	markKey   = registry + "configmaps/default/mark-"
)

// A witness feeds a checker from etcd. Unlike watches on the API server, that gives every write to every kind
// in one order, and has no gap when the API server restarts.
type witness struct {
	cluster *labtest.Cluster

	mu       sync.Mutex
	checker  *checker
	lastMark string
	err      error
}

// newWitness must be called before the cluster gets nodes, pods or a policy.
func newWitness(t *testing.T, cluster *labtest.Cluster, lag time.Duration) *witness {
	etcd, err := clientv3.New(clientv3.Config{Endpoints: []string{"unix://" + filepath.Join(cluster.Dir, embedded.EtcdSocket)}})
	cluster.Must(err)
	w := &witness{cluster: cluster, checker: newChecker(lag)}
	writes := etcd.Watch(t.Context(), registry, clientv3.WithPrefix(), clientv3.WithPrevKV(), clientv3.WithCreatedNotify())
	<-writes
	var reading sync.WaitGroup
	reading.Go(func() {
		for response := range writes {
			w.record(response)
		}
	})
	t.Cleanup(func() {
		reading.Wait()
		_ = etcd.Close()
	})
	return w
}

func (w *witness) record(response clientv3.WatchResponse) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err == nil {
		w.err = response.Err()
	}
	for _, event := range response.Events {
		value, gone := event.Kv.Value, event.Type == clientv3.EventTypeDelete
		if gone {
			value = event.PrevKv.Value
		}
		if err := w.recordWrite(string(event.Kv.Key), value, gone); err != nil {
			w.err = fmt.Errorf("%s: %w", event.Kv.Key, err)
		}
	}
}

func (w *witness) recordWrite(key string, value []byte, gone bool) error {
	switch {
	case strings.HasPrefix(key, markKey):
		w.lastMark = key
	case key == policyKey:
		var policy v1alpha1.PlacementPolicy
		if err := json.Unmarshal(value, &policy); err != nil {
			return err
		}
		var namespaces []string
		for _, name := range policy.Spec.Groups[0].Pods[0].Namespaces {
			namespaces = append(namespaces, string(name))
		}
		w.checker.sawPolicy(time.Now(), namespaces)
	case strings.HasPrefix(key, podKeys), strings.HasPrefix(key, nodeKeys):
		object, _, err := scheme.Codecs.UniversalDeserializer().Decode(value, nil, nil)
		switch object := object.(type) {
		case *v1.Pod:
			w.checker.sawPod(time.Now(), object, gone)
		case *v1.Node:
			w.checker.sawNode(time.Now(), object, gone)
		}
		return err
	}
	return nil
}

// look lends out the checker, which may be a little behind.
func (w *witness) look(at func(*checker) error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err != nil {
		return w.err
	}
	return at(w.checker)
}

// catchUp returns once the checker has seen every write made so far.
func (w *witness) catchUp(ctx context.Context) {
	mark, err := w.cluster.Client.CoreV1().ConfigMaps(metav1.NamespaceDefault).Create(ctx,
		&v1.ConfigMap{ObjectMeta: metav1.ObjectMeta{GenerateName: "mark-"}}, metav1.CreateOptions{})
	w.cluster.Must(err)
	w.cluster.Eventually(func(context.Context) error {
		return w.look(func(*checker) error {
			if !strings.HasSuffix(w.lastMark, mark.Name) {
				return fmt.Errorf("the witness has not seen %s", mark.Name)
			}
			return nil
		})
	})
}

// snapshot is for reading the checker's counts and violations.
func (w *witness) snapshot() (copied checker, pending int) {
	w.cluster.Must(w.look(func(c *checker) error {
		copied, pending = *c, c.pending()
		return nil
	}))
	return copied, pending
}
