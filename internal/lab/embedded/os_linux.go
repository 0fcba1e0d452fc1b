package embedded

import (
	"os"
	"syscall"
)

// childAttributes puts a child in a process group of its own, so that Ctrl-C reaches only us.
// An external program does not watch its standard input, so the kernel ends it if we die.
func childAttributes(external bool) *syscall.SysProcAttr {
	attributes := &syscall.SysProcAttr{Setpgid: true}
	if external {
		attributes.Pdeathsig = syscall.SIGKILL
	}
	return attributes
}

// reservePort binds a loopback port without listening on it. A child can still listen there, but the
// kernel hands the port to nobody else: not before the child starts, and not while it restarts.
func reservePort() (port int, release func() error, err error) {
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, nil, err
	}
	socket := os.NewFile(uintptr(fd), "reserved port")
	defer func() {
		if err != nil {
			_ = socket.Close()
		}
	}()
	if err := syscall.Bind(fd, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}); err != nil {
		return 0, nil, err
	}
	if err := syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1); err != nil {
		return 0, nil, err
	}
	address, err := syscall.Getsockname(fd)
	if err != nil {
		return 0, nil, err
	}
	return address.(*syscall.SockaddrInet4).Port, socket.Close, nil
}
