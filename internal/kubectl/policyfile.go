package kubectl

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/bulkhead-scheduler/bulkhead/internal/cluster"
	"github.com/bulkhead-scheduler/bulkhead/internal/cluster/read"
	"github.com/bulkhead-scheduler/bulkhead/internal/terminal"
	"github.com/bulkhead-scheduler/bulkhead/internal/terminal/bounded"
	"github.com/bulkhead-scheduler/bulkhead/internal/userfile"
	"github.com/bulkhead-scheduler/bulkhead/internal/userfile/policyfile"
	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
	"github.com/bulkhead-scheduler/bulkhead/pkg/policy"
)

const (
	// maxPolicyFile is the API server's limit on a request.
	maxPolicyFile = 3 * userfile.MiB
	maxProblems   = 20
)

const policyFlag = "policy"

func addPolicyFlag(command *cobra.Command) {
	command.Flags().String(policyFlag, "", "Judge by the PlacementPolicy in this `file` (- for standard input) instead of the cluster's")
	must(command.MarkFlagFilename(policyFlag, "yaml", "yml", "json"))
}

// loadWithPolicy reads the command's policy file, if it has one, and then the cluster.
func (p *plugin) loadWithPolicy(command *cobra.Command, options read.Options) (_ *cluster.Snapshot, err error) {
	if flag := command.Flag(policyFlag); flag.Changed {
		if flag.Value.String() == "" {
			return nil, errors.New("--policy needs a file, or - for standard input")
		}
		if flag.Value.String() == "-" && ptr.Deref(p.snapshotPath, "") == "-" {
			return nil, errors.New("only one of --policy and --snapshot can be standard input")
		}
		if options.Preview, err = readPolicy(flag.Value.String(), p.In); err != nil {
			return nil, err
		}
	}
	return p.load(command.Context(), options)
}

// readPolicy returns the one PlacementPolicy in a file, which may also hold objects of other kinds.
func readPolicy(path string, stdin io.Reader) (*policy.Policy, error) {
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
	return compilePolicy(documents[0])
}

func policyIsNoArgument(command *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("%s takes no argument, and got %q: give a policy's file as --%s FILE", command.Name(), args[0], policyFlag)
	}
	return nil
}

func compilePolicy(document userfile.Document) (*policy.Policy, error) {
	if document.APIVersion != v1alpha1.GroupVersion.String() {
		return nil, document.Errorf("apiVersion: this release reads %s, not %q", v1alpha1.GroupVersion, document.APIVersion)
	}
	object := &unstructured.Unstructured{}
	if err := document.Decode(&object.Object); err != nil {
		return nil, err
	}
	object.SetGroupVersionKind(document.GroupVersionKind())
	problems := validate(object)
	if len(problems) > maxProblems {
		problems = append(problems[:maxProblems], fmt.Sprintf("and %d more problems", len(problems)-maxProblems))
	}
	var errs []error
	for _, problem := range problems {
		errs = append(errs, document.Errorf("%s", terminal.Printable(problem)))
	}
	if len(errs) > 0 {
		return nil, bounded.Join(errs...)
	}
	compiled, err := policy.CompileUnstructured(object)
	if err != nil {
		return nil, document.Errorf("%w", err)
	}
	return compiled, nil
}

// validate returns what the API server would have against a strict create.
func validate(object *unstructured.Unstructured) (problems []string) {
	_, _, unknown, err := objectmeta.GetObjectMetaWithOptions(object.Object, objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true})
	switch {
	case err != nil:
		return []string{"metadata: " + err.Error()}
	case object.GetName() == "":
		return []string{"metadata.name: Required value: set it to " + v1alpha1.PolicyName}
	}
	for _, path := range unknown {
		problems = append(problems, path+": Forbidden: unknown field")
	}
	for _, problem := range policyfile.Validate(object) {
		problems = append(problems, strings.TrimPrefix(problem.Error(), "<nil>: "))
	}
	return problems
}
