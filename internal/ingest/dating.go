package ingest

import (
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/ingest/extract"
	"github.com/deltapipe/deltapipe/internal/ingest/feed"
	"github.com/deltapipe/deltapipe/internal/ingest/source"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/stream"
)

// date returns the time at which a snapshot is stored.
func (r *run) date(s *extract.Snapshot, classes []*feed.Class) (t stream.Time, err error) {
	if s.Time == nil {
		t = clock.Now() // only now, with the lock held, is it in order with other writers
		for i := 0; i < len(classes) && err == nil; i++ {
			t, err = ledger.Present(t, classes[i].Class)
		}
		return t, source.Fatal(err)
	}
	if c := s.Commit; c != nil && r.TimeFrom == "" && c.Time < c.NotBefore {
		r.Warn.Printf("commit %.12s is dated %v, before its predecessor; it takes that one's time, %v", c.Hash, c.Time, c.NotBefore)
		return c.NotBefore, nil
	}
	return r.localTime(s, classes), nil
}

// localTime returns a snapshot's time, or its second moment if the clocks have gone back since the last poll.
// That does not hold for a run that may be reading files again, whose times go back in any case.
func (r *run) localTime(s *extract.Snapshot, classes []*feed.Class) stream.Time {
	t := s.Time.First
	resuming := r.SkipBad && r.feed.Stored == 0 && r.TimeFrom != "" && s.Path != ""
	if len(r.behind) > 0 || resuming {
		return t
	}
	for _, class := range classes {
		if class.Meta.Started && t < s.Time.Second {
			t = s.Time.After(class.Meta.Clock)
		}
	}
	return t
}
