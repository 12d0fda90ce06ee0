// Package input reads what people have as JSON documents: JSON, JSON Lines, CSV
// and TSV, compressed or not, in the encodings that they get saved in.
//
//	source, err := input.Open(file, input.Options{})
//	for document, err := source.Next(); err == nil; document, err = source.Next() { … }
package input

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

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
	// MaxObject, if set, lowers the size limit of a document that is an object.
	MaxObject int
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
}

func (c *countingReader) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	if c.count += int64(n); errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the compressed data is cut short")
	}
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
	case string(magic) == "\xfd7zX" || string(magic) == "BZh9" || string(magic) == "PK\x03\x04":
		return nil, errors.New("it is an xz, bzip2, zip or xlsx file; unpack it or save it as CSV first (gzip and zstd are read as they are)")
	}
	return in, nil
}

// decode returns the text as UTF-8, if its start or the options tell its encoding.
func decode(in *bufio.Reader, name string) (text *bufio.Reader, known bool) {
	var from encoding.Encoding
	switch start, _ := in.Peek(3); {
	case string(start) == "\uFEFF":
		_, _ = in.Discard(3) // they were peeked
		return in, true
	case bytes.HasPrefix(start, []byte("\xff\xfe")) || len(start) > 1 && start[0] != 0 && start[1] == 0:
		from = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(start, []byte("\xfe\xff")) || len(start) > 1 && start[0] == 0 && start[1] != 0:
		from = unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	default:
		if from, _ = htmlindex.Get(name); from == nil || from == unicode.UTF8 {
			return in, from != nil
		}
	}
	return bufio.NewReader(transform.NewReader(in, from.NewDecoder())), true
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
	switch {
	case first == '<':
		return errors.New("it is an HTML or XML page, not JSON or CSV; the server probably sent an error, which curl -f would have caught")
	case !options.IsTable() && (options.Format != "" || first == '{' || first == '[' || first == 0):
		s.Next, s.json = newJSONReader(text, options).next, text
		return nil
	}
	rows, err := newTableReader(text, options, encodingKnown)
	if err == nil {
		s.Next, s.Table, s.releases = rows.next, true, append(s.releases, rows.waiting.spool.Close)
	}
	return err
}
