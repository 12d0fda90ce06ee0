// Package input reads what people have as JSON documents: JSON, JSON Lines, CSV
// and TSV, compressed or not, in the encodings that they get saved in.
//
//	source, err := input.Open(file, input.Options{})
//	for document, err := source.Next(); err == nil; document, err = source.Next() { … }
package input

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/deltapipe/deltapipe/internal/model/fault"
)

// Options say what cannot be told from the content. The zero value detects everything.
type Options struct {
	Format    string // json, jsonl, csv or tsv
	Encoding  string
	Delimiter string
	Decimal   string // point or comma
	NoQuotes  bool   // a quote in a table is a character like any other
	BadRows   string // skip or keep

	// Columns are names that a table's header is known to hold, and Text those whose cells are never numbers.
	Columns, Text []string
	// Endless is set for input that must be taken line by line, as it arrives.
	Endless bool
	// Elements makes a document of each element of a top-level array of objects, so that a long one is never held whole.
	Elements bool
	// MaxObject, if set, lowers the size limit of a document that is an object.
	MaxObject int
	// Nested is set if the records lie inside the documents.
	Nested bool
	// Private keeps cells out of messages, since some may be secret.
	Private bool

	// Notice, if set, is told of what was read in a way that the user may not expect. kind is the same for notices that are alike.
	Notice func(kind, text string)
	// Skipped, if set, is told why each row that BadRows skips is bad.
	Skipped func(error)
}

func (o Options) notice(kind, format string, args ...any) {
	if o.Notice != nil {
		o.Notice(kind, fmt.Sprintf(format, args...))
	}
}

func (o Options) skip(err error) {
	if o.Skipped != nil {
		o.Skipped(err)
	}
}

// IsTable reports whether the options say that the input is a table.
func (o Options) IsTable() bool { return o.Format == "csv" || o.Format == "tsv" || o.Delimiter != "" }

// Check returns a usage error for options that make no sense.
func (o Options) Check() error {
	switch {
	case o.Format != "" && o.Format != "json" && o.Format != "jsonl" && o.Format != "csv" && o.Format != "tsv":
		return fault.Usage("there is no input format %q; use json, jsonl, csv or tsv", o.Format)
	case o.Decimal != "" && o.Decimal != "point" && o.Decimal != "comma":
		return fault.Usage("--decimal takes point or comma, not %q", o.Decimal)
	case o.BadRows != "" && o.BadRows != "skip" && o.BadRows != "keep":
		return fault.Usage("--bad-rows takes skip or keep, not %q", o.BadRows)
	case o.Delimiter != "" && o.delimiter() == 0:
		return fault.Usage("--delimiter takes comma, semicolon, tab or one punctuation character, not %q", o.Delimiter)
	}
	if _, err := htmlindex.Get(o.Encoding); o.Encoding != "" && err != nil {
		return fault.Usage("there is no encoding %q; use a name such as utf-8, utf-16le or windows-1252", o.Encoding)
	}
	return nil
}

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

// A LineError is a fault at one place. Next can be called again after it.
type LineError struct {
	Line, Column int // Column is 0 if the whole line is meant
	Err          error
}

func (e *LineError) Error() string {
	if e.Column > 0 {
		return fmt.Sprintf("line %d, column %d: %v", e.Line, e.Column, e.Err)
	}
	return fmt.Sprintf("line %d: %v", e.Line, e.Err)
}

// A Source yields the documents of one input.
type Source struct {
	// Next returns io.EOF after the last document.
	Next func() (Document, error)
	// Table tells that the documents are rows.
	Table bool

	text     countingReader
	json     io.Reader // text as UTF-8, unless it is a table
	releases []func()
}

// JSON returns the input as UTF-8 text that is not checked, or nil for a table.
// Read either that or the documents.
func (s *Source) JSON() io.Reader { return s.json }

// Size returns the bytes read so far, after decompression.
func (s *Source) Size() int64 { return s.text.count }

