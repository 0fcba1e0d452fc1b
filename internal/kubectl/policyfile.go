package kubectl

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apiextensions-apiserver/pkg/registry/customresource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/bulkhead-scheduler/bulkhead/internal/userfile"
	"github.com/bulkhead-scheduler/bulkhead/manifests"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

const (
	// maxPolicyFile is the API server's limit on a request.
	maxPolicyFile = 3 * userfile.MiB
	maxProblems   = 20
)

// readPolicy returns the one PlacementPolicy in a file, which may also hold objects of other kinds.
func readPolicy(ctx context.Context, path string, stdin io.Reader) (*policy.Policy, error) {
	var documents []userfile.Document
	var err error
	if path == "-" {
		path = "standard input"
		documents, err = userfile.Parse(path, stdin, maxPolicyFile)
	} else {
		documents, err = userfile.Read(path, maxPolicyFile)
	}
	if err != nil {
		return nil, err
	}
	documents = slices.DeleteFunc(documents, func(d userfile.Document) bool { return d.Kind != v1alpha1.Kind })
	switch {
	case len(documents) == 0:
		return nil, fmt.Errorf("%s: no object has kind: %s", path, v1alpha1.Kind)
	case len(documents) > 1:
		return nil, documents[1].Errorf("a second %s: a cluster has only one", v1alpha1.Kind)
	}
	return compilePolicy(ctx, documents[0])
}

func compilePolicy(ctx context.Context, document userfile.Document) (*policy.Policy, error) {
	if document.APIVersion != v1alpha1.GroupVersion.String() {
		return nil, document.Errorf("apiVersion: this release reads %s, not %q", v1alpha1.GroupVersion, document.APIVersion)
	}
	object := &unstructured.Unstructured{}
	if err := document.Decode(&object.Object); err != nil {
		return nil, err
	}
	object.SetGroupVersionKind(document.GroupVersionKind())
	problems, err := admit(ctx, object)
	if err != nil {
		return nil, fmt.Errorf("the built-in CRD: %w", err)
	}
	if len(problems) > maxProblems {
		problems = append(problems[:maxProblems], fmt.Sprintf("and %d more problems", len(problems)-maxProblems))
	}
	var errs []error
	for _, problem := range problems {
		errs = append(errs, document.Errorf("%s", printable(problem)))
	}
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	compiled, err := policy.CompileUnstructured(object)
	if err != nil {
		return nil, document.Errorf("%w", err)
	}
	return compiled, nil
}

// admit takes the object through the API server's own steps for a strict create, and returns what it would refuse.
func admit(ctx context.Context, object *unstructured.Unstructured) (problems []string, err error) {
	props, err := policySchema()
	if err != nil {
		return nil, err
	}
	structural, err := schema.NewStructural(props)
	if err != nil {
		return nil, err
	}
	validator, _, err := validation.NewSchemaValidator(props)
	if err != nil {
		return nil, err
	}
	_, _, unknown, err := objectmeta.GetObjectMetaWithOptions(object.Object, objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true})
	if err != nil {
		return []string{"metadata: " + err.Error()}, nil
	}
	unknown = append(unknown, pruning.PruneWithOptions(object.Object, structural, true, schema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})...)
	for _, path := range unknown {
		problems = append(problems, fmt.Sprintf("unknown field %q", path))
	}
	defaulting.PruneNonNullableNullsWithoutDefaults(object.Object, structural)
	defaulting.Default(object.Object, structural)
	object.SetNamespace("")
	strategy := customresource.NewStrategy(nil, false, object.GroupVersionKind(), validator, nil, structural, nil, nil, nil)
	for _, problem := range strategy.Validate(ctx, object) {
		problems = append(problems, strings.TrimPrefix(problem.Error(), "<nil>: "))
	}
	return problems, nil
}

func policySchema() (*apiextensions.JSONSchemaProps, error) {
	var crd apiextensionsv1.CustomResourceDefinition
	if err := yaml.Unmarshal(manifests.CRD, &crd); err != nil {
		return nil, err
	}
	for _, version := range crd.Spec.Versions {
		if version.Name == v1alpha1.GroupVersion.Version {
			props := &apiextensions.JSONSchemaProps{}
			return props, apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(version.Schema.OpenAPIV3Schema, props, nil)
		}
	}
	return nil, errors.New("it has no version " + v1alpha1.GroupVersion.Version)
}
