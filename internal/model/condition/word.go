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

	// value is the number that the word spells, if isNumber is set.
	value             number.Number
	isNumber, isPlain bool

	found bool
	// passedOver tells of a number that has the word's value and other digits.
	passedOver string
	// nearMiss tells of a value that the user likely meant the word to match.
	nearMiss string
	slip     *slip
}

func spelledWord(left, spelled, text string, negated bool) *word {
	w := &word{left: left, spelled: spelled, text: []byte(text), negated: negated}
	w.value, w.isNumber = number.Parse(w.text)
	w.isPlain = isPlain(w.text)
	if spelled == text { // quotes ask for text
		w.slip = slipIn(left, text)
	}
	return w
}

// isPlain reports whether a number is all digits. Two such numbers are equal only if their text is.
func isPlain(digits []byte) bool {
	for _, c := range digits {
		if c-'0' > 9 {
			return false
		}
	}
	return true
}

func newWord(left, text string, negated bool) *word {
	w := spelledWord(left, text, text, negated)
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
	} else if digits := value.WrappedNumber(v); digits != nil && w.isNumber {
		v = digits
	}
	text := v // a number is its own text
	if value.KindOf(v) != value.Number {
		text = value.Text(v)
	}
	equal := bytes.Equal(text, w.text)
	if w.isNumber && !equal && w.passedOver == "" && (!w.isPlain || !isPlain(v)) {
		if held, fits := number.Parse(v); fits && held.Cmp(w.value) == 0 {
			w.passedOver = fmt.Sprintf("%s has %s", key, value.Preview(v))
		}
	}
	if w.found = w.found || equal; !w.found && w.nearMiss == "" {
		if cure, near := w.isNear(v, text); near {
			w.nearMiss = fmt.Sprintf("%s has %s%s", key, value.Preview(v), cure)
		}
	}
	return equal != w.negated
}

func (w *word) isNear(v, text []byte) (cure string, near bool) {
	if w.slip != nil && w.slip.meant(text) {
		return "; " + w.slip.cure, true
	}
	switch value.KindOf(v) {
	case value.Bool:
		return "", string(w.text) != "true" && string(w.text) != "false" && string(w.text) != "null"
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
	symbol, outcome := "==", "matched nothing"
	if w.found {
		outcome = "passed over a number of equal value"
	}
	if w.negated {
		symbol, outcome = "!=", "kept a number of equal value"
	}
	switch quoted := w.spelled != string(w.text); {
	case w.passedOver != "" && (!w.found || !quoted): // quotes ask for text
		warn.About(fault.EqualNumber, w.String(), "%s %s; it compares as text, and %s; to compare by value, write %s",
			w, outcome, w.passedOver, w.byValue(symbol))
	case !w.found && w.nearMiss != "":
		outcome = "matched nothing"
		if w.negated {
			outcome = "left nothing out"
		}
		warn.Printf("%s %s; it compares as text, and %s", w, outcome, w.nearMiss)
	}
}

func (w *word) byValue(symbol string) string {
	cure := w.left + symbol + string(w.text)
	if w.negated { // without parentheses it would be the shorthand again
		return "'(" + cure + ")'"
	}
	return cure
}
