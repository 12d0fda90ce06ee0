// Package table reads CSV, TSV and JSON rows that are arrays, and gives each row as a JSON object.
package table

import (
	"bytes"
	"cmp"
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
	// Header is first or none, where the first row does not show whether it is one.
	Header string
	// KeepBadRows makes what it can of a row that would be a BadRow. SkipAsides leaves out those that look like comments or units.
	KeepBadRows, SkipAsides bool
	// Declared is set if the user has said that the input is a table.
	Declared bool

	// Columns are names that the header is known to hold, and Text those whose cells are never numbers.
	Columns, Text []string
	// Known are other names that the header may hold, perhaps in another letter case.
	Known []string
	// Endless is set for input that must be taken line by line, as it arrives.
	Endless bool
	// Private keeps cells out of messages, since some may be secret.
	Private bool
	// Ignored, if set, reports whether a column will not be stored.
	Ignored func(name string) bool
}

func (o Options) names() []string { return slices.Concat(o.Columns, o.Text, o.Known) }

// Check returns a usage error for options that make no sense.
func (o Options) Check() error {
	switch {
	case o.Decimal != "" && o.Decimal != "point" && o.Decimal != "comma":
		return fault.Usage("--decimal takes point or comma, not %q", o.Decimal)
	case o.Header != "" && o.Header != "first" && o.Header != "none":
		return fault.Usage("--header-row takes first or none, not %q", o.Header)
	case o.Delimiter != "" && o.delimiter() == 0:
		return fault.Usage("--delimiter takes comma, semicolon, tab, spaces or one punctuation character, not %q", o.Delimiter)
	}
	return nil
}

// A BadRow is the error for a row with too few or too many cells or a bad quote, or one that looks like no record. The rows after it can be read.
type BadRow struct {
	Reason error
	Text   string // its cells
}

func (b *BadRow) Error() string {
	return b.Reason.Error() + "; --bad-rows skip leaves such rows out, and --bad-rows keep stores them"
}

// A Reader turns the rows of CSV or TSV into objects. Unless the input is
// endless it reads them twice, since any row can tell how the others are meant.
type Reader struct {
	options Options
	rows    *tokenizer
	header  []string // as it is spelled, up to its last name
	names   *header
	columns []*column
	width   int         // the fewest cells in a whole row
	breadth int         // the most cells in a whole row
	text    spool.Spool // for the second pass
	style   numberStyle
	asides  asides
	top     int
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
		header:  found.header.cells[:found.header.width()], names: newHeader(found.header.cells, options.Ignored), width: found.width(), breadth: len(found.header.cells), top: found.top,
		style: numberStyle{given: options.Decimal, private: options.Private, semicolons: found.delimiter == ';'},
	}
	if !options.Endless {
		if err := t.survey(io.TeeReader(text, &t.text), found); err != nil {
			t.Close()
			return nil, err
		}
		text = t.text.Reader()
	}
	t.rows = newTokenizer(text, found, options)
	return t, nil
}

// nextRow passes over what is above the rows, and over a comment that could be no row.
func (t *Reader) nextRow() (row, error) {
	for {
		r, err := t.rows.next()
		if err != nil || r.line > t.top && (!t.asides.isComment(r) || t.flaw(r) == nil) {
			return r, err
		}
	}
}

// survey is the first pass.
func (t *Reader) survey(text io.Reader, found layout) error {
	t.rows = newTokenizer(text, found, t.options)
	for {
		r, err := t.nextRow()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		t.observe(r)
	}
}

// Header returns the names of the columns, as far as the table gives them.
func (t *Reader) Header() []string { return t.header }

// readSample reads enough to hold the header, however long that is.
func readSample(in io.Reader, endless bool) (sample []byte, err error) {
	chunk, lines, returns := make([]byte, 64<<10), 0, 0
	for len(sample) < stream.MaxLine && (max(lines, returns) < 2 || !endless && (len(sample) < 4*len(chunk) || max(lines, returns) < 10)) {
		n, err := in.Read(chunk)
		sample = append(sample, chunk[:n]...)
		lines, returns = lines+bytes.Count(chunk[:n], []byte("\n")), returns+bytes.Count(chunk[:n], []byte("\r"))
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, explain(err, 1+lines)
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
	for {
		r, err := t.nextRow()
		if err != nil {
			return jsondoc.Document{}, err
		}
		if t.options.Endless {
			t.observe(r)
		}
		if t.options.SkipAsides && t.asides.check(r) != nil {
			continue
		}
		object, err := t.object(r)
		if err != nil {
			return jsondoc.Document{}, &jsondoc.LineError{Line: r.line, Err: err}
		}
		return jsondoc.Document{Value: object, Line: r.line}, nil
	}
}

// observe learns from a row how the table spells numbers, and what its records look like.
func (t *Reader) observe(r row) {
	if t.flaw(r) != nil {
		return
	}
	t.asides.observe(r)
	for i, cell := range r.cells[:r.width()] {
		t.style.observe(t.column(i), cell)
	}
}

// flaw says what makes a row bad, if anything does.
func (t *Reader) flaw(r row) error {
	switch {
	case t.options.KeepBadRows:
	case r.misquoted:
		return errors.New("a cell opens a quote that does not close at its end, so the table is cut short or its quotes are plain text; for that, use --no-quotes")
	case len(r.cells) < t.width && t.rows.aligned != nil:
		return errors.New("the row does not line up with the header")
	case len(r.cells) < t.width:
		return fmt.Errorf("the row has %d of the header's %d cells, so the table is cut short or this line is not part of it", len(r.cells), t.width)
	case r.width() > t.breadth:
		return fmt.Errorf("the row has %d cells and the header %d; quote the cells that hold %q", r.width(), t.breadth, bytes.Runes(t.rows.delimiter)[0])
	}
	return nil
}

// isName allows for a header that was respelled. One cell alone may be a value that is much like its name.
func (t *Reader) isName(cell, name string) bool {
	return cell == name || len(t.header) > 1 && strings.EqualFold(cell, name)
}

func (t *Reader) object(r row) ([]byte, error) {
	if err := cmp.Or(t.flaw(r), t.asides.check(r)); err != nil && !t.options.KeepBadRows {
		return nil, &BadRow{err, fmt.Sprintf("%q", r.cells)}
	}
	if len(t.header) > 0 && slices.EqualFunc(r.cells[:min(len(r.cells), len(t.header))], t.header, t.isName) {
		return nil, errors.New("the header comes again; give each table as a file of its own")
	}
	var members []value.Member
	for i, cell := range r.cells[:r.width()] {
		if cell == "" || isMissing(cell) && t.column(i).isNumeric() {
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
