package sigma

import (
	"bufio"
	"cmp"
	"io"

	"github.com/deltapipe/deltapipe/internal/base/spool"
	"github.com/deltapipe/deltapipe/stream"
)

// A queue holds events on disk, first in, first out. It writes one spool while it reads
// another, and frees each once it is read, so an endless stream does not fill the disk.
// The zero value is ready to use.
type queue struct {
	pushed, popped int64 // counts of events

	writing, reading spool.Spool
	readable         int64 // the count of popped events at which reading is used up
	lines            *bufio.Scanner
	line             []byte
	decoder          stream.Decoder
}

func (q *queue) push(e *stream.Event) (err error) {
	if q.line, err = stream.AppendLine(q.line[:0], e); err != nil {
		return err
	}
	q.pushed++
	_, err = q.writing.Write(q.line)
	return err
}

// pop returns the oldest event, which is valid until the next call. The queue must not be empty.
func (q *queue) pop() (*stream.Event, error) {
	if q.popped == q.readable {
		q.reading.Close()
		q.reading, q.writing, q.readable = q.writing, spool.Spool{}, q.pushed
		q.lines = bufio.NewScanner(q.reading.Reader())
		q.lines.Buffer(nil, stream.MaxLine+1)
	}
	if q.popped++; !q.lines.Scan() {
		return nil, cmp.Or(q.lines.Err(), io.ErrUnexpectedEOF)
	}
	return q.decoder.Decode(q.lines.Bytes())
}
