package scheduler

import (
	"cmp"
	"runtime"
	"strconv"
	"time"

	"github.com/spf13/pflag"
	configv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/scheme"
	upstream "k8s.io/kubernetes/pkg/scheduler/apis/config/v1"
	"k8s.io/utils/ptr"

	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
	"github.com/bulkhead-scheduler/bulkhead/pkg/plugins"
)

const (
	// percentageOfNodesToScore has the scheduler stop at 100 feasible nodes, its minimum, up to 10,000 nodes.
	percentageOfNodesToScore = 1
	// Upstream's 50 requests a second would cap us near 50 pods a second. The API server's own
	// priority and fairness still protects it.
	clientQPS           = 2000
	clientBurst         = 4000
	upstreamParallelism = 16
	// leaseRetry keeps a takeover within 5 s of the lease's duration. A standby can be two retries late, each with up to
	// 120% of jitter, which with upstream's 2 s comes to 8.8 s.
	leaseRetry = time.Second
)

// installDefaults puts ours before upstream's, for a configuration file and for the lack of one alike.
func installDefaults(kubeconfig string) {
	scheme.Scheme.AddTypeDefaultingFunc(&configv1.KubeSchedulerConfiguration{}, func(object any) {
		if config, ok := object.(*configv1.KubeSchedulerConfiguration); ok {
			setDefaults(config, kubeconfig)
			upstream.SetObjectDefaults_KubeSchedulerConfiguration(config)
		}
	})
}

func setDefaults(config *configv1.KubeSchedulerConfiguration, kubeconfig string) {
	if len(config.Profiles) == 0 {
		config.Profiles = []configv1.KubeSchedulerProfile{{}}
	}
	// Left to upstream, a lone profile would be default-scheduler, and we would race the real one for every pod.
	if len(config.Profiles) == 1 && config.Profiles[0].SchedulerName == nil {
		config.Profiles[0].SchedulerName = new(v1alpha1.SchedulerName)
	}
	for i := range config.Profiles {
		if ptr.Deref(config.Profiles[i].SchedulerName, "") == v1alpha1.SchedulerName {
			plugins.Enable(&config.Profiles[i])
		}
	}
	config.LeaderElection.ResourceName = cmp.Or(config.LeaderElection.ResourceName, name)
	config.LeaderElection.RetryPeriod.Duration = cmp.Or(config.LeaderElection.RetryPeriod.Duration, leaseRetry)
	config.PercentageOfNodesToScore = cmp.Or(config.PercentageOfNodesToScore, new(int32(percentageOfNodesToScore)))
	// More workers than cores cost goroutines in every cycle, and gain nothing.
	config.Parallelism = cmp.Or(config.Parallelism, new(int32(min(runtime.GOMAXPROCS(0), upstreamParallelism))))
	connection := &config.ClientConnection
	connection.QPS = cmp.Or(connection.QPS, clientQPS)
	connection.Burst = cmp.Or(connection.Burst, clientBurst)
	connection.Kubeconfig = cmp.Or(connection.Kubeconfig, kubeconfig)
}

// describeDefaults corrects --help. Upstream applies these flags only when they are given.
func describeDefaults(flags *pflag.FlagSet) {
	flags.Lookup("leader-elect-resource-name").DefValue = name
	flags.Lookup("leader-elect-retry-period").DefValue = leaseRetry.String()
	flags.Lookup("kube-api-qps").DefValue = strconv.Itoa(clientQPS)
	flags.Lookup("kube-api-burst").DefValue = strconv.Itoa(clientBurst)
	flags.Lookup("kubeconfig").Usage = "Path to a kubeconfig file. Without one, the pod's service account is used. clientConnection.kubeconfig in --config takes precedence."
}
