package embedded

import (
	"fmt"
	"net/http"
)

// FloorAnnotation on a pod names the node to which the floor binds it.
const FloorAnnotation = "lab.bulkhead.dev/bind-to"

// StartFloor starts a program that does only what every scheduler must, as a measure for real ones.
func (c *Cluster) StartFloor() (*Scheduler, error) {
	port, err := c.ReservePort()
	if err != nil {
		return nil, err
	}
	address := fmt.Sprint("127.0.0.1:", port)
	process, err := c.Run(Command{Name: FloorProgram, Args: []string{c.Kubeconfig, address}})
	return &Scheduler{Process: process, URL: "http://" + address, client: http.DefaultClient}, err
}
