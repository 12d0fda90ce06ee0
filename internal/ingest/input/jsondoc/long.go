package jsondoc

import (
	"errors"
	"io"

	"github.com/deltapipe/deltapipe/internal/base/spool"
)

// longDocument is the size from which a document is measured on disk before it is read into
// memory. A buffer that grew as it went would take several times the room, even for one past the limit.
const longDocument = 4 << 20

// fillLong reads all of the document that the unread text starts, into a buffer of just that size,
// unless it is to be split.
func (r *Reader) fillLong() error {
	kept := &spool.Spool{}
	defer func() {
		if kept != r.long {
			kept.Close()
		}
	}()
	var nesting nesting
	chunk, room := r.unread, make([]byte, 256<<10)
	for {
		if _, err := kept.Write(chunk); err != nil {
			return err
		}
		if nesting.closes(chunk) || r.readErr != nil {
			break
		}
		if err := r.checkSize(int(kept.Size())); err != nil {
			return err
		}
		var n int
		n, r.readErr = r.in.Read(room)
		chunk = room[:n]
	}
	if r.options.Split == SplitLong && r.array == nil && startsArrayOfObjects(r.unread) {
		if r.long != nil {
			r.long.Close()
		}
		r.long, r.in, r.readErr = kept, io.MultiReader(kept.Section(int64(len(r.unread)), kept.Size()), r.in), nil
		r.enterArray()
		return nil
	}
	r.buffer, r.unread = nil, make([]byte, kept.Size())
	if _, err := io.ReadFull(kept.Reader(), r.unread); err != nil {
		return errors.New("cannot read the document back from TMPDIR: " + err.Error()) // never io.EOF, which would pass for its end
	}
	return nil
}

// A nesting follows the brackets of a JSON value that comes in pieces.
type nesting struct {
	depth             int
	inString, escaped bool
}

// closes reports whether the value ends in the next piece.
func (n *nesting) closes(piece []byte) bool {
	for _, c := range piece {
		switch {
		case n.escaped:
			n.escaped = false
		case n.inString:
			n.inString, n.escaped = c != '"', c == '\\'
		case c == '"':
			n.inString = true
		case c == '[' || c == '{':
			n.depth++
		case c == ']' || c == '}':
			n.depth--
		}
		if n.depth == 0 && !n.inString {
			return true
		}
	}
	return false
}
