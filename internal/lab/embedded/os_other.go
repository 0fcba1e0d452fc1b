//go:build !linux

package embedded

import (
	"net"
	"syscall"
)

// childAttributes puts a child in a process group of its own, so that Ctrl-C reaches only us.
func childAttributes(bool) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true}
}

// reservePort finds a loopback port that is free now. Only Linux lets us hold it for a child.
func reservePort() (port int, release func() error, err error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return 0, nil, err
	}
	return listener.Addr().(*net.TCPAddr).Port, func() error { return nil }, listener.Close()
}
