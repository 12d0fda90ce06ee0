package condition

import (
	"fmt"
	"strings"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/expression"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A word is the right side of the shorthand. It is always text, but if nothing
// ever matches it, the records may show that something else was meant.
type word struct {
	sides
	found bool

	// peer is the slot of the field that has the word as its name, or -1.
	peer           int
	judged, lacked bool // some record, and some record lacked the peer

	slip    *slip
	slipped string // the record that the slip would have matched
	// flaw says why a left side that looks like a call is none, until a record has it as a field.
	flaw string
}

// FromWord returns PATH=word, or PATH!=word if negated is set. The word is bare only if that is asked for.
func FromWord(path, text string, negated, bare bool) (*Condition, error) {
	if !bare || !isName(text) {
		text = string(jsontext.Quote(text))
	}
	return Parse(expression.NewPath(path).Text + sides{negated: negated}.symbol() + text)
}

func isName(text string) bool {
	return text != "" && stream.BareNameLen(strings.ReplaceAll(text, ".", "_")) == len(text)
}

// compare returns the condition that left is the word, or is not.
func (s sides) compare(left *expression.Node) (*Condition, error) {
	text, quoted := unquote(s.right)
	if !quoted {
		text = s.right
	}
	tree := expression.NewNode(expression.Binary, "==", left, expression.NewNode(expression.String, text))
	json, err := jsontext.Parse([]byte(text))
	kind := value.KindOf(json)
	if err == nil && kind != value.Number && kind != value.String { // true, null or [1] is also that value
		spelled := expression.NewNode(expression.Constant, string(json))
		if kind >= value.Array {
			spelled = expression.NewNode(expression.Call, "fromJSON", tree.Args[1])
		}
		tree = expression.NewNode(expression.Binary, "in", left, expression.NewNode(expression.List, "", spelled, tree.Args[1]))
	}
	if s.negated {
		tree = expression.NewNode(expression.Unary, "!", tree)
	}
	x, badTree := expression.New(tree)
	if badTree != nil {
		return nil, badTree
	}
	x.Source = strings.TrimSpace(s.arg)
	w := &word{sides: s, peer: -1}
	if peer, notAPath := record.ParseSelector(text); !quoted && err != nil && notAPath == nil && isName(text) && text != left.Text {
		w.peer = x.Slot(expression.Input{Selector: peer.Optional()})
	}
	if !quoted && left.Kind == expression.Path && !x.Timed() {
		w.slip = slipIn(s.left, text)
	}
	return &Condition{Expr: x, word: w}, nil
}

func (w *word) observe(key string, in []value.Value, holds bool) {
	w.found, w.judged = holds != w.negated, true
	w.lacked = w.lacked || w.peer < 0 || in[w.peer].Kind() == value.Absent
	if w.flaw != "" && in[0].Kind() != value.Absent {
		w.flaw = ""
	}
	if w.slip != nil && w.slipped == "" && w.slip.meant(in[0].AppendKey(nil)) {
		w.slipped = fmt.Sprintf("%s has %s", key, in[0])
		if in[0].IsMissing() {
			w.slipped = key + " has none"
		}
	}
}

func (w *word) check(warn fault.Warn) error {
	switch {
	case !w.judged:
		return nil
	case w.flaw != "":
		return warn.Doubt(fault.NoPath, w.left, fmt.Sprintf("%s: %s, and no record has a field named %s", w.arg, w.flaw, w.left), true)
	case w.found:
		warn.Clear(fault.Slip, w.arg)
	case w.slipped != "":
		return warn.Doubt(fault.Slip, w.arg, fmt.Sprintf("%s: no value is that word, but %s; %s, or quote the word if it is all text", w.arg, w.slipped, w.slip.cure), true)
	}
	if w.found || w.lacked {
		warn.Clear(fault.BareWord, w.arg)
		return nil
	}
	operator := w.symbol()[:1] + "="
	return warn.Doubt(fault.BareWord, w.arg, fmt.Sprintf(`%[1]s%[2]s%[3]s: every record has a field %[3]s, and %[1]s is never that word; `+
		`write '(%[1]s%[4]s%[3]s)' to compare with the field, or '%[1]s%[2]s"%[3]s"' for the word`, w.left, w.symbol(), w.right, operator), true)
}
