// Package integration tests Bulkhead against a real API server and real controllers.
// It is one package because linking the control plane is slow.
package integration

import (
	"os"
	"testing"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/component"
)

func TestMain(m *testing.M) {
	component.Main()
	os.Exit(m.Run())
}
