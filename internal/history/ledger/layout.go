package ledger

import (
	"bytes"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A layout splits objects into their fields. It allocates nothing for one
// that spells the same names, in the same order, as the one before.
type layout struct {
	attrs []stream.Attr
	// text[ends[i-1]:ends[i]] is what stands before value i, from the brace or comma to the colon.
	text []byte
	ends []int
}

// fields is record.Fields, with a result that is valid until the next call.
func (l *layout) fields(whole []byte) []stream.Attr {
	if !l.fits(whole) {
		l.learn(whole)
	}
	return l.attrs
}

func (l *layout) fits(whole []byte) bool {
	at, from := 0, 0
	for i, end := range l.ends {
		if !bytes.HasPrefix(whole[at:], l.text[from:end]) {
			return false
		}
		start := at + end - from
		at, from = jsontext.Skip(whole, start), end
		l.attrs[i].Value = whole[start:at:at]
	}
	return at > 0 && at == len(whole)-1
}

func (l *layout) learn(whole []byte) {
	l.attrs, l.text, l.ends = record.Fields(whole), l.text[:0], l.ends[:0]
	for at := 0; value.KindOf(whole) == value.Object && len(l.attrs) > 0 && at < len(whole)-1; {
		start := jsontext.Skip(whole, at+1) + 1
		l.text = append(l.text, whole[at:start]...)
		l.ends, at = append(l.ends, len(l.text)), jsontext.Skip(whole, start)
	}
	if len(l.ends) != len(l.attrs) { // a name is repeated
		l.ends = l.ends[:0]
	}
}
