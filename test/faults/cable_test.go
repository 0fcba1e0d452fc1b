//go:build faults

package faults

import (
	"io"
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/labtest"
)

// A cable is a TCP proxy on loopback between one scheduler and the test's API server.
type cable struct {
	url string

	mu    sync.Mutex
	isCut bool
	conns []net.Conn
}

func newCable(t *testing.T, cluster *labtest.Cluster) *cable {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	cluster.Must(err)
	c := &cable{url: "https://" + listener.Addr().String()}
	t.Cleanup(func() {
		_ = listener.Close()
		c.cut()
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go c.carry(client, strings.TrimPrefix(cluster.Config.Host, "https://"))
		}
	}()
	return c
}

func (c *cable) carry(client net.Conn, address string) {
	defer func() { _ = client.Close() }()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer func() { _ = server.Close() }()
	if !c.admit(client) {
		return
	}
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	}()
	_, _ = io.Copy(client, server)
}

func (c *cable) admit(conn net.Conn) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.conns = append(c.conns, conn)
	return !c.isCut
}

// cut drops every connection, with whatever was on its way, and refuses new ones.
func (c *cable) cut() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.isCut = true
	for _, conn := range c.conns {
		_ = conn.Close()
	}
	c.conns = nil
}

func (c *cable) mend() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.isCut = false
}
