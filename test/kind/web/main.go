// Command web is the server of the adoption test, and the client that calls it.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	address = ":8080"
	// startup is how long the server takes until it listens.
	startup = 10 * time.Second
	// lameDuck is how long it goes on after SIGTERM, since kube-proxy hears of that no sooner than it does.
	lameDuck = 5 * time.Second
	// The client starts a request at every interval, whether or not the last has ended.
	interval = 20 * time.Millisecond
	timeout  = 5 * time.Second
)

func main() {
	var err error
	if len(os.Args) > 1 {
		err = call(os.Args[1])
	} else {
		err = serve()
	}
	if !errors.Is(err, http.ErrServerClosed) && err != nil {
		log.Fatal(err)
	}
}

func serve() error {
	terminated, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	time.Sleep(startup)
	server := &http.Server{Addr: address, ReadHeaderTimeout: timeout, Handler: http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})}
	failed := make(chan error, 1)
	go func() { failed <- server.ListenAndServe() }()
	select {
	case err := <-failed:
		return err
	case <-terminated.Done():
		time.Sleep(lameDuck)
		return server.Shutdown(context.Background())
	}
}

// call makes each request on a new connection, so that none is retried, and serves the counts.
func call(url string) error {
	var succeeded, failed atomic.Int64
	client := &http.Client{Timeout: timeout, Transport: &http.Transport{DisableKeepAlives: true}}
	go func() {
		for range time.Tick(interval) {
			go func() {
				if err := get(client, url); err != nil {
					failed.Add(1)
					log.Print(err)
				} else {
					succeeded.Add(1)
				}
			}()
		}
	}()
	server := &http.Server{Addr: address, ReadHeaderTimeout: timeout, Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(struct{ Succeeded, Failed int64 }{succeeded.Load(), failed.Load()})
	})}
	return server.ListenAndServe()
}

func get(client *http.Client, url string) error {
	request, err := http.NewRequestWithContext(context.Background(), http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", url, response.Status)
	}
	return errors.Join(err, response.Body.Close())
}
