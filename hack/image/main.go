// Command image writes the scheduler's container image to standard output, as an archive.
package main

import (
	"log"
	"os"

	"github.com/bulkhead-scheduler/bulkhead/internal/image"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: image BINARY NAME:TAG >ARCHIVE")
	}
	if err := image.Write(os.Stdout, os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}
