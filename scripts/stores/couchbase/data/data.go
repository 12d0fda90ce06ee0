// Package data stands in for a package that gocaves generates when it is built,
// and that its published module therefore lacks.
package data

import (
	"os"
	"path/filepath"
)

// Module is the directory of gocaves in Go's module cache. The linker sets it.
var Module string

// Asset returns one of the data files that come with gocaves.
func Asset(name string) ([]byte, error) {
	return os.ReadFile(filepath.Join(Module, "mock", "data", name))
}
