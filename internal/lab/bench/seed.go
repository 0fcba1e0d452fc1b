package bench

import (
	"context"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/embedded"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

// writers is enough concurrent requests for etcd to batch its commits.
const writers = 32

// A seeder writes a layout to an API server.
type seeder struct {
	client  kubernetes.Interface
	dynamic dynamic.Interface

	mu     sync.Mutex
	owners map[string]types.UID
}

func newSeeder(cluster *embedded.Cluster) *seeder {
	return &seeder{client: cluster.Client, dynamic: cluster.Objects.Dynamic, owners: map[string]types.UID{}}
}

// seed creates all but the unbound pods.
func (s *seeder) seed(ctx context.Context, l *layout) error {
	if err := s.createPolicy(ctx, l.workload.policy()); err != nil {
		return fmt.Errorf("creating the policy: %w", err)
	}
	if err := each(ctx, []string{infra, app, agents}, s.createNamespace); err != nil {
		return fmt.Errorf("creating namespaces: %w", err)
	}
	if err := each(ctx, l.nodes, s.createNode); err != nil {
		return fmt.Errorf("creating nodes: %w", err)
	}
	if err := each(ctx, l.replicaSets, s.createReplicaSet); err != nil {
		return fmt.Errorf("creating ReplicaSets: %w", err)
	}
	if err := each(ctx, l.daemonSets, s.createDaemonSet); err != nil {
		return fmt.Errorf("creating DaemonSets: %w", err)
	}
	if err := each(ctx, priorityClasses(), s.createPriorityClass); err != nil {
		return fmt.Errorf("creating PriorityClasses: %w", err)
	}
	if err := each(ctx, l.budgets, s.createBudget); err != nil {
		return fmt.Errorf("creating PodDisruptionBudgets: %w", err)
	}
	return s.createPods(ctx, l.existing)
}

func (s *seeder) createPriorityClass(ctx context.Context, class *schedulingv1.PriorityClass) error {
	_, err := s.client.SchedulingV1().PriorityClasses().Create(ctx, class, metav1.CreateOptions{})
	return err
}

// createBudget leaves the status empty, which allows no disruption. No controller runs that would write another.
func (s *seeder) createBudget(ctx context.Context, budget *policyv1.PodDisruptionBudget) error {
	_, err := s.client.PolicyV1().PodDisruptionBudgets(budget.Namespace).Create(ctx, budget, metav1.CreateOptions{})
	return err
}

func (s *seeder) createPolicy(ctx context.Context, policy *v1alpha1.PlacementPolicy) error {
	object, err := runtime.DefaultUnstructuredConverter.ToUnstructured(policy)
	if err != nil {
		return err
	}
	_, err = s.dynamic.Resource(v1alpha1.Resource).Create(ctx, &unstructured.Unstructured{Object: object}, metav1.CreateOptions{})
	return err
}

func (s *seeder) createNamespace(ctx context.Context, name string) error {
	_, err := s.client.CoreV1().Namespaces().Create(ctx, &v1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	return err
}

func (s *seeder) createNode(ctx context.Context, node *v1.Node) error {
	_, err := s.client.CoreV1().Nodes().Create(ctx, node, metav1.CreateOptions{})
	return err
}

func (s *seeder) createReplicaSet(ctx context.Context, set *appsv1.ReplicaSet) error {
	return s.rememberOwner(s.client.AppsV1().ReplicaSets(set.Namespace).Create(ctx, set, metav1.CreateOptions{}))
}

func (s *seeder) createDaemonSet(ctx context.Context, set *appsv1.DaemonSet) error {
	return s.rememberOwner(s.client.AppsV1().DaemonSets(set.Namespace).Create(ctx, set, metav1.CreateOptions{}))
}

func (s *seeder) rememberOwner(owner metav1.Object, err error) error {
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.owners[owner.GetName()] = owner.GetUID()
	return nil
}

// createPods comes after every owner has been created.
func (s *seeder) createPods(ctx context.Context, pods []*v1.Pod) error {
	return each(ctx, pods, func(ctx context.Context, pod *v1.Pod) error {
		pod = pod.DeepCopy()
		pod.OwnerReferences[0].UID = s.owners[pod.OwnerReferences[0].Name]
		client := s.client.CoreV1().Pods(pod.Namespace)
		created, err := client.Create(ctx, pod, metav1.CreateOptions{})
		if err == nil && pod.Status.StartTime != nil {
			created.Status.StartTime = pod.Status.StartTime
			_, err = client.UpdateStatus(ctx, created, metav1.UpdateOptions{})
		}
		if err != nil {
			return fmt.Errorf("creating pod %s: %w", pod.Name, err)
		}
		return nil
	})
}

func (s *seeder) deletePods(ctx context.Context, pods []*v1.Pod) error {
	return each(ctx, pods, func(ctx context.Context, pod *v1.Pod) error {
		if err := s.client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, *metav1.NewDeleteOptions(0)); err != nil {
			return fmt.Errorf("deleting pod %s: %w", pod.Name, err)
		}
		return nil
	})
}

// each stops at the first error.
func each[T any](ctx context.Context, items []T, do func(context.Context, T) error) error {
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(writers)
	for _, item := range items {
		if running.Err() != nil {
			break
		}
		group.Go(func() error { return do(running, item) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}
