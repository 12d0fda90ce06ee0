package condition

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A word is the shorthand's comparison, which is of text.
type word struct {
	left    string
	spelled string // with its quotes, if it has any
	text    []byte
	negated bool

	found bool
	// nearMiss tells of a value that the user likely meant the word to match.
	nearMiss string
}

func newWord(left, text string, negated bool) *word {
	w := &word{left: left, spelled: text, text: []byte(text), negated: negated}
	if stream.BareNameLen(strings.ReplaceAll(text, ".", "_")) < len(text) {
		w.spelled = string(jsontext.Quote(text))
	}
	return w
}

func (w *word) String() string {
	symbol := "="
	if w.negated {
		symbol = "!="
	}
	tight := w.left + symbol + w.spelled
	if s, ok := split(tight); !ok || s.left != w.left { // as in a= =b
		return w.left + " " + symbol + " " + w.spelled
	}
	return tight
}

func (w *word) equal(other *word) bool {
	return w.left == other.left && bytes.Equal(w.text, other.text) && w.negated == other.negated
}

// holds compares the word with a value of the record that has the given key.
func (w *word) holds(key string, v []byte) bool {
	if v == nil {
		v = []byte("null")
	}
	equal := bytes.Equal(value.Text(v), w.text)
	if w.found = w.found || equal; !w.found && w.nearMiss == "" {
		if cure, near := w.isNear(v); near {
			w.nearMiss = fmt.Sprintf("%s has %s%s", key, value.Preview(v), cure)
		}
	}
	return equal != w.negated
}

func (w *word) isNear(v []byte) (cure string, near bool) {
	switch value.KindOf(v) {
	case value.Bool:
		return "", string(w.text) != "true" && string(w.text) != "false" && string(w.text) != "null"
	case value.Number:
		wanted, isNumber := number.Parse(w.text)
		if held, fits := number.Parse(v); isNumber && fits && held.Cmp(wanted) == 0 {
			return fmt.Sprintf("; to compare by value, write %s==%s", w.left, w.text), true
		}
	case value.Array:
		for _, element := range value.Children(v) {
			if bytes.Equal(value.Text(element), w.text) {
				return fmt.Sprintf("; to look inside, write '%s in %s'", element, w.left), true
			}
		}
	}
	return "", false
}

func (w *word) report(warn fault.Warn) {
	if !w.found && w.nearMiss != "" {
		warn.Printf("%s=%s matched nothing; it compares as text, and %s", w.left, w.text, w.nearMiss)
	}
}
