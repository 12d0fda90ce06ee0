package extract

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/deltapipe/deltapipe/internal/ingest/input/jsondoc"
	"github.com/deltapipe/deltapipe/internal/ingest/source"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A dater finds the time of one source, as its documents go by.
type dater struct {
	*Extractor
	inDocuments, inRecords latest
	names                  record.Names
}

// latest is the latest of some times, or the first fault among them.
type latest struct {
	time *clock.Reading
	err  error
}

func (l latest) isEmpty() bool { return l.time == nil && l.err == nil }

// timeOf returns the time that the flags give a source. Files are both ordered
// and stored by it. Only a path needs to have seen the documents.
func (d *dater) timeOf(o source.Source) (*clock.Reading, error) {
	switch {
	case d.timeFrom != nil:
		return d.timeInside()
	case o.Commit != nil:
		return new(clock.Exactly(o.Commit.Time)), nil
	case d.TimeFrom == "@mtime" && o.Modified != nil:
		return new(clock.Exactly(*o.Modified)), nil
	case d.TimeFrom == "@name" && o.Path != "":
		r, err := d.times.ReadName(o.Path)
		return &r, err
	case d.TimeFrom != "":
		return nil, fmt.Errorf("--time-from %s needs a file, and this is a pipe; use --time", d.TimeFrom)
	}
	return d.Time, nil
}

// readTime reads a time in the data.
func (x *Extractor) readTime(v []byte) (clock.Reading, error) {
	r, err := x.times.Read(v)
	if err != nil || x.hadTime {
		return r, err
	}
	// Seconds that are counted from the start of a run begin lower.
	if n := r.First / stream.Second; x.times.Doubts(v, r.First) && (1800 <= n && n <= 2200 || n >= 20_000) {
		return r, fmt.Errorf("as Unix seconds, the time %s would be in 1970; say what it is with --time-format: %%Y for a year, %%Y%%m for a month, excel for a day number, or %%s", value.Preview(v))
	}
	x.hadTime = true
	return r, nil
}

// timeInside returns the latest time in the documents or, if they have none, in their records.
func (d *dater) timeInside() (*clock.Reading, error) {
	switch {
	case !d.inDocuments.isEmpty():
		return d.inDocuments.time, d.inDocuments.err
	case !d.inRecords.isEmpty():
		return d.inRecords.time, d.inRecords.err
	}
	return nil, fmt.Errorf("--time-from %s finds no time in it%s", d.TimeFrom, d.names.Suggest(d.timeFrom))
}

func (d *dater) see(document jsondoc.Document) {
	if d.timeFrom == nil {
		return
	}
	d.inDocuments.err = cmp.Or(d.inDocuments.err, d.consider(&d.inDocuments, document.Value))
	if d.inDocuments.isEmpty() {
		d.names.Learn("", document.Value)
		defer func(bad BadRows, r reply) { d.bad, d.reply = bad, r }(d.bad, d.reply) // they are counted when the records are taken
		d.inRecords.err = cmp.Or(d.inRecords.err, d.find(document, func(f found) error { return d.consider(&d.inRecords, f.value) }))
	}
}

func (d *dater) consider(l *latest, holder []byte) error {
	v, _ := d.timeFrom.In(holder)
	if value.IsMissing(v) {
		return nil
	}
	t, err := d.readTime(v)
	if err != nil {
		if d.where != nil && (l == &d.inRecords || !d.IsNested()) {
			if _, wanted, _ := d.sift(found{value: holder}); !wanted { // such as a footer
				return nil
			}
		}
		return d.ignored.Conceal(fmt.Errorf("--time-from %s: %w", d.TimeFrom, err), holder)
	}
	if l.time == nil || t.First > l.time.First {
		l.time = new(t)
	}
	return nil
}

// InTimeOrder sorts files by their times. One whose time cannot be read stays
// behind the file before it, so that a run stops there and not at its start.
func (x *Extractor) InTimeOrder(sources []source.Source) []source.Source {
	if len(sources) < 2 || x.TimeFrom == "" || sources[0].Commit != nil {
		return sources
	}
	times, order, last := make([]stream.Time, len(sources)), make([]int, len(sources)), stream.MinTime
	var text bytes.Buffer
	var sequence clock.Sequence
	sources = slices.Clone(sources)
	for i, o := range sources {
		if r := x.peekTime(o, &text); r != nil {
			last = sequence.Next(*r, x.Class)
			sources[i].SecondTime = last != r.First
		}
		times[i], order[i] = last, i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(times[a], times[b]) })
	sorted := make([]source.Source, len(sources))
	for i, from := range order {
		sorted[i] = sources[from]
	}
	return sorted
}

// peekTime returns the time that timeOf will give a file, or nil. A fault is
// reported in the file's turn. text is room to read the file into.
func (x *Extractor) peekTime(o source.Source, text *bytes.Buffer) *clock.Reading {
	dates := dater{Extractor: x}
	if x.timeFrom != nil && !o.Pipe {
		if t, err := x.times.Read(x.onlyValue(o, text)); err == nil {
			return &t
		}
		_, _ = x.Documents(o, func(document jsondoc.Document) error {
			dates.see(document)
			return nil
		})
	}
	t, err := dates.timeOf(o)
	if err != nil {
		return nil
	}
	return t
}
