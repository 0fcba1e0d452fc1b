package image

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"debug/elf"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

// executable returns the smallest ELF file with one segment of the given type.
func executable(t *testing.T, machine elf.Machine, segment elf.ProgType) []byte {
	t.Helper()
	data, err := binary.Append(nil, binary.LittleEndian, struct {
		elf.Header64
		elf.Prog64
	}{
		elf.Header64{
			Ident:   [16]byte{0x7f, 'E', 'L', 'F', byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), 1},
			Machine: uint16(machine), Version: 1, Phoff: 64, Phentsize: 56, Phnum: 1,
		},
		elf.Prog64{Type: uint32(segment)},
	})
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func write(t *testing.T, program []byte) ([]byte, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "scheduler")
	if err := errors.Join(os.WriteFile(path, program, 0o600), os.WriteFile(filepath.Join(filepath.Dir(path), controller), program, 0o600)); err != nil {
		t.Fatal(err)
	}
	var archive bytes.Buffer
	err := Write(&archive, path, "example.com/bulkhead:1")
	return archive.Bytes(), err
}

func extract(t *testing.T, archive []byte, name string) (*tar.Header, []byte) {
	t.Helper()
	for reader := tar.NewReader(bytes.NewReader(archive)); ; {
		header, next := reader.Next()
		data, read := io.ReadAll(reader)
		if err := errors.Join(next, read); err != nil {
			t.Fatalf("looking for %s: %v", name, err)
		}
		if header.Name == name {
			return header, data
		}
	}
}

func extractJSON[T any](t *testing.T, archive []byte, name string) (value T) {
	t.Helper()
	_, data := extract(t, archive, name)
	if err := json.Unmarshal(data, &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestImageRunsTheBinaryAsNonRoot(t *testing.T) {
	static := executable(t, elf.EM_AARCH64, elf.PT_LOAD)
	archive, err := write(t, static)
	if err != nil {
		t.Fatal(err)
	}
	entry := extractJSON[[]manifest](t, archive, "manifest.json")[0]
	if !slices.Equal(entry.RepoTags, []string{"example.com/bulkhead:1"}) {
		t.Errorf("tags = %q", entry.RepoTags)
	}
	config := extractJSON[ocispec.Image](t, archive, entry.Config)
	if config.Config.User != "65532:65532" || config.OS != "linux" || config.Architecture != "arm64" {
		t.Errorf("user %q on %s/%s, want 65532:65532 on linux/arm64", config.Config.User, config.OS, config.Architecture)
	}
	_, layer := extract(t, archive, entry.Layers[0])
	if want := fmt.Sprintf("sha256:%x", sha256.Sum256(layer)); config.RootFS.DiffIDs[0].String() != want {
		t.Errorf("diff ID = %s, want %s", config.RootFS.DiffIDs[0], want)
	}
	header, packed := extract(t, layer, strings.TrimPrefix(config.Config.Entrypoint[0], "/"))
	if header.Mode != 0o755 || !bytes.Equal(packed, static) {
		t.Errorf("the entry point has mode %o and %d bytes, want 755 and the binary's %d", header.Mode, len(packed), len(static))
	}
	if again, _ := write(t, static); !bytes.Equal(again, archive) {
		t.Error("the same binary gave another archive")
	}
}

func TestWriteRefusesWhatCouldNotStart(t *testing.T) {
	for want, program := range map[string][]byte{
		"not a Linux program": []byte("#!/bin/sh\necho this is a script\n"),
		"dynamically linked":  executable(t, elf.EM_X86_64, elf.PT_INTERP),
		"built for EM_MIPS":   executable(t, elf.EM_MIPS, elf.PT_LOAD),
	} {
		if _, err := write(t, program); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want %q", err, want)
		}
	}
}
