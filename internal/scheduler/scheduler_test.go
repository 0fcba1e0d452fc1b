package scheduler

import (
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	utilversion "k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/tools/leaderelection"
	configv1 "k8s.io/kube-scheduler/config/v1"
	upstream "k8s.io/kubernetes/pkg/scheduler/apis/config/v1"
	"sigs.k8s.io/yaml"
)

func TestVersionToEmulate(t *testing.T) {
	for server, want := range map[string]string{
		"v1.34.3":              "1.34",
		"v1.35.1-eks-ac2d5a0":  "1.35",
		"v1.36.0-gke.1353000":  "1.36",
		"v1.34.2+k3s1":         "1.34",
		"v1.36.0-alpha.1":      "1.36",
		"v1.37.0":              "",
		"v1.38.1":              "",
		"v1.33.9-eks-0000000":  "needs 1.34 or newer",
		"built-from-a-tarball": "give it with --emulated-version",
	} {
		warned := false
		logger := funcr.New(func(_, _ string) { warned = true }, funcr.Options{})
		got, err := versionToEmulate(logger, &version.Info{GitVersion: server}, utilversion.MustParse("1.37.2"))
		if warned != (server == "v1.38.1") {
			t.Errorf("%s: warned = %t", server, warned)
		}
		if err != nil && (want == "" || !strings.Contains(err.Error(), want)) || err == nil && got != want {
			t.Errorf("%s: got %q, %v; want %q", server, got, err, want)
		}
	}
	upgrading := &version.Info{GitVersion: "v1.37.2", EmulationMajor: "1", EmulationMinor: "36+"}
	if got, err := versionToEmulate(logr.Discard(), upgrading, utilversion.MustParse("1.37.2")); got != "1.36" {
		t.Errorf("a server that emulates 1.36: got %q, %v", got, err)
	}
}

// A standby can be one retry late in seeing the last renewal, and another in seeing that the lease has run out.
func TestDefaultTakeoverIsWithinFiveSecondsOfTheLease(t *testing.T) {
	var config configv1.KubeSchedulerConfiguration
	setDefaults(&config, "")
	upstream.SetObjectDefaults_KubeSchedulerConfiguration(&config)
	if late := 2 * (1 + leaderelection.JitterFactor) * config.LeaderElection.RetryPeriod.Seconds(); late > 5 {
		t.Errorf("a standby can be %.1f s late", late)
	}
}

func TestDefaultsYieldToTheFile(t *testing.T) {
	var config configv1.KubeSchedulerConfiguration
	if err := yaml.UnmarshalStrict([]byte(`{percentageOfNodesToScore: 0, leaderElection: {resourceName: mine, retryPeriod: 3s}, clientConnection: {qps: 5, kubeconfig: file},
		profiles: [{schedulerName: default-scheduler}, {schedulerName: bulkhead}]}`), &config); err != nil {
		t.Fatal(err)
	}
	setDefaults(&config, "flag")
	if *config.PercentageOfNodesToScore != 0 || config.LeaderElection.ResourceName != "mine" || config.ClientConnection.QPS != 5 || config.ClientConnection.Kubeconfig != "file" {
		t.Errorf("a value of the file was replaced: %+v", config)
	}
	if retry := config.LeaderElection.RetryPeriod.Duration; retry != 3*time.Second {
		t.Errorf("the file's retry period became %v", retry)
	}
	if config.Profiles[0].Plugins != nil || config.Profiles[1].Plugins == nil {
		t.Errorf("only the profile bulkhead should get the plugins: %+v", config.Profiles)
	}
}
