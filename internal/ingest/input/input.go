// Package input reads what people have as JSON documents: JSON, JSON Lines, CSV
// and TSV, compressed or not.
//
//	in, err := input.Open(file, input.Options{})
//	for document, err := in.Next(); err == nil; document, err = in.Next() { … }
package input

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/deltapipe/deltapipe/internal/ingest/input/jsondoc"
	"github.com/deltapipe/deltapipe/internal/ingest/input/table"
	"github.com/deltapipe/deltapipe/internal/model/fault"
)

// Options say what cannot be told from the content. The zero value detects everything.
type Options struct {
	Format   string // json, jsonl, csv or tsv
	Encoding string
	JSON     jsondoc.Options
	Table    table.Options
	// Nested is set if the records lie inside the documents, which must then be JSON.
	Nested bool
}

// IsTable reports whether the options say that the input is a table.
func (o Options) IsTable() bool {
	return o.Format == "csv" || o.Format == "tsv" || o.Table.Delimiter != ""
}

// Check returns a usage error for options that make no sense.
func (o Options) Check() error {
	if !slices.Contains([]string{"", "json", "jsonl", "csv", "tsv"}, o.Format) {
		return fault.Usage("there is no input format %q; use json, jsonl, csv or tsv", o.Format)
	}
	if _, err := htmlindex.Get(o.Encoding); o.Encoding != "" && err != nil {
		return fault.Usage("there is no encoding %q; use a name such as utf-8, utf-16le or windows-1252", o.Encoding)
	}
	return o.Table.Check()
}

// A Reader yields the documents of one input.
type Reader struct {
	// Next returns io.EOF after the last document.
	Next func() (jsondoc.Document, error)
	// JSON is the input as UTF-8 text that is not checked, or nil for a table. Read either that or the documents.
	JSON io.Reader
	// Table is nil for JSON.
	Table *table.Reader

	bytes    countingReader
	releases []func()
}

// Size returns the bytes read so far, after decompression.
func (s *Reader) Size() int64 { return s.bytes.count }

// Close frees the decompressor and what waits on disk. It does not close the input.
func (s *Reader) Close() {
	for _, release := range s.releases {
		release()
	}
	s.releases = nil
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

// buffers serve one file after another, of which a backfill or a folder has thousands.
var buffers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, 32<<10) }}

// Open recognises an input by its content.
func Open(in io.Reader, options Options) (*Reader, error) {
	s := &Reader{}
	buffered := buffers.Get().(*bufio.Reader)
	buffered.Reset(in)
	s.releases = append(s.releases, func() { buffers.Put(buffered) })
	var err error
	if s.bytes.Reader, err = s.decompress(buffered); err == nil {
		err = s.chooseFormat(options)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Reader) decompress(in *bufio.Reader) (io.Reader, error) {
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
	}
	return in, checkBinary(in)
}

// decode returns text as UTF-8. A BOM says what it is in, or else the name does. The readers check the result.
func decode(in io.Reader, name string) io.Reader {
	var decoder transform.Transformer = transform.Nop
	if named, _ := htmlindex.Get(name); named != nil && named != unicode.UTF8 {
		decoder = named.NewDecoder()
	}
	return transform.NewReader(in, unicode.BOMOverride(decoder))
}

// firstByte returns the first byte that is no white space, or 0 if a whole buffer has none.
func firstByte(text *bufio.Reader) (byte, error) {
	for n := 1; n < text.Size(); n++ {
		start, err := text.Peek(n + 1) // UTF-16 has a zero in one of each two bytes
		switch {
		case bytes.IndexByte(start[max(0, len(start)-2):], 0) >= 0:
			return 0, errors.New("it is binary data, not JSON or CSV; if it is UTF-16 without a BOM, add --encoding utf-16le or utf-16be")
		case len(start) < n && errors.Is(err, io.EOF):
			return 0, jsondoc.ErrEmpty
		case len(start) < n:
			return 0, err
		case start[n-1] > ' ':
			return start[n-1], nil
		}
	}
	return 0, nil
}

func (s *Reader) chooseFormat(options Options) error {
	text := bufio.NewReader(decode(&s.bytes, options.Encoding))
	first, err := firstByte(text)
	if err != nil {
		return err
	}
	looksLikeJSON := first == '{' || first == '[' || first == 0
	var start []byte
	if !looksLikeJSON {
		if !options.Table.Endless {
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
	if err := checkMetrics(start); err != nil {
		return err
	}
	options.Table.Declared = options.IsTable()
	if !options.IsTable() && (options.Format != "" || options.Nested || looksLikeJSON) {
		documents := jsondoc.NewReader(text, options.JSON)
		s.Next, s.JSON, s.releases = documents.Next, text, append(s.releases, documents.Close)
		if first == '[' && !options.Nested {
			s.Next = table.FromLines(s.Next, options.Table)
		}
		return otherFormat(start)
	}
	if options.Format == "tsv" && options.Table.Delimiter == "" {
		options.Table.Delimiter = "tab"
	}
	if err := otherFormat(start); err != nil && !options.IsTable() && len(options.Table.Columns) == 0 { // nothing vouches for a table
		return err
	}
	rows, err := table.NewReader(text, options.Table)
	if err != nil {
		return cmp.Or(otherFormat(start), err)
	}
	s.Next, s.Table, s.releases = rows.Next, rows, append(s.releases, rows.Close)
	return nil
}
