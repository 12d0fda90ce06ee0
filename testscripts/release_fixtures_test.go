package testscripts

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const sumsFile = "release/SHA256SUMS"

// TestReleaseFilesAreUnchanged fails if a file that a release left was edited, removed or added to.
func TestReleaseFilesAreUnchanged(t *testing.T) {
	pinned := pinnedSums(t)
	check := func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		if pinned[path] == "" {
			t.Errorf("%s has no checksum in %s; see release/README.md", path, sumsFile)
		} else if fmt.Sprintf("%x", sha256.Sum256(content)) != pinned[path] {
			t.Errorf("%s has changed; restore it from git, since a release's files are never edited or regenerated", path)
		}
		delete(pinned, path)
		return err
	}
	held := []string{"database/format1"}
	for _, inputs := range glob(t, "release/*/inputs") {
		held = append(held, filepath.Dir(inputs))
	}
	for _, dir := range held {
		if err := filepath.WalkDir(dir, check); err != nil {
			t.Fatal(err)
		}
	}
	for path := range pinned {
		t.Errorf("%s is gone; restore it from git", path)
	}
}

// pinnedSums returns the SHA-256 of each held file, by its path.
func pinnedSums(t *testing.T) map[string]string {
	t.Helper()
	sums := map[string]string{}
	for _, line := range readLines(t, sumsFile) {
		sum, path, _ := strings.Cut(line, "  ")
		sums[path] = sum
	}
	return sums
}

func readLines(t *testing.T, path string) []string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")
}
