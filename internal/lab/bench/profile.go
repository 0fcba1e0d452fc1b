package bench

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"

	"k8s.io/client-go/rest"
)

const profilePath = "/debug/pprof/profile"

// A cpuProfile is a request to a scheduler's profiler that has not been answered yet.
type cpuProfile struct {
	conn *tls.Conn
}

// startProfile asks for a far longer profile than any run, since nobody knows how long this one will take.
func startProfile(ctx context.Context, schedulerURL string, admin *rest.Config) (*cpuProfile, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, schedulerURL+profilePath+"?seconds=86400", nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+admin.BearerToken)
	trust, err := rest.TLSConfigFor(admin)
	if err != nil {
		return nil, err
	}
	conn, err := (&tls.Dialer{Config: trust}).DialContext(ctx, "tcp", request.URL.Host)
	if err != nil {
		return nil, err
	}
	if err := request.Write(conn); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return &cpuProfile{conn: conn.(*tls.Conn)}, nil
}

// save ends the profile by closing only our half of the connection. That cancels the request, upon which
// net/http/pprof writes what it has. An http.Client would close both halves and lose the answer.
func (p *cpuProfile) save(path string) error {
	if err := p.conn.CloseWrite(); err != nil {
		return err
	}
	if err := p.conn.SetReadDeadline(time.Now().Add(patience)); err != nil {
		return err
	}
	response, err := http.ReadResponse(bufio.NewReader(p.conn), nil)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", profilePath, response.Status)
	}
	data, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}

func (p *cpuProfile) close() {
	_ = p.conn.Close()
}
