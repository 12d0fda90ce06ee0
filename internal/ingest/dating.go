package ingest

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/ingest/input"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A dater finds the time of one origin, as its documents go by.
type dater struct {
	*extractor
	inDocuments, inRecords latest
	names                  record.Names
}

// latest is the latest of some times, or the first fault among them.
type latest struct {
	time *clock.Reading
	err  error
}

func (l latest) isEmpty() bool { return l.time == nil && l.err == nil }

// timeOf returns the time that the flags give an origin. Files are both ordered
// and stored by it. Only a path needs to have seen the documents.
func (d *dater) timeOf(o Origin) (*clock.Reading, error) {
	switch {
	case d.timeFrom != nil:
		return d.timeInside()
	case o.commit != nil:
		return new(clock.Exactly(o.commit.time)), nil
	case d.TimeFrom == "@mtime" && o.modified != nil:
		return new(clock.Exactly(*o.modified)), nil
	case d.TimeFrom == "@name" && o.path != "":
		r, err := d.times.ReadName(o.path)
		return &r, err
	case d.TimeFrom != "":
		return nil, fmt.Errorf("--time-from %s needs a file, and this is a pipe; use --time", d.TimeFrom)
	case d.Time == nil:
		return nil, nil
	}
	return &clock.Reading{First: *d.Time, Second: *cmp.Or(d.TimeAgain, d.Time)}, nil
}

// date gives a snapshot its time.
func (d *dater) date(s *snapshot) error {
	r, err := d.timeOf(s.Origin)
	switch {
	case err != nil || r == nil:
	case s.secondTime || r.First == r.Second:
		s.time = &r.Second
	default:
		s.time, s.timeAgain = &r.First, &r.Second
	}
	return err
}

// pollTime returns t, or its second moment if the clocks have gone back since the last poll. That
// does not hold for a run that may be reading files again, whose times go back in any case.
func (j *Job) pollTime(s *snapshot, t stream.Time, classes []*ledger.Class) stream.Time {
	resuming := j.SkipBad && j.stored == 0 && j.TimeFrom != "" && s.path != ""
	if s.timeAgain == nil || len(j.behind) > 0 || resuming {
		return t
	}
	for _, class := range classes {
		if class.Meta.Started {
			t = clock.Reading{First: t, Second: *s.timeAgain}.After(class.Meta.Clock)
		}
	}
	return t
}

// readTime reads a time in the data.
func (x *extractor) readTime(v []byte) (clock.Reading, error) {
	r, err := x.times.Read(v)
	if err == nil && !x.doubted && x.times.Doubts(v, r.First) {
		x.doubted = true
		x.current.Notice("1970", fmt.Sprintf("the time %s is read as Unix seconds, which is in 1970; say what it is with --time-format: %%Y for a year, %%Y%%m for a month, excel for a day number, or %%s", value.Preview(v)))
	}
	return r, err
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

func (d *dater) see(document input.Document) {
	if d.timeFrom == nil {
		return
	}
	d.inDocuments.err = cmp.Or(d.inDocuments.err, d.consider(&d.inDocuments, document.Value))
	if d.inDocuments.isEmpty() {
		d.names.Learn("", document.Value)
		defer func(before badRows) { d.badRows = before }(d.badRows) // they are counted when the records are taken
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
		if d.where != nil && (l == &d.inRecords || !d.isNested()) {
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

// inTimeOrder sorts files by their times. One whose time cannot be read stays
// behind the file before it, so that a run stops there and not at its start.
func (x *extractor) inTimeOrder(origins []Origin) []Origin {
	if len(origins) < 2 || x.TimeFrom == "" || origins[0].commit != nil {
		return origins
	}
	times, order, last := make([]stream.Time, len(origins)), make([]int, len(origins)), stream.MinTime
	var text bytes.Buffer
	var sequence clock.Sequence
	origins = slices.Clone(origins)
	for i, o := range origins {
		if r := x.peekTime(o, &text); r != nil {
			last = sequence.Next(*r, x.Class)
			origins[i].secondTime = last != r.First
		}
		times[i], order[i] = last, i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(times[a], times[b]) })
	sorted := make([]Origin, len(origins))
	for i, from := range order {
		sorted[i] = origins[from]
	}
	return sorted
}

// peekTime returns the time that timeOf will give a file, or nil. A fault is
// reported in the file's turn. text is room to read the file into.
func (x *extractor) peekTime(o Origin, text *bytes.Buffer) *clock.Reading {
	dates := dater{extractor: x}
	if x.timeFrom != nil && !o.pipe {
		if t, err := x.times.Read(x.onlyValue(o, text)); err == nil {
			return &t
		}
		_, _ = x.eachDocument(o, func(document input.Document) error {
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

// checkDistinct catches names or modification times that do not tell full
// snapshots apart, since the later file would hide the earlier.
func (j *Job) checkDistinct(s *snapshot) error {
	before := j.previous
	j.previous.name, j.previous.time = s.Name, s.time
	if j.TimeFrom == "" || j.timeFrom != nil || j.isPartial() || before.time == nil || *before.time != *s.time {
		return nil
	}
	if j.TimeFrom == "@name" {
		return fmt.Errorf("its name gives the same time as that of %s, %v; rename the files as in 2024-01-31T083000.json, or join them into one snapshot", before.name, *s.time)
	}
	j.warn.Printf("%s was modified at the same time as %s, and hides it", s.Name, before.name)
	return nil
}
