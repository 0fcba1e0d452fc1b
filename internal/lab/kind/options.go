// Package kind runs scenarios on a kind cluster: real kubelets, and Bulkhead as the chart installs it.
// kind cannot add a node to a cluster, so workers are kept out of it until a scenario has a node join.
package kind

import (
	"fmt"

	"github.com/spf13/pflag"
	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"

	"github.com/bulkhead-scheduler/bulkhead/internal/userfile"
)

// pauseImage is part of kind's standard node image, so no node has to pull it.
const pauseImage = "registry.k8s.io/pause:3.10"

// Options say what a kind cluster is made from.
type Options struct {
	NodeImage       string
	BaseConfig      string
	WorkloadImage   string
	SchedulerBinary string
}

// AddFlags adds a flag for each option.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.NodeImage, "node-image", "", "kind: the node `image` (default: kind's standard one)")
	flags.StringVar(&o.BaseConfig, "kind-config", "", "kind: a Cluster `file` to start from; its name and nodes are replaced")
	flags.StringVar(&o.WorkloadImage, "workload-image", pauseImage,
		"kind: the `image` that replaces every scenario image. It must idle, and exit with 0 on SIGTERM. Empty keeps the scenario's")
	flags.StringVar(&o.SchedulerBinary, "scheduler-binary", "", "kind: the bulkhead-scheduler `file` to run, built for Linux (default: the one beside this program)")
}

// ReadConfig reads a file that holds one kind Cluster.
func ReadConfig(path string) (*v1alpha4.Cluster, error) {
	documents, err := userfile.Read(path, userfile.MiB)
	if err != nil {
		return nil, err
	}
	if len(documents) != 1 || documents[0].Kind != "Cluster" || documents[0].APIVersion != "kind.x-k8s.io/v1alpha4" {
		return nil, fmt.Errorf("%s: must hold one document, with kind: Cluster and apiVersion: kind.x-k8s.io/v1alpha4", path)
	}
	config := &v1alpha4.Cluster{}
	return config, documents[0].Decode(config)
}

func (o *Options) config(nodes []v1alpha4.Node) (config *v1alpha4.Cluster, err error) {
	config = &v1alpha4.Cluster{}
	if o.BaseConfig != "" {
		if config, err = ReadConfig(o.BaseConfig); err != nil {
			return nil, err
		}
	}
	config.Name, config.Nodes = "", nodes
	return config, nil
}
