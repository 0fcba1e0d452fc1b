//go:build release

// Package release publishes a release to a server on loopback, and then uses it as the manual says.
package release

import (
	"encoding/json"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// site stands in for GitHub's releases and its registry.
type site struct {
	*httptest.Server
	// root is the repository's directory.
	root, version string
	// env has every program trust the server.
	env []string
	// programs is where the release's archive for Linux is unpacked.
	programs string
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(content)
}

func publish(t *testing.T) *site {
	root, err := filepath.Abs("../..")
	must(t, err)
	version := regexp.MustCompile(`(?m)^appVersion: (.*)$`).FindStringSubmatch(read(t, root, "manifests/chart/Chart.yaml"))[1]
	downloads := "/bulkhead-scheduler/bulkhead/releases/download/v" + version

	mux := http.NewServeMux()
	mux.Handle("/v2/", registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	mux.Handle(downloads+"/", http.StripPrefix(downloads, http.FileServer(http.Dir(root+"/dist/release"))))
	s := &site{Server: httptest.NewTLSServer(mux), root: root, version: version, programs: t.TempDir()}
	t.Cleanup(s.Close)
	ca := filepath.Join(t.TempDir(), "ca.crt")
	must(t, os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}), 0o600))
	s.env = []string{"SSL_CERT_FILE=" + ca, "CURL_CA_BUNDLE=" + ca}

	// The build may have to download modules, and so must trust the usual authorities.
	flags := " REGISTRY=" + s.host() + "/bulkhead-scheduler DOWNLOADS=" + s.URL + downloads + " HELM_PUSH_FLAGS="
	shell(t, root, nil, "make bin/tools/crane release"+flags)
	t.Log(shell(t, root, s.env, "make --old-file=release push"+flags))
	shell(t, s.programs, s.env, "curl -fsSL "+s.URL+downloads+"/bulkhead_"+version+"_linux_$(go env GOARCH).tar.gz | tar -xz")
	return s
}

func (s *site) host() string {
	return s.Listener.Addr().String()
}

// shell runs a script until a command fails, and returns the script's output.
func shell(t *testing.T, dir string, env []string, script string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), "bash", "-euo", "pipefail", "-c", script)
	command.Dir, command.Env = dir, append(os.Environ(), env...)
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%v:\n%s", err, output)
	}
	return string(output)
}

func TestRelease(t *testing.T) {
	s := publish(t)
	files := filepath.Join(s.root, "dist/release")
	image := s.host() + "/bulkhead-scheduler/bulkhead-scheduler:" + s.version

	t.Run("every file has its checksum", func(t *testing.T) {
		entries, err := os.ReadDir(files)
		must(t, err)
		if checked := strings.Count(shell(t, files, nil, "sha256sum --check checksums.txt"), ": OK"); checked != len(entries)-1 {
			t.Errorf("%d of %d files have a checksum", checked, len(entries)-1)
		}
	})
	t.Run("the registry has an image for each architecture", func(t *testing.T) {
		index, err := v1.ParseIndexManifest(strings.NewReader(shell(t, s.root, s.env, "bin/tools/crane manifest "+image)))
		must(t, err)
		var platforms []string
		for _, entry := range index.Manifests {
			platforms = append(platforms, entry.Platform.String())
		}
		if diff := cmp.Diff([]string{"linux/amd64", "linux/arm64"}, platforms); diff != "" {
			t.Errorf("platforms (-want +got):\n%s", diff)
		}
	})
	t.Run("the image's scheduler runs, and knows its version", func(t *testing.T) {
		script := s.root + "/bin/tools/crane export --platform linux/$(go env GOARCH) " + image + " - | tar -x && ./bulkhead-scheduler --version"
		if output := shell(t, t.TempDir(), s.env, script); !strings.Contains(output, "Bulkhead v"+s.version) {
			t.Errorf("--version prints %s", output)
		}
	})
	t.Run("install.yaml names that image, and no architecture", func(t *testing.T) {
		install := read(t, files, "install.yaml")
		if strings.Count(install, `image: "`+image+`"`) != 2 || strings.Contains(install, "kubernetes.io/arch: ") {
			t.Errorf("want two containers of %s on any architecture", image)
		}
	})
	t.Run("the krew manifest describes the plugin's archives", func(t *testing.T) {
		platforms := regexp.MustCompile(`uri: (.*)\n +sha256: "(.*)"\n +bin: (.*)`).FindAllStringSubmatch(read(t, files, "bulkhead.yaml"), -1)
		if len(platforms) != 5 {
			t.Errorf("the manifest has %d platforms", len(platforms))
		}
		for _, platform := range platforms {
			uri, sum, program := platform[1], platform[2], platform[3]
			got := strings.Fields(shell(t, t.TempDir(), s.env, "curl -fsSL -o archive "+uri+" && sha256sum archive && tar -tzf archive"))
			if diff := cmp.Diff([]string{sum, "archive", "LICENSE", program}, got); diff != "" {
				t.Errorf("%s (-want +got):\n%s", uri, diff)
			}
		}
	})
	t.Run("the SBOM has every module of the programs", func(t *testing.T) {
		type component struct{ Name string }
		var sbom struct{ Components []component }
		must(t, json.Unmarshal([]byte(read(t, files, "bulkhead_"+s.version+".cdx.json")), &sbom))
		for module := range strings.FieldsSeq(shell(t, s.programs, nil, `go version -m . | awk '$1 == "dep" { print $2 }' | sort -u | grep .`)) {
			if !slices.Contains(sbom.Components, component{module}) {
				t.Errorf("the SBOM lacks %s", module)
			}
		}
	})
	t.Run("the manual", s.followManual)
}
