package input

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/deltapipe/deltapipe/stream"
)

// A row is the cells of one line of a table, or of several if a quoted cell spans them.
type row struct {
	cells []string
	line  int
	// misquoted is set if a cell starts with a quote and is not properly quoted.
	misquoted bool
}

// width counts the cells up to the last one that is not empty.
func (r row) width() int {
	n := len(r.cells)
	for n > 0 && r.cells[n-1] == "" {
		n--
	}
	return n
}

// lacking returns the first of some columns that r would not have as a header, or "".
func (r row) lacking(columns []string) string {
	names := newHeader(r.cells).names
	for _, name := range columns {
		if !slices.Contains(names, name) {
			return name
		}
	}
	return ""
}

// heads reports whether r is a header with these columns. One of them must be spelled out, since any row has a column1.
func (r row) heads(columns []string) bool {
	return slices.ContainsFunc(columns, func(name string) bool {
		return slices.Contains(r.cells, name) || strings.HasSuffix(name, "_2") && slices.Contains(r.cells, strings.TrimSuffix(name, "_2"))
	}) && r.lacking(columns) == ""
}

// A rowReader adds to encoding/csv what it needs the raw text for: a size
// limit, and trimming only the cells that are not quoted.
type rowReader struct {
	in        io.Reader
	delimiter rune
	csv       *csv.Reader
	unquoted  *bufio.Reader // replaces csv where quotes mean nothing
	chunk     []byte        // to read into, where nextLenient replaces csv
	readErr   error

	raw    []byte // read, from the end of the last row on
	offset int64  // of raw
	line   int    // of raw
}

func newRowReader(in io.Reader, delimiter rune, options Options) *rowReader {
	r := &rowReader{in: in, delimiter: delimiter, line: 1}
	if options.NoQuotes {
		r.unquoted = bufio.NewReader(r)
		return r
	}
	if options.BadRows != "" {
		r.chunk = make([]byte, 4096)
		return r
	}
	r.csv = csv.NewReader(r)
	// Lazy quotes let 5" through. They would also let a stray quote swallow whole rows, which nextQuoted checks.
	r.csv.Comma, r.csv.FieldsPerRecord, r.csv.LazyQuotes, r.csv.TrimLeadingSpace = delimiter, -1, true, delimiter != '\t'
	return r
}

var errLongRow = errors.New("a row is longer than the limit of 64 MiB; see whether a quote is left open")

func (r *rowReader) Read(p []byte) (int, error) {
	if len(r.raw) > stream.MaxLine {
		return 0, errLongRow
	}
	n, err := r.in.Read(p)
	r.raw = append(r.raw, p[:n]...)
	return n, err
}

// next returns the next row that is not blank.
func (r *rowReader) next() (row, error) {
	read := r.nextQuoted
	if r.unquoted != nil {
		read = r.nextUnquoted
	} else if r.chunk != nil {
		read = r.nextLenient
	}
	for {
		if next, err := read(); err != nil || next.width() > 0 {
			return next, err
		}
	}
}

func (r *rowReader) consume(size int) {
	r.line += bytes.Count(r.raw[:size], []byte("\n"))
	r.raw, r.offset = r.raw[size:], r.offset+int64(size)
}

func (r *rowReader) nextUnquoted() (row, error) {
	text, err := r.unquoted.ReadString('\n')
	if err != nil && (text == "" || !errors.Is(err, io.EOF)) {
		return row{}, err
	}
	next := row{cells: strings.Split(text, string(r.delimiter)), line: r.line}
	for i, cell := range next.cells {
		next.cells[i] = strings.TrimSpace(cell)
	}
	r.consume(len(text))
	return next, nil
}

func (r *rowReader) nextQuoted() (row, error) {
	cells, err := r.csv.Read()
	if err != nil {
		return row{}, err
	}
	text := r.raw[:r.csv.InputOffset()-r.offset]
	next, line, lineStart := row{cells: cells}, r.line, 0
	next.line, _ = r.csv.FieldPos(0)
	for i, cell := range cells {
		cellLine, column := r.csv.FieldPos(i)
		for ; line < cellLine; line++ {
			lineStart += bytes.IndexByte(text[lineStart:], '\n') + 1
		}
		if rest := text[min(lineStart+column-1, len(text)):]; !bytes.HasPrefix(rest, []byte(`"`)) {
			cells[i] = strings.TrimSpace(cell)
		} else if !r.isWellQuoted(rest) {
			next.misquoted = true
		}
	}
	r.consume(len(text))
	return next, nil
}

// isWellQuoted reports whether the first lone quote after the opening one ends the cell.
func (r *rowReader) isWellQuoted(text []byte) bool {
	for text = text[1:]; ; text = text[1:] {
		var closed bool
		if _, text, closed = bytes.Cut(text, []byte(`"`)); !closed {
			return false
		}
		if after, _ := utf8.DecodeRune(text); after != '"' {
			return len(text) == 0 || after == r.delimiter || after == '\n' || after == '\r'
		}
	}
}

// A lineEnds turns the lone carriage returns of old Macintosh files into newlines.
type lineEnds struct{ io.Reader }

func (l lineEnds) Read(p []byte) (int, error) {
	n, err := l.Reader.Read(p)
	for i, c := range p[:n] {
		if c == '\r' {
			p[i] = '\n'
		}
	}
	return n, err
}
