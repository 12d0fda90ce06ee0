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

// timeOf returns the time that the flags give an origin. Files are both ordered
// and stored by it. Only a path needs the documents.
func (x *extractor) timeOf(o Origin, documents []input.Document) (*stream.Time, error) {
	switch {
	case x.timeFrom != nil:
		return x.timeInside(documents)
	case o.commit != nil:
		return &o.commit.time, nil
	case x.TimeFrom == "@mtime" && o.modified != nil:
		return o.modified, nil
	case x.TimeFrom == "@name" && o.path != "":
		t, err := clock.FromName(o.path, x.Zone)
		return &t, err
	case x.TimeFrom != "":
		return nil, fmt.Errorf("--time-from %s needs a file, and this is a pipe; use --time", x.TimeFrom)
	}
	return x.Time, nil
}

// timeInside returns the latest time in the documents or, if they have none, in their records.
func (x *extractor) timeInside(documents []input.Document) (latest *stream.Time, err error) {
	consider := func(holder []byte) error {
		v, _ := x.timeFrom.In(holder)
		if value.IsMissing(v) {
			return nil
		}
		t, err := clock.FromValue(v, x.Zone)
		if err != nil {
			return fmt.Errorf("--time-from %s: %w", x.TimeFrom, err)
		}
		if latest == nil || t > *latest {
			latest = &t
		}
		return nil
	}
	for _, document := range documents {
		err = cmp.Or(err, consider(document.Value))
	}
	if latest != nil || err != nil {
		return latest, err
	}
	var names record.Names
	for _, document := range documents {
		names.Learn("", document.Value)
		err = cmp.Or(err, x.find(document, func(f found) error { return consider(f.value) }))
	}
	if latest == nil && err == nil {
		err = fmt.Errorf("--time-from %s finds no time in it%s", x.TimeFrom, names.Suggest(x.timeFrom))
	}
	return latest, err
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
	var documents []input.Document
	if x.timeFrom != nil && !o.pipe {
		if t, err := clock.FromValue(x.onlyValue(o, text), x.Zone); err == nil {
			return &t
		}
		documents, _, _ = x.documents(o)
	}
	t, err := x.timeOf(o, documents)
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
