package input

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A tableReader turns the rows of CSV or TSV into objects. Unless the input is
// endless it reads them all first, since any row can tell how the others are meant.
type tableReader struct {
	options Options
	rows    *rowReader
	columns []*column
	width   int // the least number of cells in a whole row
	waiting rowQueue
	readErr error

	encodingKnown       bool
	firstUTF8, firstNot int // lines with other text than ASCII
	style               numberStyle
}

func newTableReader(in *bufio.Reader, options Options, encodingKnown bool) (*tableReader, error) {
	sample, err := readSample(in, options.Endless)
	if err != nil {
		return nil, err
	}
	text := io.MultiReader(bytes.NewReader(sample), in)
	if end := bytes.IndexAny(sample, "\r\n"); end >= 0 && sample[end] == '\r' && !bytes.HasPrefix(bytes.TrimLeft(sample[end:], "\r"), []byte("\n")) {
		sample, text = bytes.ReplaceAll(sample, []byte("\r"), []byte("\n")), lineEnds{text}
	}
	found, err := findLayout(sample, options)
	if err != nil {
		return nil, err
	}
	t := &tableReader{options: options, rows: newRowReader(text, found.delimiter, options.NoQuotes), width: found.header.width(), encodingKnown: encodingKnown}
	t.style = numberStyle{given: options.Decimal, semicolons: found.delimiter == ';'}
	for r := (row{}); r.line < found.header.line; {
		if r, err = t.rows.next(); err != nil {
			return nil, err
		}
		t.noteEncoding(r)
	}
	return t, t.nameColumns(found.header)
}

func readSample(in *bufio.Reader, endless bool) (sample []byte, err error) {
	chunk := make([]byte, 64<<10)
	for len(sample) < 4*len(chunk) && (!endless || bytes.Count(sample, []byte("\n")) < 2) {
		n, err := in.Read(chunk)
		if sample = append(sample, chunk[:n]...); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
	}
	return sample, nil
}

func (t *tableReader) nameColumns(header row) error {
	taken := map[string]bool{}
	for i, name := range header.cells {
		if name == "" {
			name = fmt.Sprint("column", i+1)
		}
		if taken[name] {
			return &LineError{Line: header.line, Err: fmt.Errorf("two columns are named %q; rename one", name)}
		}
		taken[name] = true
		t.columns = append(t.columns, &column{name: name, text: slices.Contains(t.options.Text, name)})
	}
	return nil
}

func (t *tableReader) next() (Document, error) {
	for t.readErr == nil && (t.waiting.count == 0 || !t.options.Endless) {
		var r row
		if r, t.readErr = t.rows.next(); t.readErr == nil {
			t.noteEncoding(r)
			for i, cell := range r.cells[:min(len(r.cells), len(t.columns))] {
				t.style.observe(t.columns[i], fromWindows1252(cell))
			}
			t.readErr = t.waiting.push(r)
		}
	}
	if t.waiting.count == 0 || t.readErr != nil && !errors.Is(t.readErr, io.EOF) {
		return Document{}, t.readErr
	}
	if t.firstNot > 0 && (t.firstUTF8 > 0 || t.encodingKnown) {
		return Document{}, fmt.Errorf("line %d is not UTF-8, though the rest is; mend that line, or name the encoding with --encoding", t.firstNot)
	}
	r, err := t.waiting.pop()
	if err != nil {
		return Document{}, err
	}
	object, err := t.object(r)
	if err != nil {
		return Document{}, &LineError{Line: r.line, Err: err}
	}
	return Document{object, r.line}, nil
}

func (t *tableReader) noteEncoding(r row) {
	for _, cell := range r.cells {
		if !utf8.ValidString(cell) && t.firstNot == 0 {
			t.firstNot = r.line
		} else if utf8.ValidString(cell) && utf8.RuneCountInString(cell) < len(cell) && t.firstUTF8 == 0 {
			t.firstUTF8 = r.line
		}
	}
}

// fromWindows1252 reads text that is not UTF-8 as Western spreadsheets save it.
func fromWindows1252(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	decoded, _ := charmap.Windows1252.NewDecoder().String(text) // every byte has a character
	return decoded
}

func (t *tableReader) object(r row) ([]byte, error) {
	switch {
	case r.misquoted:
		return nil, errors.New("a cell opens a quote that does not close at its end, so the table is cut short or its quotes are plain text; for that, use --no-quotes")
	case len(r.cells) < t.width:
		return nil, fmt.Errorf("the row has %d of the header's %d cells, so the table is cut short or this line is not part of it", len(r.cells), t.width)
	case r.width() > len(t.columns):
		return nil, fmt.Errorf("the row has %d cells and the header %d; quote the cells that hold %q", r.width(), len(t.columns), t.rows.delimiter)
	case slices.EqualFunc(r.cells[:t.width], t.columns[:t.width], func(cell string, c *column) bool { return cell == c.name }):
		return nil, errors.New("the header comes again; give each table as a file of its own")
	}
	var members []value.Member
	for i, cell := range r.cells[:r.width()] {
		if cell == "" {
			continue
		}
		cell = fromWindows1252(cell)
		v, err := t.style.read(t.columns[i], strings.TrimSpace(cell))
		if err != nil {
			return nil, err
		}
		if v == nil {
			v = jsontext.Quote(cell)
		}
		members = append(members, value.Member{Step: stream.Step{Field: t.columns[i].name}, Value: v})
	}
	return value.Join(value.Object, members), nil
}
