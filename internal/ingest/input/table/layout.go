package table

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/ingest/input/jsondoc"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/value"
)

var delimiterNames = map[string]rune{"comma": ',', "semicolon": ';', "tab": '\t', `\t`: '\t', "\t": '\t', "spaces": ' ', " ": ' '}

func (o Options) delimiter() rune {
	if d := []rune(o.Delimiter); len(d) == 1 && d[0] != '"' && (unicode.IsPunct(d[0]) || unicode.IsSymbol(d[0])) {
		return d[0]
	}
	return delimiterNames[o.Delimiter]
}

// A layout is one way to read a table.
type layout struct {
	delimiter rune
	aligned   alignment // if the delimiter is a space
	header    row       // on line 0, with empty cells, if there is none
	doubtful  bool      // the header looks like a record
	named     bool      // the header holds the columns that the flags name
	fitting   int       // rows below the header that have its width
	wider     int       // those that have more cells
	misfits   int       // the others
	top       int       // the last line above the rows
}

// findLayout tries each delimiter on the start of a table.
func findLayout(sample []byte, options Options) (layout, error) {
	delimiters := []rune{',', ';', '\t'}
	if d := options.delimiter(); d != 0 {
		delimiters = []rune{d}
	} else if hint, ok := bytes.CutPrefix(sample, []byte("sep=")); ok && len(hint) > 0 && bytes.ContainsAny(hint[:1], ",;\t|") {
		delimiters = []rune{rune(hint[0])} // as Excel reads it
	}
	layouts := make([]layout, len(delimiters))
	for i, d := range delimiters {
		layouts[i] = tryLayout(sample, d, options)
	}
	better := func(a, b layout) int { return cmp.Or(b.rank()-a.rank(), b.fitting-a.fitting) }
	slices.SortStableFunc(layouts, better)
	best := layouts[0]
	if firstLine, _, _ := bytes.Cut(bytes.TrimSpace(sample), []byte("\n")); len(layouts) > 1 && (!best.named || best.header.line == 0) && !bytes.ContainsAny(firstLine, ",;\t") {
		if l := tryLayout(sample, ' ', options); l.isAligned(options.Columns, firstLine) {
			best, layouts = l, nil
		}
	}
	switch {
	case len(best.header.cells) == 0:
		return best, jsondoc.ErrEmpty
	case len(options.Columns) > 0 && !best.named:
		return best, missingColumn(best.header, options)
	case !best.named && !options.Declared && (best.width() == 1 || best.fitting == 0 && best.wider < 2):
		// Nothing vouches for this being a table, and an error message must not pass for an empty one.
		return best, fmt.Errorf("it is neither JSON nor clearly a table; it starts with %s (--format csv says that it is one)", options.preview(best.header))
	case bytes.Count(sample, []byte("\n")) < best.header.line:
		return best, errors.New("the table stops inside its header, so it is cut short; fetch it again")
	case len(layouts) > 1 && better(best, layouts[1]) == 0 && best.width() > 1:
		return best, fmt.Errorf("its cells could be separated by %q or by %q; say which with --delimiter", best.delimiter, layouts[1].delimiter)
	case best.doubtful:
		return best, fmt.Errorf("its first row looks like a record, and not a header: %s; --header-row none calls the columns column1, column2 and so on, and --header-row first keeps these names",
			options.preview(best.header))
	}
	return best, nil
}

// rank puts the named columns first, and then having more than one.
func (l layout) rank() (rank int) {
	if l.named {
		rank = 2
	}
	return rank + min(max(l.width()-1, 0), 1)
}

// width returns the number of cells that a row must have.
func (l layout) width() int {
	if l.header.line == 0 {
		return len(l.header.cells)
	}
	return l.header.width()
}

