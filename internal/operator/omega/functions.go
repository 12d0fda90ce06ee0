package omega

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/operator/reduction"
	"github.com/deltapipe/deltapipe/stream"
)

// A kind is a function that only omega has. The others are the reducers over records.
type kind struct {
	// form is how it is written. [,N] is 1 unless given.
	form, help           string
	needsOrder, isFramed bool
	// looksBack is set if no later row bears on it.
	looksBack bool
	// reducer is the one whose result it needs, and takes is the least kind of value that it can use.
	reducer string
	takes   reduction.Kind
	// compute gets the function's place among those of the call.
	compute func(w *window, i int) value.Value
}

var kinds = []kind{
	{form: "ROW_NUMBER", help: "the row's place in the order, from 1", needsOrder: true, looksBack: true, compute: func(w *window, _ int) value.Value {
		return count(w.place + 1)
	}},
	{form: "RANK", help: "the place of the first row that ties with it", needsOrder: true, looksBack: true, compute: func(w *window, _ int) value.Value {
		return count(w.peersOf(w.place).start + 1)
	}},
	{form: "DENSE_RANK", help: "a rank that skips no numbers after a tie", needsOrder: true, looksBack: true, compute: func(w *window, _ int) value.Value {
		w.peersOf(w.place)
		return count(w.denseRank)
	}},
	{form: "PERCENT_RANK", help: "the share of the other rows that come before it", needsOrder: true, compute: func(w *window, _ int) value.Value {
		return ratio(w.peersOf(w.place).start, max(1, len(w.rows)-1))
	}},
	{form: "CUME_DIST", help: "the share of the rows that come before it or tie", needsOrder: true, compute: func(w *window, _ int) value.Value {
		return ratio(w.peersOf(w.place).end, len(w.rows))
	}},
	{form: "NTILE,N", help: "which of N equal parts it is in", needsOrder: true, compute: ntile},
	{form: "PATH,LAG[,N]", help: "the value in the row before, or N rows before", needsOrder: true, looksBack: true, compute: func(w *window, i int) value.Value {
		return w.item(i, w.place-w.functions[i].n).Value
	}},
	{form: "PATH,LEAD[,N]", help: "likewise, in a later row", needsOrder: true, compute: func(w *window, i int) value.Value {
		return w.item(i, w.place+w.functions[i].n).Value
	}},
	{form: "PATH,DIFF[,N]", help: "the value less its LAG; for dates, in seconds", needsOrder: true, looksBack: true, takes: reduction.Date, compute: difference},
	{form: "PATH,FIRST", help: "the value in the frame's first row", needsOrder: true, isFramed: true, compute: func(w *window, i int) value.Value {
		return w.inFrame(i, w.framed.start)
	}},
	{form: "PATH,LAST", help: "the value in its last row", needsOrder: true, isFramed: true, compute: func(w *window, i int) value.Value {
		return w.inFrame(i, w.framed.end-1)
	}},
	{form: "PATH,SHARE", help: "the value divided by the frame's SUM", isFramed: true, reducer: "SUM", compute: share},
	{form: "CNT", help: "the number of rows in the frame", isFramed: true, compute: func(w *window, _ int) value.Value {
		return count(w.framed.end - w.framed.start + w.lasting.dropped)
	}},
}

// Help returns a line for each function that psi lacks.
func Help() string {
	var text strings.Builder
	for _, k := range kinds {
		fmt.Fprintf(&text, "   %-15s%s\n", k.form, k.help)
	}
	return text.String()
}

func (k kind) name() string {
	name, _, _ := strings.Cut(strings.TrimPrefix(k.form, "PATH,"), ",")
	return strings.TrimSuffix(name, "[")
}

func (k kind) hasPath() bool { return strings.HasPrefix(k.form, "PATH,") }

// findKind prefers a kind that suits the argument, since CNT is also a reducer.
func findKind(name string, hasPath bool) (k kind, found bool) {
	reducer := reduction.Find(name)
	if hasPath && reduction.OverRecords.Has(reducer) {
		return kind{form: "PATH," + name, isFramed: true, reducer: name, compute: (*window).reduce}, true
	}
	i := slices.IndexFunc(kinds, func(k kind) bool { return k.name() == name || reducer != nil && k.name() == reducer.Name })
	if i < 0 {
		return kind{form: "PATH," + name}, reduction.OverRecords.Has(reducer)
	}
	return kinds[i], true
}

