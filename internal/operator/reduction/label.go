package reduction

import (
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A Label stands for the values that have one key, such as 25, 25.0 and "25".
// It is text only while all of them are, so it does not depend on their order.
type Label struct {
	key           string
	texts, others int64
}

// LabelOf returns the Label of one value. That of a missing or empty one stands for nothing.
func LabelOf(v value.Value) (l Label) {
	if !v.IsMissing() {
		l.key = string(v.AppendKey(nil))
		l.Count(v, 1)
	}
	return l
}

// Count takes in a value that has the label's key, with sign 1, or takes it out, with sign -1.
func (l *Label) Count(v value.Value, sign int64) {
	if v.Kind() == value.String || v.Kind() == value.Object && v.Unwrapped().Kind() == value.String {
		l.texts += sign
	} else {
		l.others += sign
	}
}

// Merge is Count for all the values of another Label.
func (l *Label) Merge(other Label, sign int64) {
	l.key = other.key
	l.texts += sign * other.texts
	l.others += sign * other.others
}

func (l *Label) value() value.Value {
	if l.others > 0 {
		return value.Of([]byte(l.key))
	}
	return value.FromText(l.key)
}

// Group returns the value that names a group, which is absent for that of missing and empty values.
func (l *Label) Group() value.Value {
	if l.key == "" {
		return value.Value{}
	}
	return l.value()
}

// AppendID appends a colon, and the label as a part of a compound id.
func (l *Label) AppendID(dst []byte) []byte {
	if l.key == "" {
		return append(dst, ":%00"...)
	}
	return append(append(dst, ':'), stream.EscapeIDPart(l.key)...)
}
