package main

import (
	"debug/buildinfo"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/internal/testkit/testbin"
)

var must = streamtest.Must

func TestEveryLibraryInTheBinariesHasItsNotice(t *testing.T) {
	packages, err := listPackages(filepath.Join(testbin.Dir(t), "deltapipe"))
	must(t, err)
	var notices strings.Builder
	must(t, write(&notices, packages))

	wanted := []string{"The Go Authors", "page/uplot/LICENSE", "Leon Sorokin", "SIL OPEN FONT LICENSE", "The FreeType Project LICENSE", ": NOTICE.txt"}
	commands, err := os.ReadDir(filepath.Join(testbin.Root(), "cmd"))
	must(t, err)
	for _, command := range commands {
		info, err := buildinfo.ReadFile(filepath.Join(testbin.Dir(t), command.Name()))
		must(t, err)
		for _, library := range info.Deps {
			wanted = append(wanted, "\n"+library.Path+" "+library.Version+": ")
		}
	}
	for _, text := range wanted {
		if !strings.Contains(notices.String(), text) {
			t.Errorf("the notices lack %q", text)
		}
	}
}

func TestALibraryWithoutALicenceStopsThePackage(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "license.go"), nil, 0o600))
	err := write(io.Discard, []pkg{{Dir: dir, Module: &module{Path: "example.com/bare", Dir: dir}}})
	if err == nil || !strings.Contains(err.Error(), "example.com/bare has no licence") {
		t.Errorf("got %v", err)
	}
}
