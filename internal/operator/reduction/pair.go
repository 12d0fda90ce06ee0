package reduction

import (
	"time"

	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// ofPairs returns the form of a reducer of two values, which come as an array.
func ofPairs(f *form[Summary]) *form[Summary] {
	f.takesPairs = true
	return f
}

// split returns the two values of a pair, which are missing if it is.
func split(pair value.Value) (first, second value.Value) {
	json := pair.JSON()
	return value.Of(value.Get(json, stream.Path{{Position: 1}})), value.Of(value.Get(json, stream.Path{{Position: 2}}))
}

// An argument finds the pair with the least or greatest second value. Its heap has each pair
// turned around, so that ties go by the first value, and not by the order in which the records came.
type argument struct{ heap }

func argumentForm(order order) *form[Summary] {
	return ofPairs(single[Summary](func() *argument { return &argument{heap{order: order}} }, (*argument).result))
}

func (a *argument) Change(seat int, _, to *Item) {
	label, rank := split(to.Value)
	if label.IsMissing() || rank.IsMissing() {
		a.remove(seat)
		return
	}
	// Inside an array, text is only text.
	if n, ok := rank.Numeric(); ok {
		rank = value.FromNumber(n)
	} else if date, ok := rank.Unwrapped().Date(time.UTC); ok {
		rank = value.Int(date.UnixMicro())
	}
	a.set(seat, &Item{Value: value.Of(value.List([][]byte{rank.JSON(), label.JSON()})), Kind: Other})
}

func (a *argument) result(span *Span) value.Value {
	_, label := split(a.heap.result(span))
	return label
}
