package extract

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/ingest/input/jsondoc"
	"github.com/deltapipe/deltapipe/internal/ingest/source"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A Snapshot is one source, read and checked as far as that needs no database.
type Snapshot struct {
	source.Source
	Rows
	Size int64
	Time *clock.Reading // nil if nothing dates it
	// Gone has the keys that partial input deletes.
	Gone []string
	// Whole tells that it would have shown if it had been cut short.
	Whole bool
	// DatedByRecords tells that Time is the latest in its records, which keep it when they are stored.
	DatedByRecords bool
	Bad            BadRows
	// Header and Ending are those of a table.
	Header []string
	Ending ledger.Ending
}

// Snapshot keeps one row for each key, and nothing of the other documents.
func (x *Extractor) Snapshot(from source.Source) (_ *Snapshot, err error) {
	s, dates := &Snapshot{Source: from}, dater{Extractor: x}
	if from.Unchanged {
		return s, nil
	}
	x.inSnapshot = true
	defer func() { x.inSnapshot = false }()
	if x.ClassFrom != "" {
		s.byClass = map[string][]keyedRow{}
	}
	var lastRow *Row
	var last []byte
	var unwanted []string // another record may still give one of these keys
	take := func(f found) error {
		it, wanted, err := x.sift(f)
		last = nil
		switch {
		case err != nil || !x.Shard.Has(it.Key):
			return x.setAside(x.ignored.Conceal(err, f.value), f.value)
		case it.Gone:
			s.Gone = append(s.Gone, it.Key)
		case !wanted && it.Key != "" && x.DeleteUnwanted:
			unwanted = append(unwanted, it.Key)
		case wanted:
			row, isNew := s.add(&it)
			if !isNew {
				return x.resolveDuplicate(s, row, &it)
			}
			lastRow, last = row, f.value
		}
		return nil
	}
	documents, holdsAll := 0, x.IsNested()
	s.Size, err = x.Documents(from, func(document jsondoc.Document) error {
		if document.Position <= 1 {
			documents++
		}
		holdsAll = holdsAll || document.Position > 0 || value.KindOf(document.Value) == value.Array
		dates.see(document)
		return x.find(document, take)
	})
	if err == nil && last != nil && s.Len() > 1 {
		err = x.setTotalAside(lastRow, last)
	}
	if err == nil && x.bad.Refused > s.Len()+len(s.Gone) { // most of it is bad
		err = x.bad.FirstRefusal
	}
	if err := cmp.Or(err, x.checkWhole(s), x.typos.Err()); err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(s.Gone, s.Has); i >= 0 {
		return nil, fmt.Errorf("it both gives and deletes %s; if it is a log, name each record's time with --events PATH, or use --events @now", s.Gone[i])
	}
	s.Gone = append(s.Gone, slices.DeleteFunc(unwanted, s.Has)...)
	slices.Sort(s.Gone)
	s.Whole, s.Bad = !from.MayBeCut() || documents == 1 && holdsAll, x.bad
	s.Header, s.Ending = x.header, x.ending
	slices.Sort(s.Bad.Unknown)
	if x.timeFrom != nil && (dates.inDocuments.isEmpty() || !holdsAll) {
		s.DatedByRecords = !x.ignored.Hides(x.timeFrom.Path())
	}
	x.reportSkips()
	if s.Time, err = dates.timeOf(from); s.Time != nil && from.SecondTime {
		s.Time = new(clock.Exactly(s.Time.Second))
	}
	return s, err
}

func (x *Extractor) resolveDuplicate(s *Snapshot, earlier *Row, later *Record) error {
	switch {
	case x.Duplicates == "last":
		s.fill(earlier, later)
	case x.Duplicates != "":
	case !value.Equal(earlier.Value, later.Value):
		_, id := stream.SplitKey(later.Key)
		earlier.inDoubt = true
		return x.setAside(fmt.Errorf("%v and %v differ, but both have the id %.80q; add another --id, or choose with --duplicates first or last",
			earlier.Place(), later.Place, id), nil)
	case !earlier.Place().HasParentOf(later.Place):
		_, id := stream.SplitKey(later.Key)
		return x.setAside(fmt.Errorf("%v and %v have different parents, but both have the id %.80q; add an --id from the parent, or make them one with --duplicates first",
			earlier.Place(), later.Place, id), nil)
	}
	return nil
}
