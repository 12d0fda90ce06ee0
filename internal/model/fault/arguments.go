package fault

import (
	"strings"

	"github.com/deltapipe/deltapipe/stream"
)

// CheckClass returns a usage error for an argument that is no class.
func CheckClass(class string) error {
	if !stream.ValidClass(class) {
		return At(class, stream.BareNameLen(class), "a class is made of letters, digits, _ and -")
	}
	return nil
}

// CheckKey returns a usage error for an argument that is no key.
func CheckKey(key string) error {
	if err := stream.CheckKey(key); err != nil {
		return WithStatus(StatusUsage, err)
	}
	return nil
}

// ShellWord quotes the paths in a hint, so that pasting it runs nothing.
func ShellWord(paths string) string {
	if bare := strings.NewReplacer(".", "_", ",", "_").Replace(paths); stream.BareNameLen(bare) == len(bare) {
		return paths
	}
	return "'" + strings.ReplaceAll(paths, "'", `'\''`) + "'"
}