// Close frees the decompressor and a table's waiting rows. It does not close the input.
func (s *Source) Close() {
	for _, release := range s.releases {
		release()
	}
}

type countingReader struct {
	io.Reader
	count int64
	err   error // kept, so that a look ahead cannot swallow it
}

func (c *countingReader) Read(p []byte) (int, error) {
	if c.err != nil {
		return 0, c.err
	}
	n, err := c.Reader.Read(p)
	if c.count += int64(n); errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the compressed data is cut short")
	}
	c.err = err
	return n, err
}

// ErrEmpty is the error for an input without any text.
var ErrEmpty = errors.New("it is empty, as the output of a failed command is; an empty snapshot is written []")

// Open recognises an input by its content.
func Open(in io.Reader, options Options) (*Source, error) {
	s := &Source{}
	var err error
	if s.text.Reader, err = s.decompress(bufio.NewReader(in)); err == nil {
		err = s.chooseFormat(options)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Source) decompress(in *bufio.Reader) (io.Reader, error) {
	switch magic, _ := in.Peek(4); {
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		unzipped, err := gzip.NewReader(in)
		if err != nil {
			return nil, fmt.Errorf("its gzip header is damaged or cut short: %w", err)
		}
		return unzipped, nil
	case string(magic) == "\x28\xb5\x2f\xfd" || len(magic) == 4 && magic[0]&0xf0 == 0x50 && string(magic[1:]) == "\x2a\x4d\x18":
		decoder, err := zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20))
		if err == nil {
			s.releases = append(s.releases, decoder.Close)
		}
		return decoder, err
	case len(magic) == 4 && string(magic[:3]) == "BZh" && '1' <= magic[3] && magic[3] <= '9':
		return bzip2.NewReader(in), nil
	case string(magic) == "\xfd7zX" || string(magic) == "PK\x03\x04":
		return nil, errors.New("it is an xz, zip or xlsx file; unpack it or save it as CSV first (gzip, bzip2 and zstd are read as they are)")
	case string(magic) == "PAR1":
		// A table may have a column of that name. In Parquet, the first field of a Thrift structure follows.
		if start, _ := in.Peek(5); string(start) == "PAR1\x15" {
			return nil, errors.New(`it is a Parquet file, not JSON or CSV; convert it first, as with duckdb -json -c "FROM 'FILE'"`)
		}
	}
	return in, nil
}

func (s *Source) chooseFormat(options Options) error {
	text, encodingKnown := decode(bufio.NewReader(&s.text), options.Encoding)
	var first byte
	for n := 1; first == 0 && n <= text.Size(); n++ {
		start, err := text.Peek(n)
		if errors.Is(err, io.EOF) {
			return ErrEmpty
		} else if err != nil {
			return err
		}
		if c := start[n-1]; c == 0 {
			return errors.New("it is binary data, not JSON or CSV")
		} else if c > ' ' {
			first = c
		}
	}
	isJSON := !options.IsTable() && (options.Format != "" || first == '{' || first == '[' || first == 0)
	var start []byte
	if first != '{' && first != '[' && first != 0 {
		if !options.Endless {
			_, _ = text.Peek(text.Size()) // an error comes again when the text is read
		}
		start, _ = text.Peek(text.Buffered())
		start = bytes.Clone(bytes.TrimSpace(start))
	}
	if first == '<' {
		if err := checkMarkup(start, options); err != nil {
			return err
		}
	}
	if isJSON {
		s.Next, s.json = newJSONReader(text, options).next, text
		if first == '[' && !options.Nested {
			s.Next = (&lineRows{read: s.Next, table: NewArrayTable(options)}).next
		}
		return otherFormat(start)
	}
	rows, err := newTableReader(&tableText{in: text, known: encodingKnown, options: options}, options)
	if err != nil {
		return cmp.Or(otherFormat(start), err)
	}
	s.Next, s.Table, s.releases = rows.next, true, append(s.releases, rows.waiting.spool.Close)
	return nil
}
