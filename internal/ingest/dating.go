package ingest

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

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
	time *stream.Time
	err  error
}

func (l latest) isEmpty() bool { return l.time == nil && l.err == nil }

// timeOf returns the time that the flags give an origin. Files are both ordered
// and stored by it. Only a path needs to have seen the documents.
func (d *dater) timeOf(o Origin) (*stream.Time, error) {
	switch {
	case d.timeFrom != nil:
		return d.timeInside()
	case o.commit != nil:
		return &o.commit.time, nil
	case d.TimeFrom == "@mtime" && o.modified != nil:
		return o.modified, nil
	case d.TimeFrom == "@name" && o.path != "":
		t, err := clock.FromName(o.path, d.Zone)
		return &t, err
	case d.TimeFrom != "":
		return nil, fmt.Errorf("--time-from %s needs a file, and this is a pipe; use --time", d.TimeFrom)
	}
	return d.Time, nil
}

// timeInside returns the latest time in the documents or, if they have none, in their records.
func (d *dater) timeInside() (*stream.Time, error) {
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
		d.inRecords.err = cmp.Or(d.inRecords.err, d.find(document, func(f found) error { return d.consider(&d.inRecords, f.value) }))
	}
}

func (d *dater) consider(l *latest, holder []byte) error {
	v, _ := d.timeFrom.In(holder)
	if value.IsMissing(v) {
		return nil
	}
	t, err := clock.FromValue(v, d.Zone)
	if err != nil {
		return fmt.Errorf("--time-from %s: %w", d.TimeFrom, err)
	}
	if l.time == nil || t > *l.time {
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
	for i, o := range origins {
		if t := x.peekTime(o, &text); t != nil {
			last = *t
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
func (x *extractor) peekTime(o Origin, text *bytes.Buffer) *stream.Time {
	dates := dater{extractor: x}
	if x.timeFrom != nil && !o.pipe {
		if t, err := clock.FromValue(x.onlyValue(o, text), x.Zone); err == nil {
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
