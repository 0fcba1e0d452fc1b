// Package image packs the scheduler's and the controller's static binaries into a container image. There is no base image,
// so nothing is pulled and no container engine is needed.
package image

import (
	"archive/tar"
	"bytes"
	_ "crypto/sha256" // go-digest uses the hashes that are linked in
	"debug/elf"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

const (
	scheduler  = "bulkhead-scheduler"
	controller = "bulkhead-controller"
	// The user is a number, or the kubelet could not check runAsNonRoot.
	user = "65532:65532"
)

var architectures = map[elf.Machine]string{elf.EM_X86_64: "amd64", elf.EM_AARCH64: "arm64"}

// manifest is an entry of manifest.json in the archives of `docker save`.
type manifest struct {
	Config   string
	RepoTags []string
	Layers   []string
}

type file struct {
	name string
	mode int64
	data []byte
}

// Program is a static Linux binary, and the name that it gets at the root of an image.
type Program struct{ Name, Path string }

// Write writes Bulkhead's image: the scheduler's binary, and the controller's from beside it.
func Write(w io.Writer, schedulerPath, name string) error {
	return WritePrograms(w, name, Program{scheduler, schedulerPath}, Program{controller, filepath.Join(filepath.Dir(schedulerPath), controller)})
}

// WritePrograms writes an image with a name such as "bulkhead-scheduler:1.2.3", as an archive that `docker load` and
// `kind load image-archive` take. The first program is its entry point. The same binaries and name give the same bytes.
func WritePrograms(w io.Writer, name string, programs ...Program) error {
	var files []file
	var architecture string
	for _, program := range programs {
		binary, err := os.ReadFile(program.Path)
		if err != nil {
			return err
		}
		if architecture, err = architectureOf(binary); err != nil {
			return fmt.Errorf("%s: %w; build it with GOOS=linux CGO_ENABLED=0, for amd64 or arm64", program.Path, err)
		}
		files = append(files, file{program.Name, 0o755, binary})
	}
	var layer bytes.Buffer
	if err := writeTar(&layer, files...); err != nil {
		return err
	}
	layerID := digest.FromBytes(layer.Bytes())
	config, err := json.Marshal(ocispec.Image{
		Created:  new(time.Unix(0, 0).UTC()),
		Platform: ocispec.Platform{OS: "linux", Architecture: architecture},
		Config: ocispec.ImageConfig{
			User:       user,
			Entrypoint: []string{"/" + programs[0].Name},
			Labels: map[string]string{
				ocispec.AnnotationSource:   "https://github.com/bulkhead-scheduler/bulkhead",
				ocispec.AnnotationLicenses: "Apache-2.0",
			},
		},
		RootFS: ocispec.RootFS{Type: "layers", DiffIDs: []digest.Digest{layerID}},
	})
	if err != nil {
		return err
	}
	configFile := file{digest.FromBytes(config).Encoded() + ".json", 0o644, config}
	layerFile := file{layerID.Encoded() + ".tar", 0o644, layer.Bytes()}
	index, err := json.Marshal([]manifest{{Config: configFile.name, RepoTags: []string{name}, Layers: []string{layerFile.name}}})
	if err != nil {
		return err
	}
	return writeTar(w, file{"manifest.json", 0o644, index}, configFile, layerFile)
}

// architectureOf refuses a binary that could not start in an image that holds nothing else.
func architectureOf(binary []byte) (string, error) {
	executable, err := elf.NewFile(bytes.NewReader(binary))
	if err != nil {
		return "", fmt.Errorf("not a Linux program (%w)", err)
	}
	for _, segment := range executable.Progs {
		if segment.Type == elf.PT_INTERP {
			return "", errors.New("dynamically linked")
		}
	}
	architecture, ok := architectures[executable.Machine]
	if !ok {
		return "", fmt.Errorf("built for %s", executable.Machine)
	}
	return architecture, nil
}

func writeTar(w io.Writer, files ...file) error {
	archive := tar.NewWriter(w)
	for _, f := range files {
		if err := archive.WriteHeader(&tar.Header{Name: f.name, Mode: f.mode, Size: int64(len(f.data))}); err != nil {
			return err
		}
		if _, err := archive.Write(f.data); err != nil {
			return err
		}
	}
	return archive.Close()
}
