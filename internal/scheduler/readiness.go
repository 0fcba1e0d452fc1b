package scheduler

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/client-go/kubernetes"
	"k8s.io/klog/v2"
	appconfig "k8s.io/kubernetes/cmd/kube-scheduler/app/config"

	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

const readinessInterval = 5 * time.Second

// readiness fails /readyz while the CRD or a permission is missing, and says in the log what to mend.
// Upstream's server takes no further checks, so it stands in the one place that every request passes: the authorizer.
type readiness struct {
	authorizer.Authorizer
	client      kubernetes.Interface
	permissions *permissions
	// problem is empty when all is well.
	problem atomic.Pointer[string]
}

func watchReadiness(ctx context.Context, config *appconfig.CompletedConfig) error {
	needed, err := newPermissions(config.ComponentConfig.LeaderElection)
	if err != nil {
		return err
	}
	r := &readiness{Authorizer: config.Authorization.Authorizer, client: config.Client, permissions: needed}
	r.problem.Store(new("the CRD and permissions have not been checked yet"))
	if r.Authorizer != nil {
		config.Authorization.Authorizer = r
	}
	go wait.UntilWithContext(ctx, r.refresh, readinessInterval)
	return nil
}

func (r *readiness) Authorize(ctx context.Context, request authorizer.Attributes) (authorizer.Decision, string, error) {
	if problem := *r.problem.Load(); problem != "" && request.GetPath() == "/readyz" {
		return authorizer.DecisionNoOpinion, "", errors.New("not ready: " + problem)
	}
	return r.Authorizer.Authorize(ctx, request)
}

// refresh keeps its last verdict when it cannot ask: the scheduler's own informers report a lost connection.
func (r *readiness) refresh(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	logger := klog.FromContext(ctx)
	problem, err := r.check(ctx)
	if err != nil {
		logger.V(2).Info("Could not check the CRD and permissions", "err", err)
		return
	}
	switch before := *r.problem.Swap(&problem); problem {
	case before:
	case "":
		logger.Info("The CRD and all permissions are in place")
	default:
		logger.Error(nil, "Not ready: "+problem)
	}
}

func (r *readiness) check(ctx context.Context) (string, error) {
	var problems []string
	err := r.client.Discovery().RESTClient().Get().AbsPath("/apis", v1alpha1.GroupVersion.String()).Do(ctx).Error()
	if apierrors.IsNotFound(err) {
		problems = append(problems, fmt.Sprintf("the CRD %s is not installed: install the Helm chart or apply manifests/install.yaml", v1alpha1.Resource.GroupResource()))
	} else if err != nil {
		return "", err
	}
	missing, err := r.permissions.missing(ctx, r.client)
	if len(missing) > 0 {
		problems = append(problems, fmt.Sprintf("no permission to %s: bind the ClusterRole and Role %s, from the Helm chart or manifests/install.yaml, to this scheduler's account",
			strings.Join(missing, ", "), name))
	}
	return strings.Join(problems, "; "), err
}
