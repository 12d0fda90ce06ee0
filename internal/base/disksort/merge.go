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
type cursor[K Key] struct {
	in  *bufio.Reader
	run int
	key K
}

func (c *cursor[K]) compare(other *cursor[K]) int {
	return cmp.Or(cmp.Compare(c.key, other.key), c.run-other.run)
}

func (c *cursor[K]) readData(room []byte) ([]byte, error) {
	size, err := binary.ReadUvarint(c.in)
	if err != nil {
		return nil, err
	}
	data := slices.Grow(room[:0], int(size))[:size]
	_, err = io.ReadFull(c.in, data)
	return data, err
}

// A queue holds the cursors in order, the first to be read at its end.
type queue[K Key] []*cursor[K]

// advance reads c's next key and queues it, unless its run is over.
func (q *queue[K]) advance(c *cursor[K]) (err error) {
	if err = readKey(c.in, &c.key); errors.Is(err, io.EOF) {
		return nil
	} else if err != nil {
		return unreadable(err)
	}
	i, _ := slices.BinarySearchFunc(*q, c, func(queued, c *cursor[K]) int { return c.compare(queued) })
	*q = slices.Insert(*q, i, c)
	return nil
}

func unreadable(err error) error {
	return fmt.Errorf("cannot read back what was sorted in TMPDIR: %w", err)
}

func merge[K Key](runs []run, visit func(key K, data []byte) error) (err error) {
	var q queue[K]
	for i, r := range runs {
		if err := q.advance(&cursor[K]{in: bufio.NewReaderSize(r.spool.Section(r.start, r.end), 64<<10), run: i}); err != nil {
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
