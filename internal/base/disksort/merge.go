package disksort

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
)

// A cursor has read the key of its run's next entry, but not yet the data.
// That way a merge holds the data of only one entry, however large they all are.
type cursor struct {
	in  *bufio.Reader
	run int
	key int64
}

func (c *cursor) compare(other *cursor) int {
	return cmp.Or(cmp.Compare(c.key, other.key), c.run-other.run)
}

func (c *cursor) readData(room []byte) ([]byte, error) {
	size, err := binary.ReadUvarint(c.in)
	if err != nil {
		return nil, err
	}
	data := slices.Grow(room[:0], int(size))[:size]
	_, err = io.ReadFull(c.in, data)
	return data, err
}

// A queue holds the cursors in order, the first to be read at its end.
type queue []*cursor

// advance reads c's next key and queues it, unless its run is over.
func (q *queue) advance(c *cursor) (err error) {
	if c.key, err = binary.ReadVarint(c.in); errors.Is(err, io.EOF) {
		return nil
	} else if err != nil {
		return unreadable(err)
	}
	i, _ := slices.BinarySearchFunc(*q, c, func(queued, c *cursor) int { return c.compare(queued) })
	*q = slices.Insert(*q, i, c)
	return nil
}

func unreadable(err error) error {
	return fmt.Errorf("cannot read back what was sorted in TMPDIR: %w", err)
}

func merge(runs []run, visit func(key int64, data []byte) error) (err error) {
	var q queue
	for i, r := range runs {
		if err := q.advance(&cursor{in: bufio.NewReaderSize(r.spool.Section(r.start, r.end), 64<<10), run: i}); err != nil {
			return err
		}
	}
	for data := []byte(nil); len(q) > 0; {
		first := q[len(q)-1]
		q = q[:len(q)-1]
		if data, err = first.readData(data); err != nil {
			return unreadable(err)
		}
		if err := visit(first.key, data); err != nil {
			return err
		}
		if err := q.advance(first); err != nil {
			return err
		}
	}
	return nil
}
