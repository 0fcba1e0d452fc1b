package wrapper

import (
	"fmt"

	"k8s.io/apimachinery/pkg/runtime"
	configv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/scheme"
)

// DecodeArgs reads a wrapper's pluginConfig as the in-tree plugin's args of the given kind. Unlike the framework's
// DecodeInto, the scheduler's own codec refuses unknown fields and applies defaults.
func DecodeArgs[T runtime.Object](args runtime.Object, kind string) (T, error) {
	raw := []byte("{}")
	if unknown, ok := args.(*runtime.Unknown); ok && len(unknown.Raw) > 0 {
		raw = unknown.Raw
	} else if typed, ok := args.(T); ok {
		return typed, nil
	}
	gvk := configv1.SchemeGroupVersion.WithKind(kind)
	decoded, _, err := scheme.Codecs.UniversalDecoder().Decode(raw, &gvk, nil)
	typed, ok := decoded.(T)
	if err != nil {
		return typed, fmt.Errorf("pluginConfig args: %w", err)
	}
	if !ok {
		return typed, fmt.Errorf("pluginConfig args: kind must be %s", kind)
	}
	return typed, nil
}
