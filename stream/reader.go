package stream

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
)

// ErrCutShort is wrapped by the error for a stream that stops before its end line.
var ErrCutShort = errors.New("the stream was cut short")

// A LineError is a fault in one line of a stream.
type LineError struct {
	Name string // of the input
	Line int
	Err  error
}

func (e *LineError) Error() string {
	if syntax, ok := errors.AsType[*jsontext.SyntaxError](e.Err); ok {
		return fmt.Sprintf("%s:%d:%d: %v", e.Name, e.Line, syntax.Offset+1, e.Err)
	}
	return fmt.Sprintf("%s:%d: %v", e.Name, e.Line, e.Err)
}

func (e *LineError) Unwrap() error { return e.Err }

// A Reader reads one stream, and checks each line and their order.
type Reader struct {
	// Name stands for the input in errors. NewReader sets it to "stdin".
	Name string

	in      io.Reader
	buffer  []byte
	unread  []byte // the tail of buffer
	readErr error
	decoder Decoder

	line  int
	last  Op
	clock Time
}

// NewReader returns a Reader that does its own buffering.
func NewReader(in io.Reader) *Reader {
	return &Reader{Name: "stdin", in: in, buffer: make([]byte, 128<<10)}
}

// Next returns the next event, which is valid until the next call. It returns
// the end event only once the input has closed, and io.EOF after that.
func (r *Reader) Next() (*Event, error) {
	if r.last == End {
		return nil, io.EOF
	}
	e, err := r.decodeNext()
	if err != nil {
		return nil, err
	}
	if e.Op != Update || r.last < Create || e.Time < r.clock {
		if err := r.checkOrder(e); err != nil {
			return nil, r.Locate(err)
		}
	}
	r.last, r.clock = e.Op, e.Time
	if e.Op == End {
		e = e.Clone() // looking further reuses the buffer
		if err := r.checkNothingFollows(); err != nil {
			return nil, err
		}
	}
	return e, nil
}

// Locate returns err as a *LineError about the line last read.
func (r *Reader) Locate(err error) error { return &LineError{r.Name, r.line, err} }

func (r *Reader) decodeNext() (*Event, error) {
	if n := r.decoder.decodeUsual(r.unread); n != unusual && n < len(r.unread) && r.unread[n] == '\n' {
		r.unread = r.unread[n+1:]
		r.line++
		return &r.decoder.event, nil
	}
	line, err := r.nextLine()
	if errors.Is(err, io.EOF) {
		return nil, r.cutShort()
	} else if err != nil {
		return nil, err
	}
	e, err := r.decoder.Decode(line)
	if syntax, ok := errors.AsType[*jsontext.SyntaxError](err); ok && syntax.Truncated {
		if r.readErr != nil && len(r.unread) == 0 {
			return nil, r.cutShort()
		}
		err = errors.New("the line stops inside its object; write one event a line, as jq -c does")
	}
	if err != nil {
		return nil, r.Locate(err)
	}
	return e, nil
}

func (r *Reader) cutShort() error {
	if r.line == 0 {
		return fmt.Errorf("%s is empty, so %w; see why the command before this one failed", r.Name, ErrCutShort)
	}
	return r.Locate(fmt.Errorf("%w: it has no end line; see why the command that wrote it failed", ErrCutShort))
}

func (r *Reader) checkOrder(e *Event) error {
	switch {
	case r.last == 0 && e.Op != Begin:
		return fmt.Errorf("the stream starts with %q; keep its begin line when you filter it", e.Op)
	case r.last == 0:
		return nil
	case e.Op == Begin:
		return errors.New("a second begin; join streams with mu")
	case e.Time < r.clock:
		return fmt.Errorf("time goes back from %v to %v; lines must be in time order", r.clock, e.Time)
	case e.Op == State && (r.last > State || e.Time != r.clock):
		return errors.New("a state line must follow begin and carry its time; use create for a later record")
	}
	return nil
}

func (r *Reader) checkNothingFollows() error {
	_, err := r.nextLine()
	if err == nil {
		return r.Locate(errors.New("the stream goes on after its end line; join streams with mu"))
	} else if !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// nextLine returns the next line that is not blank.
func (r *Reader) nextLine() ([]byte, error) {
	for searched := 0; ; {
		n := bytes.IndexByte(r.unread[searched:], '\n')
		switch {
		case n >= 0:
			n += searched
		case len(r.unread) > MaxLine:
			r.line++
			return nil, r.Locate(errors.New("the line is longer than the limit of 64 MiB; split the record"))
		case r.readErr == nil:
			searched = len(r.unread)
			r.fill()
			continue
		case !errors.Is(r.readErr, io.EOF):
			return nil, fmt.Errorf("reading %s: %w", r.Name, r.readErr)
		case len(r.unread) == 0:
			return nil, io.EOF
		default:
			n = len(r.unread)
		}
		line := r.unread[:n]
		r.unread, searched = r.unread[min(n+1, len(r.unread)):], 0
		if r.line++; r.line == 1 {
			line = bytes.TrimPrefix(line, []byte("\uFEFF"))
		}
		if jsontext.SkipSpace(line, 0) < len(line) {
			return line, nil
		}
	}
}

func (r *Reader) fill() {
	kept := len(r.unread)
	if kept == len(r.buffer) {
		r.buffer = make([]byte, min(4*kept, MaxLine+1))
	}
	if kept > 0 && &r.unread[0] != &r.buffer[0] {
		copy(r.buffer, r.unread)
	}
	n, err := r.in.Read(r.buffer[kept:])
	r.unread, r.readErr = r.buffer[:kept+n], err
}

// Copy writes every event of r to sink, through its end.
func Copy(sink Sink, r *Reader) error {
	for r.last != End {
		e, err := r.Next()
		if err != nil {
			return err
		}
		if err := sink.Write(e); err != nil {
			return err
		}
	}
	return nil
}
