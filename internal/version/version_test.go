package version

import (
	"runtime/debug"
	"testing"
)

func TestDescribe(t *testing.T) {
	built := &debug.BuildInfo{
		Main: debug.Module{Version: "(devel)"},
		Deps: []*debug.Module{{Path: "k8s.io/kubelet", Version: "v0.37.2"}, {Path: "k8s.io/kubernetes", Version: "v1.37.2"}},
	}
	for _, test := range []struct {
		release string
		info    *debug.BuildInfo
		want    string
	}{
		{"v1.2.3", built, "Bulkhead v1.2.3 (Kubernetes v1.37.2)"},
		{"", built, "Bulkhead (devel) (Kubernetes v1.37.2)"},
		{"", &debug.BuildInfo{}, "Bulkhead (unknown) (Kubernetes (unknown))"},
	} {
		if got := describe(test.release, test.info); got != test.want {
			t.Errorf("describe(%q) = %q, want %q", test.release, got, test.want)
		}
	}
}
