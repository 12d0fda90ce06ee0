package stream

import (
	"fmt"
	"io"
	"strconv"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
)

// A Writer is a Sink that spells events as lines. It buffers them until a
// tick or the end, or the begin of a live stream.
type Writer struct {
	out    io.Writer
	buffer []byte
	head   head
}

// A head is a line up to its key, which the next line mostly has too.
type head struct {
	time Time
	op   Op
	text []byte
}

func (h *head) append(dst []byte, e *Event) []byte {
	if h != nil && h.time == e.Time && h.op == e.Op && h.text != nil {
		return append(dst, h.text...)
	}
	start := len(dst)
	dst = e.Time.AppendSeconds(append(dst, `{"t":`...))
	dst = append(append(append(dst, `,"op":"`...), e.Op.String()...), '"')
	if e.Op == Begin {
		dst = strconv.AppendInt(append(dst, `,"v":`...), Version, 10)
	}
	if e.Op.HasKey() {
		dst = append(dst, `,"key":`...)
	}
	if h != nil {
		h.time, h.op, h.text = e.Time, e.Op, append(h.text[:0], dst[start:]...)
	}
	return dst
}

const bufferSize = 128 << 10

// NewWriter returns a Writer that writes to out.
func NewWriter(out io.Writer) *Writer { return &Writer{out: out} }

// Write adds one line. It trusts the event's key, names and values to be valid.
func (w *Writer) Write(e *Event) error {
	buffer, err := appendLine(w.buffer, e, &w.head)
	if err != nil {
		return err
	}
	w.buffer = buffer
	if len(buffer) >= bufferSize || e.Op == Tick || e.Op == End || e.Op == Begin && e.Live() {
		return w.Flush()
	}
	return nil
}

// WriteLines adds whole lines that are already spelled.
func (w *Writer) WriteLines(lines []byte) error {
	if len(lines) < bufferSize/2 {
		if w.buffer = append(w.buffer, lines...); len(w.buffer) < bufferSize {
			return nil
		}
		return w.Flush()
	}
	if err := w.Flush(); err != nil {
		return err
	}
	_, err := w.out.Write(lines)
	return err
}

// Flush writes the lines that are buffered.
func (w *Writer) Flush() error {
	if len(w.buffer) == 0 {
		return nil
	}
	_, err := w.out.Write(w.buffer)
	w.buffer = w.buffer[:0]
	return err
}

// AppendLine appends e's line, with its newline. It fails if the line would be
// longer than MaxLine.
func AppendLine(dst []byte, e *Event) ([]byte, error) { return appendLine(dst, e, nil) }

func appendLine(dst []byte, e *Event, last *head) ([]byte, error) {
	if e.verbatim && e.isUnchanged() {
		return append(append(dst, e.source.line...), '\n'), nil
	}
	start := len(dst)
	if dst = last.append(dst, e); e.Op.HasKey() {
		dst = jsontext.AppendString(dst, e.Key)
	}
	if e.Op.IsWhole() || e.Op == Update && len(e.Set) > 0 {
		dst = append(appendMembers(append(dst, `,"set":{`...), e.Set), '}')
	}
	if e.Op == Update && len(e.Unset) > 0 {
		dst = append(dst, `,"unset":[`...)
		for _, name := range e.Unset {
			dst = append(jsontext.AppendString(dst, name), ',')
		}
		dst[len(dst)-1] = ']'
	}
	if len(e.Extra) > 0 {
		dst = appendMembers(append(dst, ','), e.Extra)
	}
	if len(dst)-start >= MaxLine {
		return dst[:start], fmt.Errorf("the record %.80s is larger than the limit of 64 MiB; split it into several records", e.Key)
	}
	return append(dst, "}\n"...), nil
}

func appendMembers(dst []byte, members []Attr) []byte {
	for i, member := range members {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(append(jsontext.AppendString(dst, member.Name), ':'), member.Value...)
	}
	return dst
}
