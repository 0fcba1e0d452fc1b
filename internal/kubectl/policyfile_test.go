package kubectl

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
)

// FuzzReadPolicy holds that any file gives a policy or a short error.
func FuzzReadPolicy(f *testing.F) {
	examples, _ := filepath.Glob("../../manifests/examples/*.yaml")
	for _, path := range examples {
		example, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(example)
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		p, err := readPolicy("-", bytes.NewReader(file))
		if (err == nil) != (len(p.Groups()) > 0) || err != nil && len(err.Error()) > 16<<10+20*len(file) {
			t.Errorf("got %d groups, and the error %.300v", len(p.Groups()), err)
		}
	})
}