// A function is one argument.
type function struct {
	kind
	n     int
	place stream.Path
	name  string // of the attribute at that place
	// input is nil if it has no path, and source if it has no reducer.
	input  *reduction.Input
	source *reduction.Source[reduction.Summary]
	cell   int
}

func parseFunction(arg string) (f *function, err error) {
	equals := record.IndexOutsidePath(arg, '=')
	parts := record.SplitPaths(arg[equals+1:])
	f = &function{n: 1}
	n, notN := strconv.ParseInt(parts[len(parts)-1], 10, 32)
	hasN, end := notN == nil && len(parts) > 1, len(arg)
	if hasN {
		f.n, end, parts = int(n), strings.LastIndexByte(arg, ','), parts[:len(parts)-1]
	}
	last, path := parts[len(parts)-1], strings.Join(parts[:len(parts)-1], ",")
	typed := strings.ToUpper(strings.TrimSpace(last))
	var found bool
	switch f.kind, found = findKind(typed, path != ""); {
	case !found:
		return nil, fault.At(arg, end-len(last), "omega has no such function; it has %s and P1 to P99", strings.Join(names(), " "))
	case f.hasPath() != (path != ""), hasN && !strings.Contains(f.form, ",N"), !hasN && strings.HasSuffix(f.form, ",N"):
		return nil, fault.At(arg, equals+1, "expected %s", f.form)
	case f.n < 0 || f.n == 0 && !f.hasPath():
		return nil, fault.At(arg, end+1, "expected a number of 1 or more")
	}
	// A result cannot lie below its path, as psi's does, since the record keeps that value.
	f.place = stream.Path{{Field: strings.TrimPrefix(path+"."+typed, ".")}}
	if equals >= 0 {
		if f.place, err = record.ParseField(arg[:equals]); err != nil {
			return nil, err
		}
	}
	f.name = f.place.String()
	return f, f.readPath(path)
}

func (f *function) readPath(path string) error {
	switch {
	case f.reducer != "":
		sources, err := reduction.OverRecords.Parse([]string{path + "," + f.reducer})
		if err != nil {
			return err
		}
		f.source, f.input = sources[0], &sources[0].Input
	case path != "":
		selector, err := record.ParseSelector(path)
		f.input = &reduction.Input{Selector: selector, Takes: f.takes}
		return err
	}
	return nil
}

func names() []string {
	all := reduction.OverRecords.Names()
	for _, k := range kinds {
		all = append(all, k.name())
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func count(n int) value.Value { return value.Int(int64(n)) }

func ratio(part, whole int) value.Value {
	return value.FromNumber(number.Int(int64(part)).Div(number.Int(int64(whole))))
}

// ntile gives the first parts one more row each, if the rows do not divide evenly.
func ntile(w *window, i int) value.Value {
	size, longer := len(w.rows)/w.functions[i].n, len(w.rows)%w.functions[i].n
	if w.place < longer*(size+1) {
		return count(w.place/(size+1) + 1)
	}
	return count((w.place-longer)/size + 1)
}

func (w *window) inFrame(i, place int) value.Value {
	if w.framed.start == w.framed.end {
		return value.Value{}
	}
	return w.item(i, place).Value
}

func difference(w *window, i int) value.Value {
	own, before := w.item(i, w.place), w.item(i, w.place-w.functions[i].n)
	switch {
	case own.Kind != before.Kind || own.Kind < reduction.Date:
		return value.Value{}
	case own.Kind == reduction.Numeric:
		return value.FromNumber(own.Number.Sub(before.Number).Rounded())
	}
	later, _ := own.Value.Unwrapped().Date(w.zone) // their Kind tells that both are dates
	earlier, _ := before.Value.Unwrapped().Date(w.zone)
	return value.FromNumber(number.Decimal(later.UnixMicro()-earlier.UnixMicro(), 6))
}

func share(w *window, i int) value.Value {
	own := w.item(i, w.place)
	total, ok := w.reduce(i).Number()
	if own.Kind != reduction.Numeric || !ok || total.IsZero() {
		return value.Value{}
	}
	return value.FromNumber(own.Number.Div(total))
}
