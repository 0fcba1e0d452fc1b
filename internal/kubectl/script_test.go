package kubectl

import (
	"context"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"k8s.io/cli-runtime/pkg/genericiooptions"
)

func TestMain(m *testing.M) {
	main := func() {
		os.Exit(Run(context.Background(), os.Args, genericiooptions.IOStreams{In: os.Stdin, Out: os.Stdout, ErrOut: os.Stderr}))
	}
	testscript.Main(m, map[string]func(){"kubectl-bulkhead": main, completer: main})
}

// TestScripts covers what needs no cluster. $SERVER has a certificate that nobody trusts.
func TestScripts(t *testing.T) {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("SERVER", server.URL)
			env.Setenv("KUBERNETES_MASTER", server.URL) // client-go's fallback, which is otherwise a port that is not ours
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
	})
}

// exits CODE ARGS runs the plugin.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	if exit, ok := errors.AsType[*exec.ExitError](ts.Exec("kubectl-bulkhead", args[1:]...)); ok {
		code = exit.ExitCode()
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d", code)
	}
}

func TestAPageEscapesWhatItIsGiven(t *testing.T) {
	out := newPage(io.Discard)
	out.line("holder: %s", "é\x1b[2J\u009b\nNo findings\u202e")
	if got, want := out.text.String(), `holder: é\x1b[2J\u009b\nNo findings\u202e`+"\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestYAMLEscapesControlCharacters(t *testing.T) {
	var out strings.Builder
	err := writeYAML(&out, map[string]any{"name": "a\x7f\u009b\x1b", "bytes": int64(64 << 30)})
	if want := "bytes: 68719476736\n" + `name: "a\x7F\x9B\e"` + "\n"; err != nil || out.String() != want {
		t.Errorf("got %q, %v", &out, err)
	}
}
