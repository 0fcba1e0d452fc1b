package kind

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/bulkhead-scheduler/bulkhead/internal/image"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/apply"
	"github.com/bulkhead-scheduler/bulkhead/manifests"
)

// installation is the install file, changed to suit the lab, and the image that it names.
type installation struct {
	objects    []*unstructured.Unstructured
	deployment appsv1.Deployment
	image      bytes.Buffer
}

func newInstallation(binary string) (in *installation, err error) {
	if binary == "" {
		self, err := os.Executable()
		if err != nil {
			return nil, err
		}
		binary = filepath.Join(filepath.Dir(self), "bulkhead-scheduler")
	}
	in = &installation{}
	if in.objects, err = apply.Parse("install.yaml", bytes.NewReader(manifests.Install)); err != nil {
		return nil, err
	}
	object := in.objects[slices.IndexFunc(in.objects, func(o *unstructured.Unstructured) bool { return o.GetKind() == "Deployment" })]
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &in.deployment); err != nil {
		return nil, err
	}
	pod := &in.deployment.Spec.Template.Spec
	// Workers come and go, so Bulkhead runs on the control plane.
	pod.NodeSelector = map[string]string{controlPlaneRole: ""}
	pod.Tolerations = append(pod.Tolerations, v1.Toleration{Key: controlPlaneRole, Operator: v1.TolerationOpExists})
	// The lab reads the metrics through the API server's proxy, which passes on no credentials.
	pod.Containers[0].Args = append(pod.Containers[0].Args, "--authorization-always-allow-paths=/livez,/readyz,/metrics")

	if err := image.Write(&in.image, binary, pod.Containers[0].Image); err != nil {
		return nil, fmt.Errorf("kind needs the scheduler, which --scheduler-binary can name: %w", err)
	}
	object.Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(&in.deployment)
	return in, err
}
