package column

import (
	"bytes"

	"github.com/deltapipe/deltapipe/stream"
)

// A layout is the fixed text of a block's lines, in few enough bytes to stay in the processor's cache.
type layout struct {
	literals []literal
	// The lines of form i are the time, the literal of its op, the key, and pieces[starts[i]:starts[i+1]].
	ofOp   [stream.End + 1]literal
	pieces []piece
	starts []int32
	// rooms are, by form, enough bytes for a line whose key and values are short.
	rooms []int32

	numbers map[string]int32 // of the literals
	line    []byte
}

// A piece is a literal and then the next value of a column. A line's last piece has no value.
type piece struct {
	literal int32
	column  uint8
}

// A literal has its text in an array too if that is short, which can then be copied without a call.
type literal struct {
	short [32]byte
	text  []byte
}

func (l *literal) set(text []byte) {
	l.text = append(l.text[:0], text...)
	copy(l.short[:], text)
}

// put writes l at dst[n], where there is room for all of short, and returns its end.
func (l *literal) put(dst []byte, n int) int {
	if len(l.text) > len(l.short) {
		return n + copy(dst[n:], l.text)
	}
	*(*[len(l.short)]byte)(dst[n:]) = l.short
	return n + len(l.text)
}

const beforeTime = `{"t":`

// make has package stream write a line of each form with marks for its values, and cuts that up.
func (l *layout) make(forms []form) {
	l.literals, l.pieces, l.starts, l.rooms, l.numbers = l.literals[:0], l.pieces[:0], append(l.starts[:0], 0), l.rooms[:0], map[string]int32{}
	mark := []byte{0} // which a name cannot hold unescaped
	var e stream.Event
	for i := range forms {
		f := &forms[i]
		e.Op, e.Set, e.Unset, e.Extra = f.op, e.Set[:0], f.unset, e.Extra[:0]
		for _, name := range f.set {
			e.Set = append(e.Set, stream.Attr{Name: name, Value: mark})
		}
		for _, name := range f.extra {
			e.Extra = append(e.Extra, stream.Attr{Name: name, Value: mark})
		}
		l.line, _ = stream.AppendLine(l.line[:0], &e) // a block's text is far below the limit of a line
		var beforeKey []byte
		rest := bytes.TrimPrefix(l.line, []byte(beforeTime+"0"))
		if f.op.HasKey() {
			beforeKey, rest, _ = bytes.Cut(rest, []byte(`""`))
		}
		l.ofOp[f.op].set(beforeKey)
		steps := f.steps
		for text := range bytes.SplitSeq(rest, mark) {
			if l.pieces = append(l.pieces, piece{literal: l.number(text)}); len(steps) > 0 {
				l.pieces[len(l.pieces)-1].column, steps = steps[0].column, steps[1:]
			}
		}
		l.starts = append(l.starts, int32(len(l.pieces)))
		l.rooms = append(l.rooms, int32(len(l.line)+3*len(literal{}.short)+shortKey+shortValue*len(f.steps)))
	}
}

func (l *layout) number(text []byte) int32 {
	number, known := l.numbers[string(text)]
	if !known {
		number, l.literals = int32(len(l.literals)), append(l.literals, literal{})
		l.numbers[string(text)] = number
		l.literals[number].set(text)
	}
	return number
}
