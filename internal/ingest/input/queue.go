package input

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/deltapipe/deltapipe/internal/base/spool"
)

// A rowQueue holds the rows of a table until all have been seen, on disk if they
// are many. Once a row has been popped, none can be pushed until the queue is empty.
type rowQueue struct {
	count   int
	first   *row // so that an endless table, whose rows wait one at a time, needs no spool
	spool   spool.Spool
	spooled *bufio.Reader
	packed  []byte
}

// push spools the row's size, line and number of cells, whether it is
// misquoted, and each cell's length and text. The numbers are varints.
func (q *rowQueue) push(r row) error {
	if q.count++; q.count == 1 {
		q.first = new(r)
		return nil
	}
	packed := binary.AppendUvarint(binary.AppendUvarint(q.packed[:0], uint64(r.line)), uint64(len(r.cells)))
	if packed = append(packed, 0); r.misquoted {
		packed[len(packed)-1] = 1
	}
	for _, cell := range r.cells {
		packed = append(binary.AppendUvarint(packed, uint64(len(cell))), cell...)
	}
	size := len(packed)
	q.packed = binary.AppendUvarint(packed, uint64(size))
	if _, err := q.spool.Write(q.packed[size:]); err != nil {
		return err
	}
	_, err := q.spool.Write(q.packed[:size])
	return err
}

func (q *rowQueue) pop() (r row, err error) {
	if q.count--; q.first != nil {
		r, q.first = *q.first, nil
		return r, nil
	}
	if q.spooled == nil {
		q.spooled = bufio.NewReaderSize(q.spool.Reader(), 64<<10)
	}
	size, err := binary.ReadUvarint(q.spooled)
	if err == nil {
		q.packed = slices.Grow(q.packed[:0], int(size))[:size]
		_, err = io.ReadFull(q.spooled, q.packed)
	}
	if err != nil {
		return r, errors.New("cannot read the table back from TMPDIR: " + err.Error()) // never io.EOF, which would pass for its end
	}
	text, at := string(q.packed), 0
	number := func() int {
		n, width := binary.Uvarint(q.packed[at:])
		at += width
		return int(n)
	}
	r.line = number()
	r.cells = make([]string, number())
	r.misquoted = number() == 1
	for i := range r.cells {
		length := number()
		r.cells[i], at = text[at:at+length], at+length
	}
	return r, nil
}
