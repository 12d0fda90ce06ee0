package table

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"

	"github.com/deltapipe/deltapipe/internal/ingest/input/jsondoc"
	"github.com/deltapipe/deltapipe/stream"
)

// A row is the cells of one line of a table, or of several if a quoted cell spans them.
type row struct {
	cells []string
	line  int
	// misquoted is set if a cell starts with a quote and is not properly quoted.
	misquoted bool
	// commented is set if it starts with a # that is not in quotes.
	commented bool
}

// width counts the cells up to the last one that is not empty.
func (r row) width() int {
	n := len(r.cells)
	for n > 0 && r.cells[n-1] == "" {
		n--
	}
	return n
}

// A tokenizer cuts text into rows. Unlike encoding/csv, it takes a quote that does not close at the
// end of its cell for a plain character, so that a stray one cannot swallow the rows below.
type tokenizer struct {
	in        io.Reader
	delimiter []byte
	aligned   alignment // in place of the delimiter
	quotes    bool
	readErr   error

	text []byte // read, from the end of the last row on
	line int    // of text
	// midLine tells that the last row that is not blank had no newline.
	midLine bool

	cells []byte // of the row so far, one after another
	ends  []int
}

func newTokenizer(in io.Reader, l layout, options Options) *tokenizer {
	return &tokenizer{in: in, delimiter: []byte(string(l.delimiter)), aligned: l.aligned, quotes: !options.NoQuotes, line: 1}
}

// next returns the next row that is not blank.
func (t *tokenizer) next() (row, error) {
	for {
		if next, err := t.row(); err != nil || next.width() > 0 {
			return next, err
		}
	}
}

func (t *tokenizer) row() (row, error) {
	r, lineEnd := row{line: t.line}, t.find('\n', 0)
	t.cells, t.ends = t.cells[:0], t.ends[:0]
	r.commented = lineEnd > 0 && t.text[0] == '#'
	if t.aligned != nil {
		t.splitAligned(string(t.text[:lineEnd]))
	}
	for at := 0; at <= lineEnd && t.aligned == nil; {
		end := t.cellEnd(at, lineEnd)
		cell := bytes.TrimSpace(t.text[at:end])
		if t.opensQuote(at, cell) {
			open := at + bytes.IndexByte(t.text[at:], '"')
			if closing, ok := t.closingQuote(open); ok {
				if closing > lineEnd {
					lineEnd = t.find('\n', closing)
				}
				cell, end = unescape(t.text[open+1:closing]), t.cellEnd(closing, lineEnd)
			} else {
				r.misquoted = true
			}
		}
		t.cells = append(t.cells, cell...)
		t.ends, at = append(t.ends, len(t.cells)), end+len(t.delimiter)
	}
	switch {
	case lineEnd > stream.MaxLine:
		return r, errors.New("a row is longer than the limit of 64 MiB; see whether a quote is left open")
	case len(t.text) == 0 || lineEnd == len(t.text) && !errors.Is(t.readErr, io.EOF):
		return r, explain(t.readErr, t.line+bytes.Count(t.text, []byte("\n")))
	}
	t.midLine = lineEnd == len(t.text) && len(t.cells) > 0
	size := min(lineEnd+1, len(t.text))
	t.line += bytes.Count(t.text[:size], []byte("\n"))
	t.text = t.text[size:]
	all, start := string(t.cells), 0
	r.cells = make([]string, len(t.ends))
	for i, end := range t.ends {
		r.cells[i], start = all[start:end], end
	}
	return r, nil
}

// splitAligned makes one cell of a line that does not fit, which is then a bad row.
func (t *tokenizer) splitAligned(line string) {
	cells := t.aligned.split(line)
	if cells == nil {
		cells = []string{strings.TrimSpace(line)}
	}
	for _, cell := range cells {
		t.cells = append(t.cells, cell...)
		t.ends = append(t.ends, len(t.cells))
	}
}

// explain gives the place of text that is not UTF-8.
func explain(err error, line int) error {
	if errors.Is(err, encoding.ErrInvalidUTF8) {
		return errors.New(jsondoc.NotUTF8(line).Error()) // reading cannot go on, as it could after a LineError
	}
	return err
}

// opensQuote reports whether a trimmed cell starts with a quote. Between tabs, no space may come before it.
func (t *tokenizer) opensQuote(at int, cell []byte) bool {
	return t.quotes && len(cell) > 0 && cell[0] == '"' && (t.delimiter[0] != '\t' || t.text[at] == '"')
}

func (t *tokenizer) cellEnd(from, lineEnd int) int {
	if i := bytes.Index(t.text[from:lineEnd], t.delimiter); i >= 0 {
		return from + i
	}
	return lineEnd
}

// closingQuote finds the first lone quote after the one that opens a cell, and reports whether it ends the cell.
func (t *tokenizer) closingQuote(open int) (at int, ok bool) {
	for at = t.find('"', open+1); at < len(t.text); at = t.find('"', at+2) {
		for !utf8.FullRune(t.text[at+1:]) && t.fill() {
			continue
		}
		if after := t.text[at+1:]; len(after) == 0 || after[0] != '"' {
			return at, len(after) == 0 || after[0] == '\n' || after[0] == '\r' || bytes.HasPrefix(after, t.delimiter)
		}
	}
	return 0, false
}

func unescape(quoted []byte) []byte {
	if bytes.ContainsAny(quoted, "\"\r") {
		return bytes.ReplaceAll(bytes.ReplaceAll(quoted, []byte(`""`), []byte(`"`)), []byte("\r\n"), []byte("\n"))
	}
	return quoted
}

// find returns the offset of the next c. If none comes within the limit of a row, it returns the length of the text.
func (t *tokenizer) find(c byte, from int) int {
	for {
		if i := bytes.IndexByte(t.text[from:], c); i >= 0 {
			return from + i
		}
		from = len(t.text)
		if from > stream.MaxLine || !t.fill() {
			return from
		}
	}
}

// fill reports whether the input may have had more.
func (t *tokenizer) fill() bool {
	if t.readErr != nil {
		return false
	}
	if len(t.text) == cap(t.text) {
		t.text = slices.Grow(t.text, 64<<10)
	}
	n, err := t.in.Read(t.text[len(t.text):cap(t.text)])
	t.text, t.readErr = t.text[:len(t.text)+n], err
	return true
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
