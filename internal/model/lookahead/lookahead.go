// Package lookahead reads a stream one line ahead, for commands that merge several.
package lookahead

import "github.com/deltapipe/deltapipe/stream"

// A Reader shows a stream's next line until that is taken. The line's memory
// is reused by the first Peek after Take.
type Reader struct {
	*stream.Reader
	head *stream.Event
}

// Peek returns the next line.
func (r *Reader) Peek() (e *stream.Event, err error) {
	if r.head == nil {
		r.head, err = r.Next()
	}
	return r.head, err
}

// Head returns the line that Peek has read, or nil if that was taken.
func (r *Reader) Head() *stream.Event { return r.head }

// Take returns the line that Peek has read, and moves past it.
func (r *Reader) Take() *stream.Event {
	e := r.head
	r.head = nil
	return e
}
