package ignore

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/deltapipe/deltapipe/internal/base/shell"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A TypoCheck looks for a mistake in the paths that a class is told to ignore for the first time,
// since one would store a secret. A path that the records merely lack is no mistake.
type TypoCheck struct {
	unmatched []*record.Selector
	meant     map[*record.Selector]string // the stored path that each may be a slip for
	seen      map[string]bool
}

// NewTypoCheck watches the paths of s that are not among the known ones.
func (s *Set) NewTypoCheck(known []string) *TypoCheck {
	fresh := slices.DeleteFunc(slices.Concat(s.rooted, s.deep), func(s *record.Selector) bool { return slices.Contains(known, s.Text) })
	return &TypoCheck{unmatched: fresh, meant: map[*record.Selector]string{}, seen: map[string]bool{}}
}

// See takes a record that Remove has returned.
func (c *TypoCheck) See(stored []byte) {
	c.unmatched = slices.DeleteFunc(c.unmatched, (*record.Selector).Matched)
	if len(c.unmatched) > 0 {
		c.walk(stored, nil, make([]byte, 0, 256))
	}
}

// walk visits each place once. key tells the path from others, and is quicker to make than its spelling.
func (c *TypoCheck) walk(v []byte, at stream.Path, key []byte) {
	const mostPaths = 20_000 // names may be ids, and then never repeat
	if len(at) > 0 && !c.seen[string(key)] && len(c.seen) < mostPaths {
		c.seen[string(key)] = true
		for _, selector := range c.unmatched {
			if c.meant[selector] == "" && isSlipFor(selector, at) {
				c.meant[selector] = strings.Clone(at.String())
			}
		}
	}
	for step, child := range value.Children(v) {
		if step.Position > 0 {
			step.Position = stream.AnyPosition
		}
		c.walk(child, append(at, step), append(append(key, 0), step.Field...))
	}
}

// isSlipFor reports whether a path differs from a stored one only in its [*], its first names, its letter case or a letter or two.
func isSlipFor(selector *record.Selector, stored stream.Path) bool {
	typed, found := fieldsOf(selector.Path()), fieldsOf(stored)
	shared := min(len(typed), len(found))
	if shared == 0 || stored[len(stored)-1].Position != 0 {
		return false
	}
	slips := 0
	for i := 1; i <= shared; i++ {
		a, b := strings.ToLower(typed[len(typed)-i]), strings.ToLower(found[len(found)-i])
		distance := levenshtein.ComputeDistance(a, b)
		if distance > min(2, (len(a)+1)/3, len(a)-2) && distance > 0 {
			return false
		}
		slips += distance
	}
	if len(typed) > len(found) && len(found) == 1 { // user.name is no slip for name, but items[*].name is
		return slips == 0 && slices.Contains(selector.Path(), stream.Step{Position: stream.AnyPosition})
	}
	return slips <= 2
}

// Err returns a usage error for a path that no record has had so far, if it is invalid or looks misspelled.
func (c *TypoCheck) Err() error {
	for _, selector := range c.unmatched {
		rest := strings.TrimPrefix(selector.Text, anyDepth)
		if meant := c.meant[selector]; meant != "" {
			return fault.Usage("--ignore %s matches nothing; did you mean %s? If it is right as it is, add --force once", shell.Quote(selector.Text), shell.Quote(meant))
		}
		if _, err := stream.ParsePattern(rest); err != nil {
			return fault.Usage("--ignore is no field of the records, and no valid path: %w", fault.InPath(selector.Text, len(selector.Text)-len(rest), err))
		}
	}
	return nil
}
