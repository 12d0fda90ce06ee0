package vfs

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestAnOverlayActsLikeADiskAndLeavesItsSourceAlone(t *testing.T) {
	root := t.TempDir()
	if err := os.WriteFile(filepath.Join(root, "a"), []byte("stored"), 0o600); err != nil {
		t.Fatal(err)
	}
	source, names := Dir{Root: root}, rapid.SampledFrom([]string{"a", "b", "c"})
	rapid.Check(t, func(t *rapid.T) {
		overlay, model := NewOverlay(source), map[string]string{"a": "stored"}
		must := func(err error) {
			if err != nil {
				t.Fatal(err)
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"write": func(t *rapid.T) {
				name, data := names.Draw(t, "name"), rapid.StringN(0, 4, -1).Draw(t, "data")
				offset := rapid.IntRange(0, len(model[name])).Draw(t, "offset")
				must(overlay.WriteAt(name, int64(offset), []byte(data)))
				model[name] = model[name][:offset] + data
			},
			"rename": func(t *rapid.T) {
				from, to := names.Draw(t, "from"), names.Draw(t, "to")
				if _, exists := model[from]; exists && from != to {
					must(overlay.Rename(from, to))
					model[to] = model[from]
					delete(model, from)
				}
			},
			"": func(t *rapid.T) {
				listed, err := overlay.List(".")
				if must(err); !slices.Equal(listed, slices.Sorted(maps.Keys(model))) {
					t.Fatalf("it lists %q, and should have %q", listed, model)
				}
				for name, want := range model {
					file, err := overlay.Open(name)
					must(err)
					start, rest := rapid.IntRange(0, len(want)).Draw(t, "start"), make([]byte, len(want)+1)
					n, _ := file.ReadAt(rest, int64(start)) // it always meets the end
					if must(file.Close()); string(rest[:n]) != want[start:] {
						t.Fatalf("%s has %q from %d, and not %q", name, rest[:n], start, want[start:])
					}
				}
			},
		})
		must(overlay.Close())
		if kept, err := ReadFile(source, "a"); string(kept) != "stored" {
			t.Fatalf("the source has %q, %v", kept, err)
		}
	})
}
