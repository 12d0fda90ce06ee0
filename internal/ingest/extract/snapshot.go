package extract

import (
	"cmp"
	"fmt"
	"slices"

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
	// Incomplete tells that a row was skipped.
	Incomplete bool
	Footer     Footer
}

// Snapshot keeps one row for each key, and nothing of the other documents.
func (x *Extractor) Snapshot(from source.Source) (_ *Snapshot, err error) {
	s, dates := &Snapshot{Source: from}, dater{Extractor: x}
	if x.ClassFrom != "" {
		s.byClass = map[string][]keyedRow{}
	}
	var lastKey string
	var last []byte
	var unwanted []string // another record may still give one of these keys
	take := func(f found) error {
		it, wanted, err := x.sift(f)
		switch last = nil; {
		case err != nil || !x.Shard.Has(it.Key):
			return x.ignored.Conceal(err, f.value)
		case it.Gone:
			s.Gone = append(s.Gone, it.Key)
		case !wanted && it.Key != "" && x.DeleteUnwanted:
			unwanted = append(unwanted, it.Key)
		case wanted:
			lastKey, last = it.Key, f.value
			if earlier, isNew := s.add(&it); !isNew {
				return x.resolveDuplicate(s, earlier, &it)
			}
		}
		return nil
	}
	s.Size, err = x.Documents(from, func(document jsondoc.Document) error {
		dates.see(document)
		return x.find(document, take)
	})
	if err := cmp.Or(err, x.typos.Err()); err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(s.Gone, s.Has); i >= 0 {
		return nil, fmt.Errorf("it both gives and deletes %s; if it is a log, name each record's time with --events PATH", s.Gone[i])
	}
	s.Gone = append(s.Gone, slices.DeleteFunc(unwanted, s.Has)...)
	slices.Sort(s.Gone)
	if (x.isTable || x.HasArrayRows) && last != nil {
		s.Footer = x.footerOf(lastKey, last)
	}
	s.Incomplete = x.skippedRows > 0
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
	case x.Duplicates == "" && !value.Equal(earlier.Value, later.Value):
		_, id := stream.SplitKey(later.Key)
		return fmt.Errorf("%v and %v differ, but both have the id %.80q; add another --id, or choose with --duplicates first or last",
			earlier.Place(), later.Place, id)
	}
	return nil
}
