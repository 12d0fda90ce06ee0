package testscripts

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"
)

// TestFrozenDatabasesAreUnchanged guards the databases that releases wrote. They are never regenerated.
func TestFrozenDatabasesAreUnchanged(t *testing.T) {
	fixtures := os.DirFS("database")
	sums, err := fs.ReadFile(fixtures, "SHA256SUMS")
	if err != nil {
		t.Fatal(err)
	}
	pinned := map[string]bool{}
	for line := range strings.Lines(string(sums)) {
		pinned[strings.TrimSpace(line)] = true
	}
	err = fs.WalkDir(fixtures, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !strings.Contains(path, "/") {
			return err
		}
		content, err := fs.ReadFile(fixtures, path)
		line := fmt.Sprintf("%x  %s", sha256.Sum256(content), path)
		if !pinned[line] {
			t.Errorf("%s is new or has changed; restore it from git, or add a new format's files to SHA256SUMS", path)
		}
		delete(pinned, line)
		return err
	})
	if err != nil || len(pinned) > 0 {
		t.Errorf("these files are gone or changed: %v (%v)", pinned, err)
	}
}
