package link

import (
	"fmt"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/value"
)

// skipped remembers the first value that an operator could not use, and whether it could use any.
type skipped struct {
	first   string
	usedAny bool
}

func (s *skipped) note(key string, found Found) {
	if s.first == "" && string(found.Value) != `""` {
		s.first = fmt.Sprintf("%s at %s in %s", value.Preview(found.Value), found.Path, key)
		if value.KindOf(found.Value) == value.Array {
			s.first += "; add [*] to the path to take each element"
		}
	}
}

// report fails if no value would do, and else warns of those that would not.
func (s *skipped) report(warn fault.Warn, what string) error {
	switch {
	case s.first == "":
	case s.usedAny:
		warn.Printf("skipped what is not %s, such as %s", what, s.first)
	default:
		return warn.Doubt(fault.WrongKind, what, "no value is "+what+", but for example "+s.first, true)
	}
	return nil
}
