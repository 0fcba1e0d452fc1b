package terminal

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestWrap(t *testing.T) {
	for name, test := range map[string]struct {
		got  []string
		want []string
	}{
		"a short text":          {Wrap("fix: ", "add a node", 5, 20), []string{"fix: add a node"}},
		"a full line":           {Wrap("", "ten chars. nine more", 0, 20), []string{"ten chars. nine more"}},
		"a hanging indent":      {Wrap("fix: ", "add one node to the group", 5, 20), []string{"fix: add one node to", "     the group"}},
		"an apostrophe":         {Wrap("", "the pod's node is not of its group", 0, 20), []string{"the pod's node is", "not of its group"}},
		"a long word":           {Wrap("", "a abcdefghijkl b", 0, 5), []string{"a", "abcdefghijkl", "b"}},
		"a command stays whole": {Wrap("", "now run `kubectl get pods`, twice", 0, 20), []string{"now run", "`kubectl get pods`,", "twice"}},
		"a long one goes on":    {Wrap("", "`kubectl -n shop delete pod web`", 2, 20), []string{"`kubectl -n shop \\", "  delete pod web`"}},
		"a short command":       {WrapCommand(" ", "a && b", 3, 20), []string{" a && b"}},
		"two commands":          {WrapCommand(" ", "kubectl one && kubectl two", 3, 20), []string{" kubectl one &&", "   kubectl two"}},
		"a quoted word":         {WrapCommand("", `get 'it'"'"'s a b c d' now`, 2, 12), []string{`get \`, `  'it'"'"'s a b c d' \`, "  now"}},
	} {
		if diff := cmp.Diff(test.want, test.got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
