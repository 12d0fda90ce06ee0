// Package sibling finds the project's other commands.
package sibling

import (
	"debug/buildinfo"
	"fmt"
	"os"
	"path/filepath"
)

const module = "github.com/deltapipe/deltapipe"

// Path returns the path of another of the project's commands, which is
// installed beside this one. It never consults PATH, where nu, pi and psi can
// be other programs.
func Path(name string) (string, error) {
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	if err != nil {
		return "", fmt.Errorf("cannot find %s: %w", name, err)
	}
	path := filepath.Join(filepath.Dir(self), name)
	if info, err := buildinfo.ReadFile(path); err != nil || info.Path != module+"/cmd/"+name {
		return "", fmt.Errorf("%s is missing or is another program; install all the commands together, with make install", path)
	}
	return path, nil
}
