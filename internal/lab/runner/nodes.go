package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	nodeutil "k8s.io/kubernetes/pkg/util/node"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/observe"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/scenario"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

func (r *Run) setUp(ctx context.Context, s *scenario.Scenario) error {
	for _, step := range s.Spec.Steps {
		for i := 0; step.Apply != nil && i < len(step.Apply.Objects) && r.comingPolicy == nil; i++ {
			r.comingPolicy, _ = policy.CompileUnstructured(step.Apply.Objects[i]) // nil for any other kind
		}
	}
	if s.Policy != nil {
		if err := r.applyObject(ctx, s.Policy.DeepCopy(), &scenario.Apply{}); err != nil {
			return err
		}
	}
	return r.addNodes(ctx, s.Spec.Nodes)
}

func (r *Run) addNodes(ctx context.Context, descriptions []scenario.Node) error {
	nodes := scenario.Nodes(descriptions)
	if len(nodes) == 0 {
		return nil
	}
	waiting := sets.New[string]()
	for _, node := range nodes {
		waiting.Insert(node.Name)
	}
	if err := r.cluster.AddNodes(ctx, nodes); err != nil {
		return err
	}
	return r.await(ctx, func(ctx context.Context) error {
		list, err := r.client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		for i, node := range list.Items {
			if nodeutil.IsNodeReady(&list.Items[i]) && !slices.ContainsFunc(node.Spec.Taints, isNotReady) {
				waiting.Delete(node.Name)
			}
		}
		if len(waiting) > 0 {
			return fmt.Errorf("node %s is not Ready", sets.List(waiting)[0])
		}
		return nil
	})
}

func isNotReady(taint v1.Taint) bool {
	return taint.Key == v1.TaintNodeNotReady
}

func (r *Run) removeNodes(ctx context.Context, names []string) error {
	for _, name := range names {
		if err := r.cluster.RemoveNode(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

func (r *Run) addStaticPod(ctx context.Context, static *scenario.StaticPod) error {
	pod := static.Pod.DeepCopy()
	pod.Namespace = cmp.Or(pod.Namespace, metav1.NamespaceDefault)
	r.cluster.Adapt(&pod.Spec)
	if _, err := r.ensureNamespace(ctx, pod.Namespace); err != nil {
		return err
	}
	return r.cluster.AddStaticPod(ctx, static.Node, pod)
}

func (r *Run) finish(ctx context.Context, pods scenario.Pods) error {
	snapshot, err := r.look(ctx)
	if err != nil {
		return err
	}
	running := slices.DeleteFunc(snapshot.Select(pods), func(pod observe.Pod) bool { return pod.State != observe.Running })
	if len(running) == 0 {
		return errors.New("no running pod matches")
	}
	for _, pod := range running {
		object, err := r.client.CoreV1().Pods(pod.Namespace).Get(ctx, pod.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if err := r.cluster.FinishPod(ctx, object); err != nil {
			return err
		}
	}
	return nil
}
