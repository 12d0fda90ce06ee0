// Package table reads CSV, TSV and JSON rows that are arrays, and gives each row as a JSON object.
package table

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/transform"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/base/spool"
	"github.com/deltapipe/deltapipe/internal/ingest/input/jsondoc"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// Options say what cannot be told from a table's content.
type Options struct {
	Delimiter string
	Decimal   string // point or comma
	NoQuotes  bool   // a quote is a character like any other
	// KeepBadRows makes what it can of a row that would be a BadRow.
	KeepBadRows bool
	// Declared is set if the user has said that the input is a table.
	Declared bool

	// Columns are names that the header is known to hold, and Text those whose cells are never numbers.
	Columns, Text []string
	// Endless is set for input that must be taken line by line, as it arrives.
	Endless bool
	// Private keeps cells out of messages, since some may be secret.
	Private bool
	// Ignored, if set, reports whether a column will not be stored.
	Ignored func(name string) bool
	// Notice is told of what was read in a way that the user may not expect. kind is the same for notices that are alike.
	Notice func(kind, text string)
}

// Check returns a usage error for options that make no sense.
func (o Options) Check() error {
	switch {
	case o.Decimal != "" && o.Decimal != "point" && o.Decimal != "comma":
		return fault.Usage("--decimal takes point or comma, not %q", o.Decimal)
	case o.Delimiter != "" && o.delimiter() == 0:
		return fault.Usage("--delimiter takes comma, semicolon, tab or one punctuation character, not %q", o.Delimiter)
	}
	return nil
}

// A BadRow is the error for a row with too few or too many cells, or a bad quote. The rows after it can be read.
type BadRow struct {
	Reason error
	Text   string // its cells
}

func (b *BadRow) Error() string {
	return b.Reason.Error() + "; --bad-rows skip or keep gets past such rows"
}

// A Reader turns the rows of CSV or TSV into objects. Unless the input is
// endless it reads them twice, since any row can tell how the others are meant.
type Reader struct {
	options Options
	rows    *tokenizer
	header  []string // as it is spelled, up to its last name
	names   *header
	columns []*column
	breadth int         // the most cells in a whole row
	text    spool.Spool // for the second pass
	style   numberStyle
}

// NewReader finds the delimiter and the header.
func NewReader(in io.Reader, options Options) (*Reader, error) {
	in = transform.NewReader(in, encoding.UTF8Validator)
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
	t := &Reader{
		options: options,
		header:  found.header.cells[:found.header.width()], names: newHeader(found.header.cells, options.Ignored), breadth: len(found.header.cells),
		style: numberStyle{given: options.Decimal, private: options.Private, semicolons: found.delimiter == ';'},
	}
	if !options.Endless {
		if err := t.survey(io.TeeReader(text, &t.text), found); err != nil {
			t.Close()
			return nil, err
		}
		text = t.text.Reader()
	}
	return t, t.skipHeader(text, found)
}

func (t *Reader) skipHeader(text io.Reader, found layout) (err error) {
	t.rows = newTokenizer(text, found.delimiter, t.options)
	for r := (row{}); r.line < found.header.line && err == nil; {
		r, err = t.rows.next()
	}
	return err
}

// survey is the first pass.
func (t *Reader) survey(text io.Reader, found layout) error {
	err := t.skipHeader(text, found)
	for err == nil {
		var r row
		if r, err = t.rows.next(); err == nil {
			t.observe(r)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func readSample(in io.Reader, endless bool) (sample []byte, err error) {
	chunk := make([]byte, 64<<10)
	for len(sample) < 4*len(chunk) && (!endless || bytes.Count(sample, []byte("\n")) < 2) {
		n, err := in.Read(chunk)
		if sample = append(sample, chunk[:n]...); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, explain(err, 1+bytes.Count(sample, []byte("\n")))
		}
	}
	return sample, nil
}

func (t *Reader) column(i int) *column {
	for len(t.columns) <= i {
		name := t.names.name(len(t.columns))
		t.columns = append(t.columns, &column{name: name, text: slices.Contains(t.options.Text, name)})
	}
	return t.columns[i]
}

// StopsMidLine reports whether the last row that was read lacks its newline.
func (t *Reader) StopsMidLine() bool { return t.rows.midLine }

// Close frees the disk space that the table has taken.
func (t *Reader) Close() { t.text.Close() }

// Next returns io.EOF after the last row.
func (t *Reader) Next() (jsondoc.Document, error) {
	r, err := t.rows.next()
	if err != nil {
		return jsondoc.Document{}, err
	}
	if t.options.Endless {
		t.observe(r)
	}
	object, err := t.object(r)
	if err != nil {
		return jsondoc.Document{}, &jsondoc.LineError{Line: r.line, Err: err}
	}
	return jsondoc.Document{Value: object, Line: r.line}, nil
}

// observe learns from a row how the table spells numbers.
func (t *Reader) observe(r row) {
	if t.flaw(r) != nil {
		return
	}
	for i, cell := range r.cells[:r.width()] {
		c := t.column(i)
		t.style.observe(c, cell)
		if warning := c.warning(); warning != "" && !t.options.Private {
			t.options.Notice("column "+c.name, warning)
		}
	}
}

// flaw says what makes a row bad, if anything does.
func (t *Reader) flaw(r row) error {
	switch {
	case t.options.KeepBadRows:
	case r.misquoted:
		return errors.New("a cell opens a quote that does not close at its end, so the table is cut short or its quotes are plain text; for that, use --no-quotes")
	case len(r.cells) < len(t.header):
		return fmt.Errorf("the row has %d of the header's %d cells, so the table is cut short or this line is not part of it", len(r.cells), len(t.header))
	case r.width() > t.breadth:
		return fmt.Errorf("the row has %d cells and the header %d; quote the cells that hold %q", r.width(), t.breadth, bytes.Runes(t.rows.delimiter)[0])
	}
	return nil
}

func (t *Reader) object(r row) ([]byte, error) {
	if err := t.flaw(r); err != nil {
		return nil, &BadRow{err, fmt.Sprintf("%q", r.cells)}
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
