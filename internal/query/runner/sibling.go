package runner

import "github.com/deltapipe/deltapipe/internal/base/sibling"

// Sibling is sibling.Path.
func Sibling(name string) (string, error) { return sibling.Path(name) }
