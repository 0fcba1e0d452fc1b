package component

import (
	"net/url"

	"go.etcd.io/etcd/server/v3/embed"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/embedded"
)

// runEtcd keeps its data and sockets in the working directory.
func runEtcd() error {
	client := []url.URL{{Scheme: "unix", Host: embedded.EtcdSocket}}
	peer := []url.URL{{Scheme: "unix", Host: "etcd:2380"}}

	config := embed.NewConfig()
	config.Dir = "etcd"
	config.ListenClientUrls, config.AdvertiseClientUrls = client, client
	config.ListenPeerUrls, config.AdvertisePeerUrls = peer, peer
	config.InitialCluster = config.InitialClusterFromName(config.Name)
	config.EnableGRPCGateway = false
	config.LogLevel = "error"
	config.UnsafeNoFsync = true
	// A lone member still waits out an election before it serves.
	config.TickMs, config.ElectionMs = 20, 200

	etcd, err := embed.StartEtcd(config)
	if err != nil {
		return err
	}
	return <-etcd.Err()
}
