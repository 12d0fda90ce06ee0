package sigma

import (
	"bytes"
	"fmt"

	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
)

// A literal compares a path with a word, as text.
type literal struct {
	selector *record.Selector
	word     []byte
	negated  bool

	found bool
	// nearMiss tells of a value that the user likely meant the word to match.
	nearMiss string
}

func (l *literal) Holds(r *record.Record) (bool, error) {
	v, err := l.selector.Read(r)
	if v == nil {
		v = []byte("null")
	}
	equal := bytes.Equal(value.Text(v), l.word)
	if l.found = l.found || equal; !l.found && l.nearMiss == "" {
		if cure, near := l.isNear(v); near {
			l.nearMiss = fmt.Sprintf("%s has %s%s", r.Key, value.Preview(v), cure)
		}
	}
	return equal != l.negated, err
}

func (l *literal) isNear(v []byte) (cure string, near bool) {
	switch value.KindOf(v) {
	case value.Bool:
		return "", string(l.word) != "true" && string(l.word) != "false" && string(l.word) != "null"
	case value.Number:
		wanted, isNumber := number.Parse(l.word)
		if held, fits := number.Parse(v); isNumber && fits && held.Cmp(wanted) == 0 {
			return fmt.Sprintf("; to compare by value, write %s==%s", l.selector.Text, l.word), true
		}
	case value.Array:
		for _, element := range value.Children(v) {
			if bytes.Equal(value.Text(element), l.word) {
				return fmt.Sprintf("; to look inside, write '%s in %s'", element, l.selector.Text), true
			}
		}
	}
	return "", false
}

func (l *literal) Selectors() []*record.Selector { return []*record.Selector{l.selector} }

func (l *literal) Report(warn fault.Warn) {
	if !l.found && l.nearMiss != "" {
		warn.Printf("%s=%s matched nothing; it compares as text, and %s", l.selector.Text, l.word, l.nearMiss)
	}
}
