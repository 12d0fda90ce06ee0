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

var delimiterNames = map[string]rune{"comma": ',', "semicolon": ';', "tab": '\t', `\t`: '\t', "\t": '\t'}

func (o Options) delimiter() rune {
	if d := []rune(o.Delimiter); len(d) == 1 && d[0] != '"' && (unicode.IsPunct(d[0]) || unicode.IsSymbol(d[0])) {
		return d[0]
	}
	return delimiterNames[o.Delimiter]
}

// A layout is one way to read a table.
type layout struct {
	delimiter rune
	header    row
	named     bool // the header holds the columns that the flags name
	fitting   int  // rows below the header that have its width
	wider     int  // those that have more cells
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
	switch {
	case best.header.width() == 0:
		return best, jsondoc.ErrEmpty
	case len(options.Columns) > 0 && !best.named:
		return best, missingColumn(best.header, options)
	case !best.named && !options.Declared && (best.header.width() == 1 || best.fitting == 0 && best.wider < 2):
		// Nothing vouches for this being a table, and an error message must not pass for an empty one.
		return best, fmt.Errorf("it is neither JSON nor clearly a table; it starts with %s (--format csv says that it is one)", options.preview(best.header))
	case bytes.Count(sample, []byte("\n")) < best.header.line:
		return best, errors.New("the table stops inside its header, so it is cut short; fetch it again")
	case len(layouts) > 1 && better(best, layouts[1]) == 0 && best.header.width() > 1:
		return best, fmt.Errorf("its cells could be separated by %q or by %q; say which with --delimiter", best.delimiter, layouts[1].delimiter)
	}
	return best, nil
}

// rank puts the named columns first, and then having more than one.
func (l layout) rank() (rank int) {
	if l.named {
		rank = 2
	}
	return rank + min(max(l.header.width()-1, 0), 1)
}

func tryLayout(sample []byte, delimiter rune, options Options) layout {
	columns := options.Columns
	var rows []row
	widest := 0
	for reader := newTokenizer(bytes.NewReader(sample), delimiter, options); len(rows) < 100; {
		r, err := reader.next()
		if err != nil {
			break
		}
		for i, cell := range r.cells {
			r.cells[i] = strings.TrimSpace(cell)
		}
		rows, widest = append(rows, r), max(widest, r.width())
	}
	l := layout{delimiter: delimiter}
	at := slices.IndexFunc(rows, func(r row) bool { return r.heads(columns) })
	if l.named = at >= 0; !l.named {
		// A title is narrower than the table below it.
		at = slices.IndexFunc(rows, func(r row) bool { return r.width() == widest })
		if first := slices.IndexFunc(rows, func(r row) bool { return r.width() > 1 && 2*r.width() > widest }); first >= 0 {
			at = min(at, first)
		}
	}
	if at < 0 {
		return l
	}
	l.header = rows[at]
	l.named = len(columns) > 0 && l.header.lacking(columns) == "" // they may all be unnamed, as the index from pandas is
	for _, r := range rows[at+1:] {
		if len(r.cells) >= l.header.width() && r.width() <= len(l.header.cells) {
			l.fitting++
		} else if r.width() > len(l.header.cells) {
			l.wider++
		}
	}
	return l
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
	if header.width() == 1 {
		return fmt.Errorf("it is neither JSON nor a table with a column %s; it starts with %s (--delimiter names an unusual separator)", name, shown)
	}
	return errors.New("the table has no column " + name + cmp.Or(fault.Suggest(name, header.cells), "; its header is "+shown))
}