// isAligned tells a table that is laid out with spaces from a few lines of prose, such as "Invalid API key".
func (l layout) isAligned(columns []string, firstLine []byte) bool {
	isEven := l.fitting > 1 && l.misfits == 0
	switch {
	case l.width() < 2 || !isEven && !bytes.Contains(firstLine, []byte("  ")):
		return false
	case len(columns) > 0:
		return l.named && l.header.line > 0 && l.fitting >= l.misfits
	}
	return l.fitting > 0 && l.misfits == 0 && (l.aligned.isRoomy() || l.width() > 2)
}

func tryLayout(sample []byte, delimiter rune, options Options) layout {
	l := layout{delimiter: delimiter}
	if delimiter == ' ' {
		l.aligned = findAlignment(string(sample))
	}
	var rows []row
	for reader := newTokenizer(bytes.NewReader(sample), l, options); len(rows) < 100; {
		r, err := reader.next()
		if err != nil {
			break
		}
		for i, cell := range r.cells {
			r.cells[i] = strings.TrimSpace(cell)
		}
		rows = append(rows, r)
	}
	for _, r := range l.findHeader(rows, options) {
		switch {
		case len(r.cells) >= l.width() && r.width() <= len(l.header.cells) && (l.aligned == nil || r.width() > 1):
			l.fitting++
		case r.width() > len(l.header.cells):
			l.wider++
		default:
			l.misfits++
		}
	}
	return l
}

// findHeader returns the rows below it.
func (l *layout) findHeader(rows []row, options Options) []row {
	columns := options.Columns
	at := slices.IndexFunc(rows, func(r row) bool { return r.heads(columns) })
	if at < 0 {
		at = slices.IndexFunc(rows, func(r row) bool { return r.respelled(columns).heads(columns) })
	}
	if at < 0 || options.Header == "none" {
		at = firstOfTable(rows)
	}
	if at < 0 {
		return nil
	}
	l.header = rows[at].respelled(options.names())
	l.named = len(columns) > 0 && l.header.lacking(columns) == "" // they may all be unnamed, as the index from pandas is
	if options.Header == "none" || options.Header == "" && !l.named && arePositions(columns) {
		l.header, l.top = row{cells: make([]string, len(rows[at].cells))}, rows[at].line-1
		l.named = len(columns) > 0 && l.header.lacking(columns) == "" && (l.width() > 1 || options.Declared)
		return rows[at:]
	}
	l.top = l.header.line
	l.doubtful = options.Header == "" && len(columns) == 0 && at+1 < len(rows) && l.header.isLike(rows[at+1])
	return rows[at+1:]
}

// firstOfTable passes over comments, and over a title, which is narrower than the table below it.
func firstOfTable(rows []row) int {
	isComment := func(r row) bool { return r.commented && strings.HasPrefix(strings.TrimLeft(r.cells[0], "#"), " ") }
	widest := 0
	for _, r := range rows {
		if !isComment(r) {
			widest = max(widest, r.width())
		}
	}
	return slices.IndexFunc(rows, func(r row) bool {
		return !isComment(r) && (r.width() == widest || r.width() > 1 && 2*r.width() > widest)
	})
}

func (o Options) preview(r row) string {
	if o.Private && r.width() > 1 { // it may be no header
		return "a row of " + fault.Count(r.width(), "cell")
	}
	return value.Preview(jsontext.Quote(strings.Join(r.cells, ", ")))
}

func missingColumn(header row, options Options) error {
	columns := options.Columns
	name := cmp.Or(header.lacking(columns), columns[0])
	shown := options.preview(header)
	if len(header.cells) == 1 || header.width() == 1 {
		return fmt.Errorf("it is neither JSON nor a table with a column %s; it starts with %s (--delimiter names an unusual separator)", name, shown)
	}
	if header.line == 0 {
		return fmt.Errorf("the table has no column %s; without a header, they are column1 to column%d", name, len(header.cells))
	}
	return errors.New("the table has no column " + name + cmp.Or(fault.Suggest(name, header.cells), "; its header is "+shown))
}
