package embedded

import (
	"context"
	"fmt"
	"net/http"
)

// StartController starts one more bulkhead-controller under its own ServiceAccount, and does not wait for it.
// It serves its metrics as a scheduler does, though without TLS.
func (c *Cluster) StartController(ctx context.Context, flags ...string) (*Scheduler, error) {
	return c.StartControllerBinary(ctx, "", flags...)
}

// StartControllerBinary is StartController for another build of the program. An empty binary is the built-in program,
// and only that serves the webhook.
func (c *Cluster) StartControllerBinary(ctx context.Context, binary string, flags ...string) (*Scheduler, error) {
	token, err := c.Token(ctx, BulkheadNamespace, ControllerProgram)
	if err != nil {
		return nil, err
	}
	kubeconfig, err := c.WriteKubeconfig(c.Config.Host, token)
	if err != nil {
		return nil, err
	}
	port, err := c.ReservePort()
	if err != nil {
		return nil, err
	}
	address := fmt.Sprint("127.0.0.1:", port)
	if binary == "" {
		if port, err = c.ReservePort(); err != nil {
			return nil, err
		}
		endpoint := fmt.Sprint("127.0.0.1:", port)
		c.webhookService.add(endpoint)
		flags = append([]string{"--webhook-address=" + endpoint}, flags...)
	}
	process, err := c.Run(Command{Name: ControllerProgram, Binary: binary, Args: append([]string{"--kubeconfig=" + kubeconfig, "--bind-address=" + address}, flags...)})
	return &Scheduler{Process: process, URL: "http://" + address, client: http.DefaultClient}, err
}
