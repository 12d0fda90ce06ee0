package record

import (
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/stream"
)

// ParseField reads the name of a top-level field that an operator is to write. Its error is a usage error.
func ParseField(text string) (stream.Path, error) {
	s, err := ParseSelector(text)
	if err != nil {
		return nil, err
	}
	if path := s.Path(); !s.IsKeyPart() && len(path) == 1 && path[0].Position == 0 {
		return path, nil
	}
	return nil, fault.At(text, 0, "expected the name of one top-level field, such as details")
}
