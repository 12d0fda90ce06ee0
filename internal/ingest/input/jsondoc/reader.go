// Package jsondoc reads JSON text as a series of checked documents.
package jsondoc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"
	"unicode/utf8"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/base/spool"
)

// MaxDocument is the size limit of one JSON document.
const MaxDocument = 512 << 20

// ErrEmpty is the error for an input without any text.
var ErrEmpty = errors.New("it is empty, as the output of a failed command is; an empty snapshot is written []")

// A Document is one JSON value of the input, or one row of a table as an object.
type Document struct {
	// Value has no white space outside strings, and is the caller's to keep.
	Value []byte
	Line  int
	// Position is that of an element in its array, from 1. Line is then the array's.
	Position int
	// WasArray tells that it is a row which the input has as an array.
	WasArray bool
}

// A LineError is a fault at one place. Reading can go on after it.
type LineError struct {
	Line, Column int // Column is 0 if the whole line is meant
	Err          error
	// Text is the line, if the input is JSON Lines and so the others stand on their own.
	Text string
}

func (e *LineError) Error() string {
	if e.Column > 0 {
		return fmt.Sprintf("line %d, column %d: %v", e.Line, e.Column, e.Err)
	}
	return fmt.Sprintf("line %d: %v", e.Line, e.Err)
}

func (e *LineError) Unwrap() error { return e.Err }

// A Split says which top-level arrays of objects are read one element at a time, and so are never held whole.
type Split int

// The choices of Split.
const (
	SplitNone Split = iota
	SplitLong       // those of several megabytes, once they are known to be within MaxDocument
	SplitAll        // of any length
)

// Options configure a Reader.
type Options struct {
	// Endless is set for input that must be taken line by line, as it arrives.
	Endless bool
	Split   Split
	// MaxObject, if set, lowers the size limit of a document that is an object.
	MaxObject int
	// NonFinite is called when NaN or Infinity is read as null.
	NonFinite func()
}

// A Reader splits JSON Lines, concatenated values or one big value alike.
type Reader struct {
	in      io.Reader
	options Options

	buffer       []byte
	unread       []byte
	readErr      error
	line, column int  // of unread's start
	failed       bool // the line at unread's start is to be skipped
	documents    int
	notLines     bool // a document so far was not an object on a line of its own
	array        *openArray
	long         *spool.Spool // what in starts with, after a long array was measured
}

// NewReader returns a Reader of UTF-8 text. Once in has failed or ended, it must do so again.
func NewReader(in io.Reader, options Options) *Reader {
	return &Reader{in: in, options: options, line: 1, column: 1}
}

// buffers lets the files of a backfill, which are much alike, be read without growing one anew.
var buffers = sync.Pool{New: func() any { return new(make([]byte, 64<<10)) }}

// Close frees the buffer, and the disk space of a long array.
func (r *Reader) Close() {
	if r.long != nil {
		r.long.Close()
	}
	if r.buffer != nil {
		buffers.Put(new(r.buffer))
		r.buffer = nil
	}
}

// Next returns io.EOF after the last document.
func (r *Reader) Next() (Document, error) {
	for {
		if r.array != nil {
			if element, err := r.nextElement(); element.Value != nil || err != nil {
				return element, err
			}
		}
		r.skipToValue()
		if r.options.Split == SplitAll && startsArrayOfObjects(r.unread) {
			r.enterArray()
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
func (r *Reader) scanValue() (Document, *jsontext.SyntaxError, error) {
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

func (r *Reader) skipToValue() {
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

func (r *Reader) checkSize(size int) error {
	switch limit := r.options.MaxObject; {
	case size > MaxDocument:
		return errors.New("the document is larger than the limit of 512 MiB; split it into JSON Lines, with jq -c --stream or at its source")
	case limit > 0 && size > limit && r.unread[0] != '[':
		return errors.New("a record is larger than the limit of 64 MiB; if it is a document that holds the records, name them with --records")
	}
	return nil
}

func (r *Reader) take(end int, spaced, nonFinite bool) Document {
	document, text := Document{Line: r.line}, r.unread[:end:end]
	startsLine := r.column == 1
	r.consume(end)
	r.notLines = r.notLines || !startsLine || r.line != document.Line || text[0] != '{'
	switch {
	case nonFinite:
		r.options.NonFinite()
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

func (r *Reader) position(offset int) (line, column int) {
	before := r.unread[:offset]
	if lines := bytes.Count(before, []byte("\n")); lines > 0 { // far quicker than searching backwards in vain
		return r.line + lines, offset - bytes.LastIndexByte(before, '\n')
	}
	return r.line, r.column + offset
}

func (r *Reader) consume(n int) {
	r.line, r.column = r.position(n)
	r.unread = r.unread[n:]
}

func (r *Reader) locate(syntax *jsontext.SyntaxError) error {
	line, column := r.position(syntax.Offset)
	if syntax.Truncated {
		return &LineError{Line: line, Column: column, Err: errors.New("the JSON is cut short; fetch it again")}
	}
	if c, size := utf8.DecodeRune(r.unread[syntax.Offset:]); c == utf8.RuneError && size == 1 {
		return NotUTF8(line)
	}
	bad := &LineError{Line: line, Column: column, Err: syntax}
	if r.documents > 0 && !r.notLines && r.column == 1 && r.unread[0] == '{' {
		text, _, _ := bytes.Cut(r.unread, []byte("\n"))
		bad.Text = string(text)
	}
	return bad
}

// NotUTF8 is the error for a line of text in another encoding.
func NotUTF8(line int) error {
	return &LineError{Line: line, Err: errors.New("it is not UTF-8; name the encoding with --encoding, such as windows-1252")}
}

// fill reads more. An unfinished value is scanned again from its start, so a
// long one waits until the text has grown fourfold.
func (r *Reader) fill() error {
	if len(r.unread) >= longDocument {
		return r.fillLong()
	}
	if r.buffer == nil {
		r.buffer = *buffers.Get().(*[]byte)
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
