// Package tabular prints rows of JSON values as tsv, csv, JSON, markdown, Prometheus' metrics
// or an aligned table, such that no text can break a row:
//
//	p := tabular.NewPrinter(tabular.Options{Format: "csv"}, os.Stdout)
//	err := errors.Join(p.Header(names), p.Row(cells), p.Close())
package tabular

import (
	"bufio"
	"io"
	"slices"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// Options choose how a table is printed.
type Options struct {
	// Format is one that CheckFormat accepts. Empty means tsv.
	Format   string
	NoHeader bool
	// Raw leaves text in csv and tsv as it is, even if a spreadsheet would run it.
	Raw bool
	// Null, if set, is printed for null in every format that has a header.
	Null *string
	// Live prints an aligned table's rows as they come, before all widths are known.
	Live bool
	// Subject starts the names of the metrics, in Prometheus.
	Subject string
}

// A Printer prints one table.
type Printer struct {
	options Options
	out     *bufio.Writer
	aligner *aligner
	metrics *metrics
	line    []byte
	hasRows bool // in json
	typed   []flow.Attr
	// separator ends each cell, in tsv, csv and an aligned table.
	separator byte
	null      []byte // the cell for null, ready to print
	// first is the first cell of the last row, and line starts with its text up to firstEnd. Many rows in a row have one time.
	first    value.Value
	firstEnd int
}

// NewPrinter returns a Printer that buffers its output until Flush or Close.
func NewPrinter(options Options, out io.Writer) *Printer {
	p := &Printer{options: options, out: bufio.NewWriterSize(out, 64<<10), null: []byte("null"), separator: '\t'}
	if options.Format == "csv" {
		p.separator = ','
	}
	if options.Format == "table" {
		p.aligner = &aligner{out: p.out, live: options.Live}
	}
	if options.Format == Prometheus {
		p.metrics = newMetrics()
	}
	if options.Null != nil {
		p.null = spellNull(*options.Null, options.Format)
	}
	return p
}

// spellNull escapes only what would break a row, so that \N and - reach a reader as they are.
func spellNull(text, format string) []byte {
	switch format {
	case "csv":
		return appendCSV(nil, jsontext.Quote(text), true)
	case "markdown":
		return appendMarkdown(nil, jsontext.Quote(text))
	}
	return appendPrintable(nil, []byte(text))
}

// Header prints the names of the columns, if the options and the format call for it.
func (p *Printer) Header(names []string) error {
	if p.options.NoHeader || !HasHeader(p.options.Format) {
		return nil
	}
	cells := make([]flow.Attr, len(names))
	for i, name := range names {
		cells[i].Value = value.FromText(name)
	}
	if err := p.print(cells, true); err != nil || p.options.Format != "markdown" {
		return err
	}
	for range names {
		p.out.WriteString("| --- ")
	}
	p.out.WriteString("|\n")
	return nil
}

// Row is Values for cells of JSON text.
func (p *Printer) Row(cells []stream.Attr) error {
	p.typed = flow.AppendTyped(p.typed[:0], cells)
	return p.Values(p.typed)
}

// Values prints one cell per column. An absent value is an empty cell. Only a format without a header uses the cells' names.
func (p *Printer) Values(cells []flow.Attr) error { return p.print(cells, false) }

// Record is Values for the format Prometheus and a record's row. Its class is the subject, and its key a label.
func (p *Printer) Record(key string, cells []flow.Attr) error {
	class, _ := stream.SplitKey(key)
	return p.metrics.add(class, key, cells)
}

func (p *Printer) print(cells []flow.Attr, header bool) error {
	line := p.line[:0]
	switch p.options.Format {
	case "jsonl":
		line = appendObject(line, cells)
	case "json":
		line = append(line, ",\n"...)
		if !p.hasRows {
			line[0] = '['
		}
		line, p.hasRows = appendObject(line, cells), true
		line = line[:len(line)-1] // a comma may follow
	case Prometheus:
		return p.metrics.add(p.options.Subject, "", cells)
	case "markdown":
		for _, cell := range cells {
			line = append(line, "| "...)
			if cell.Value.Kind() == value.Null {
				line = append(append(line, p.null...), ' ')
			} else {
				line = append(appendMarkdown(line, cell.Value.JSON()), ' ')
			}
		}
		line = append(line, "|\n"...)
	default:
		line = p.startLine(cells[0].Value, header)
		for i := 1; i < len(cells); i++ {
			line = append(p.appendCell(line, cells[i].Value, header), p.separator)
		}
		if len(line) == 1 && p.separator == ',' {
			line = append(line[:0], `"",`...) // readers skip an empty line
		}
		line[len(line)-1] = '\n'
	}
	p.line = line
	if p.aligner != nil {
		return p.aligner.add(line, cells, header)
	}
	_, err := p.out.Write(line)
	return err
}

// startLine returns the line with its first cell.
func (p *Printer) startLine(v value.Value, header bool) []byte {
	if p.firstEnd > 0 && p.first.IsSpelledAs(v) {
		return append(p.line[:p.firstEnd-1], p.separator)
	}
	line := append(p.appendCell(p.line[:0], v, header), p.separator)
	const longestTime = 40
	p.firstEnd = 0
	if !header && 1 < len(line) && len(line) <= longestTime {
		p.first.Set(v)
		p.firstEnd = len(line)
	}
	return line
}

func (p *Printer) appendCell(dst []byte, v value.Value, header bool) []byte {
	switch {
	case v.Kind() == value.Null:
		return append(dst, p.null...)
	case v.Kind() < value.String:
		return v.AppendJSON(dst)
	}
	json := v.JSON()
	switch {
	case v.Kind() == value.String && isPlain(json[1:len(json)-1]):
		return append(dst, json[1:len(json)-1]...)
	case p.separator == ',':
		return appendCSV(dst, json, p.options.Raw || header && isOwnColumn(json))
	}
	return appendTSV(dst, json, p.options.Raw || p.aligner != nil)
}

func isOwnColumn(heading []byte) bool {
	return slices.Contains([]string{`"@time"`, `"@op"`, `"@key"`, `"@class"`, `"@id"`}, string(heading))
}

// appendObject appends the cells that have a value as one line of JSON.
func appendObject(dst []byte, cells []flow.Attr) []byte {
	var room [64]byte
	dst, name := append(dst, '{'), room[:]
	start := len(dst)
	for _, cell := range cells {
		if cell.Value.Kind() == value.Absent {
			continue
		}
		if len(dst) > start {
			dst = append(dst, ',')
		}
		name = jsontext.AppendString(name[:0], cell.Name)
		dst = append(appendPrintable(dst, name), ':')
		if cell.Value.Kind() < value.String {
			dst = cell.Value.AppendJSON(dst)
		} else {
			dst = appendPrintable(dst, cell.Value.JSON())
		}
	}
	return append(dst, "}\n"...)
}

// Flush writes out the rows that can be written so far.
func (p *Printer) Flush() error { return p.out.Flush() }

// Close finishes the table.
func (p *Printer) Close() error {
	switch {
	case p.aligner != nil:
		if err := p.aligner.finish(); err != nil {
			return err
		}
	case p.metrics != nil:
		p.metrics.print(p.out)
	case p.hasRows:
		p.out.WriteString("\n]\n")
	case p.options.Format == "json":
		p.out.WriteString("[]\n")
	}
	return p.Flush()
}
