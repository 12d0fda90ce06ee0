package jsondoc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
)

// An openArray is a top-level array that is being read element by element.
type openArray struct {
	line, elements int
	separated      bool // the comma after the last element has been read
}

func startsArrayOfObjects(text []byte) bool {
	inside, isArray := bytes.CutPrefix(text, []byte("["))
	return isArray && bytes.HasPrefix(inside[jsontext.SkipSpace(inside, 0):], []byte("{"))
}

func (r *Reader) enterArray() {
	r.array, r.documents, r.notLines = &openArray{line: r.line}, r.documents+1, true
	r.consume(1)
}

// nextElement returns a Document without a value once the array has closed.
func (r *Reader) nextElement() (Document, error) {
	for array := r.array; ; {
		r.consume(len(r.unread) - len(bytes.TrimLeft(r.unread, " \t\r\n")))
		syntax := &jsontext.SyntaxError{Truncated: true}
		switch {
		case len(r.unread) == 0:
		case r.unread[0] == ']' && !array.separated:
			r.consume(1)
			r.array = nil
			return Document{}, nil
		case array.elements == 0 || array.separated:
			element, malformed, err := r.scanValue()
			if syntax = malformed; syntax == nil {
				array.elements, array.separated = array.elements+1, false
				element.Line, element.Position = array.line, array.elements
				return element, err
			}
		case r.unread[0] == ',':
			r.consume(1)
			array.separated = true
			continue
		default:
			found, _ := utf8.DecodeRune(r.unread)
			syntax = &jsontext.SyntaxError{Reason: fmt.Sprintf("expected ',' or ']', found %q", found)}
		}
		if !syntax.Truncated || errors.Is(r.readErr, io.EOF) {
			r.array, r.failed = nil, true
			return Document{}, r.locate(syntax)
		} else if r.readErr != nil {
			return Document{}, r.readErr
		}
		if err := r.fill(); err != nil {
			return Document{}, err
		}
	}
}
