package input

import (
	"bytes"
	"errors"
	"io"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
)

// MaxDocument is the size limit of one JSON document.
const MaxDocument = 512 << 20

// A jsonReader splits JSON Lines, concatenated values or one big value alike.
type jsonReader struct {
	in      io.Reader
	options Options

	buffer       []byte
	unread       []byte
	readErr      error
	line, column int  // of unread's start
	failed       bool // the line at unread's start is to be skipped
	documents    int
	array        *openArray
}

func newJSONReader(in io.Reader, options Options) *jsonReader {
	return &jsonReader{in: in, options: options, line: 1, column: 1}
}

func (r *jsonReader) next() (Document, error) {
	for {
		if r.array != nil {
			if element, err := r.nextElement(); element.Value != nil || err != nil {
				return element, err
			}
		}
		r.skipToValue()
		if r.options.Elements && startsArrayOfObjects(r.unread) {
			r.array, r.documents = &openArray{line: r.line}, r.documents+1
			r.consume(1)
			continue
		}
		ended := errors.Is(r.readErr, io.EOF)
		if len(r.unread) > 0 {
			document, syntax, err := r.scanValue()
			if syntax == nil {
				return document, err
			}
			if !syntax.Truncated || ended {
				r.failed = true
				return Document{}, r.locate(syntax)
			}
		}
		switch {
		case ended && r.documents == 0 && !r.failed:
			return Document{}, ErrEmpty
		case r.readErr != nil:
			return Document{}, r.readErr
		}
		if err := r.fill(); err != nil {
			return Document{}, err
		}
	}
}

// scanValue takes the value at the start of the unread text, unless that is malformed or not all there.
func (r *jsonReader) scanValue() (Document, *jsontext.SyntaxError, error) {
	end, spaced, err := jsontext.Scan(r.unread, 0)
	syntax, bad := errors.AsType[*jsontext.SyntaxError](err)
	nonFinite := bad && !syntax.Truncated && (r.unread[syntax.Offset] == 'N' || r.unread[syntax.Offset] == 'I')
	if nonFinite {
		end, err = jsontext.ScanNonFinite(r.unread)
		syntax, bad = errors.AsType[*jsontext.SyntaxError](err)
	}
	if bad {
		end = syntax.Offset
	}
	if tooLarge := r.checkSize(end); tooLarge != nil {
		return Document{}, nil, tooLarge
	}
	if !bad {
		return r.take(end, spaced, nonFinite), nil, nil
	}
	return Document{}, syntax, nil
}

func (r *jsonReader) skipToValue() {
	if r.failed {
		end := bytes.IndexByte(r.unread, '\n')
		if r.failed = end < 0; r.failed {
			end = len(r.unread)
		}
		r.consume(end)
		r.documents++
	}
	// The separator of RFC 7464, and the BOMs of files that were joined.
	r.consume(len(r.unread) - len(bytes.TrimLeft(r.unread, " \t\r\n\x1e\uFEFF")))
}

func (r *jsonReader) checkSize(size int) error {
	switch limit := r.options.MaxObject; {
	case size > MaxDocument:
		return errors.New("the document is larger than the limit of 512 MiB; split it into JSON Lines, with jq -c --stream or at its source")
	case limit > 0 && size > limit && r.unread[0] != '[':
		return errors.New("a record is larger than the limit of 64 MiB; if it is a document that holds the records, name them with --records")
	}
	return nil
}

func (r *jsonReader) take(end int, spaced, nonFinite bool) Document {
	document, text := Document{Line: r.line}, r.unread[:end:end]
	r.consume(end)
	switch {
	case nonFinite:
		r.options.notice("NaN", "JSON has no NaN or Infinity, so they are read as null")
		document.Value = jsontext.NullNonFinite(text)
	case end >= longDocument && r.buffer == nil: // fillLong's memory is not used again
		document.Value = text
		if spaced {
			document.Value = jsontext.AppendCompact(text[:0], text)
		}
	case spaced:
		document.Value = jsontext.AppendCompact(make([]byte, 0, end), text)
	default:
		document.Value = bytes.Clone(text)
	}
	r.documents++
	return document
}

func (r *jsonReader) position(offset int) (line, column int) {
	before := r.unread[:offset]
	if lines := bytes.Count(before, []byte("\n")); lines > 0 { // far quicker than searching backwards in vain
		return r.line + lines, offset - bytes.LastIndexByte(before, '\n')
	}
	return r.line, r.column + offset
}

func (r *jsonReader) consume(n int) {
	r.line, r.column = r.position(n)
	r.unread = r.unread[n:]
}

func (r *jsonReader) locate(syntax *jsontext.SyntaxError) error {
	line, column := r.position(syntax.Offset)
	if syntax.Truncated {
		return &LineError{line, column, errors.New("the JSON is cut short; fetch it again")}
	}
	return &LineError{line, column, syntax}
}

// fill reads more. An unfinished value is scanned again from its start, so a
// long one waits until the text has grown fourfold.
func (r *jsonReader) fill() error {
	if len(r.unread) >= longDocument {
		return r.fillLong()
	}
	if r.buffer == nil {
		r.buffer = make([]byte, 64<<10)
	}
	kept, want := len(r.unread), len(r.unread)+1
	if kept >= 64<<10 || !r.options.Endless {
		want = max(min(4*kept, longDocument), len(r.buffer))
	}
	if want > len(r.buffer) {
		r.buffer = make([]byte, want)
	}
	copy(r.buffer, r.unread)
	for kept < want && r.readErr == nil {
		var n int
		n, r.readErr = r.in.Read(r.buffer[kept:])
		kept += n
	}
	r.unread = r.buffer[:kept]
	return nil
}
