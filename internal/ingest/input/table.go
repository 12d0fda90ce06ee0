package input

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A tableReader turns the rows of CSV or TSV into objects. Unless the input is
// endless it reads them all first, since any row can tell how the others are meant.
type tableReader struct {
	options Options
	rows    *rowReader
	header  []string // as it is spelled, up to its last name
	names   *header
	columns []*column
	breadth int // the most cells in a whole row
	waiting rowQueue
	readErr error
	style   numberStyle
}

func newTableReader(in io.Reader, options Options) (*tableReader, error) {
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
	t := &tableReader{
		options: options, rows: newRowReader(text, found.delimiter, options),
		header: found.header.cells[:found.header.width()], names: newHeader(found.header.cells), breadth: len(found.header.cells),
		style: numberStyle{given: options.Decimal, private: options.Private, semicolons: found.delimiter == ';'},
	}
	for r := (row{}); r.line < found.header.line; {
		if r, err = t.rows.next(); err != nil {
			return nil, err
		}
	}
	return t, nil
}

func readSample(in io.Reader, endless bool) (sample []byte, err error) {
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

func (t *tableReader) column(i int) *column {
	for len(t.columns) <= i {
		name := t.names.name(len(t.columns))
		t.columns = append(t.columns, &column{name: name, text: slices.Contains(t.options.Text, name)})
	}
	return t.columns[i]
}

func (t *tableReader) next() (Document, error) {
	for t.readErr == nil && (t.waiting.count == 0 || !t.options.Endless) {
		var r row
		if r, t.readErr = t.rows.next(); t.readErr == nil {
			t.readErr = t.admit(r)
		}
	}
	if t.waiting.count == 0 || t.readErr != nil && !errors.Is(t.readErr, io.EOF) {
		return Document{}, t.readErr
	}
	r, err := t.waiting.pop()
	if err != nil {
		return Document{}, err
	}
	object, err := t.object(r)
	if err != nil {
		return Document{}, &LineError{Line: r.line, Err: err}
	}
	return Document{Value: object, Line: r.line}, nil
}

// admit queues a row, and learns from it how the table spells numbers.
func (t *tableReader) admit(r row) error {
	if t.options.BadRows == "skip" && t.skips(r) {
		return nil
	}
	cells := r.cells[:r.width()]
	if t.options.BadRows != "keep" {
		cells = cells[:min(len(cells), t.breadth)]
	}
	for i, cell := range cells {
		c := t.column(i)
		t.style.observe(c, cell)
		if warning := c.doubt(); warning != "" && !t.options.Private {
			t.options.notice("column "+c.name, "%s", warning)
		}
	}
	return t.waiting.push(r)
}

func (t *tableReader) skips(r row) bool {
	err := t.flaw(r)
	if err != nil {
		t.options.skip(&LineError{Line: r.line, Err: err})
	}
	return err != nil
}

const badRowsCure = "; --bad-rows skip or keep gets past such rows"

// flaw says what makes a row bad, if anything does.
func (t *tableReader) flaw(r row) error {
	switch {
	case r.misquoted:
		return errors.New("a cell opens a quote that does not close at its end, so the table is cut short or its quotes are plain text; for that, use --no-quotes")
	case len(r.cells) < len(t.header):
		return fmt.Errorf("the row has %d of the header's %d cells, so the table is cut short or this line is not part of it", len(r.cells), len(t.header))
	case r.width() > t.breadth:
		return fmt.Errorf("the row has %d cells and the header %d; quote the cells that hold %q", r.width(), t.breadth, t.rows.delimiter)
	}
	return nil
}

func (t *tableReader) object(r row) ([]byte, error) {
	if t.options.BadRows == "" {
		if err := t.flaw(r); err != nil {
			return nil, fmt.Errorf("%w%s", err, badRowsCure)
		}
	}
	if slices.Equal(r.cells[:min(len(r.cells), len(t.header))], t.header) {
		return nil, errors.New("the header comes again; give each table as a file of its own")
	}
	var members []value.Member
	for i, cell := range r.cells[:r.width()] {
		if cell == "" {
			continue
		}
		v, err := t.style.read(t.column(i), strings.TrimSpace(cell))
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
