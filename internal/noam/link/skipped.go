package link

import (
	"fmt"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/value"
)

// skipped remembers the first value that an operator could not use, for one warning.
type skipped struct{ first string }

func (s *skipped) note(key string, found Found) {
	if s.first == "" {
		s.first = fmt.Sprintf("%s at %s in %s", value.Preview(found.Value), found.Path, key)
		if value.KindOf(found.Value) == value.Array {
			s.first += "; add [*] to the path to take each element"
		}
	}
}

func (s *skipped) report(warn fault.Warn, what string) {
	if s.first != "" {
		warn.Printf("skipped what is not %s, such as %s", what, s.first)
	}
}
