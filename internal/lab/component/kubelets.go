package component

import (
	"context"
	_ "embed"
	"os"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/kubernetes/pkg/controller/podgc"
	podstages "sigs.k8s.io/kwok/kustomize/stage/pod/fast"
	"sigs.k8s.io/kwok/pkg/apis/internalversion"
	kwokv1alpha1 "sigs.k8s.io/kwok/pkg/apis/v1alpha1"
	"sigs.k8s.io/kwok/pkg/kwok/controllers"
	kwoklog "sigs.k8s.io/kwok/pkg/log"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/embedded"
	"github.com/bulkhead-scheduler/bulkhead/internal/userfile"
)

//go:embed stages.yaml
var labStages string

// readyDelay is one more field for the spec of kwok's stage that starts a pod.
const readyDelay = `
  delay:
    durationFrom: {expressionFrom: '.metadata.annotations["` + embedded.ReadyAfterAnnotation + `"] // "0s"'}
`

// runKubelets has kwok play the kubelet of every node. It holds no leases and sends no heartbeats:
// the lab's node-lifecycle controller is told not to expect any.
func runKubelets(kubeconfig string) error {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return err
	}
	config.QPS = -1
	config.ContentType = runtime.ContentTypeProtobuf
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	stages, err := loadStages()
	if err != nil {
		return err
	}
	kubelets, err := controllers.NewController(controllers.Config{
		TypedClient:               client,
		RESTClient:                client.RESTClient(),
		ManageAllNodes:            true,
		LocalStages:               stages,
		CIDR:                      "10.128.0.1/9",
		NodeIP:                    "127.0.0.1",
		NodePlayStageParallelism:  4,
		PodPlayStageParallelism:   8,
		PodsOnNodeSyncParallelism: 2,
	})
	if err != nil {
		return err
	}
	ctx := kwoklog.NewContext(context.Background(), kwoklog.NewLogger(os.Stderr, kwoklog.LevelWarn))
	if err := kubelets.Start(ctx); err != nil {
		return err
	}

	// The controller manager's own collector takes a minute over the pods of a removed node, and has no flag for it.
	factory := informers.NewSharedInformerFactory(client, 0)
	collector := podgc.NewPodGCInternal(ctx, client, factory.Core().V1().Pods(), factory.Core().V1().Nodes(), 0, time.Second, time.Second)
	factory.Start(ctx.Done())
	collector.Run(ctx)
	return ctx.Err()
}

func loadStages() (map[internalversion.StageResourceRef][]*internalversion.Stage, error) {
	documents, err := userfile.Parse("stages.yaml", strings.NewReader(labStages+"\n---\n"+podstages.DefaultPodReady+readyDelay), userfile.MiB)
	if err != nil {
		return nil, err
	}
	stages := map[internalversion.StageResourceRef][]*internalversion.Stage{}
	for _, document := range documents {
		var versioned kwokv1alpha1.Stage
		if err := document.Decode(&versioned); err != nil {
			return nil, err
		}
		kwokv1alpha1.SetObjectDefaults_Stage(&versioned)
		stage, err := internalversion.ConvertToInternalStage(&versioned)
		if err != nil {
			return nil, err
		}
		stages[stage.Spec.ResourceRef] = append(stages[stage.Spec.ResourceRef], stage)
	}
	return stages, nil
}
