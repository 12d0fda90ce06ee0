// Package droplimit is --max-drop. Input that is incomplete can look whole, and then
// all the records that it lacks would be deleted.
package droplimit

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/fault"
)

// ParseLimit reads the flag's percentage.
func ParseLimit(text string) (*float64, error) {
	percent, err := strconv.ParseFloat(strings.TrimSuffix(text, "%"), 64)
	if err != nil || !(0 <= percent && percent <= 100) {
		return nil, fault.At(text, 0, "--max-drop takes a percentage from 0 to 100")
	}
	return &percent, nil
}

// A Share says how many of the records that a class has are absent from the input.
type Share struct {
	Class      string
	Absent, Of int
	// Added counts the input's records that are new to the class.
	Added int
}

// CheckShrinking is Check. With no limit, it refuses to shrink a class of ten or more by over half.
func (s Share) CheckShrinking(limit *float64) error {
	if limit == nil && s.Of >= 10 && 2*(s.Absent-s.Added) > s.Of {
		return fmt.Errorf("it would delete %s; if that is right, allow it with --max-drop 100", s)
	}
	return s.Check(limit)
}

// Check refuses a share above the limit, if there is one.
func (s Share) Check(limit *float64) error {
	if limit != nil && float64(100*s.Absent) > *limit*float64(s.Of) {
		return fmt.Errorf("it would delete %s, which is more than --max-drop %g%%; if that is right, store it once with --max-drop 100", s, *limit)
	}
	return nil
}

func (s Share) String() string {
	return fmt.Sprintf("%d of the %d records of class %s", s.Absent, s.Of, s.Class)
}
