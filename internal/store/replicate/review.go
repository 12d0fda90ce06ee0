package replicate

import (
	"context"
	"maps"
	"slices"

	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/stream"
)

// A review is the outcome of comparing a State with its store.
type review struct {
	// lost counts the confirmed writes and deletions that the store has undone.
	lost int
	// latest is the greatest version that was ever sent.
	latest int64
	// watch goes on from the review, to notice a later loss.
	watch watch
}

// review gives the items their memos, and marks as unknown each one that the
// store may not agree with. It reads the version of every record only if told
// to, if something has happened to the server, or if a sentinel has changed.
func (c Replica) review(ctx context.Context, s *State, into *snapshot, everything bool) (r review, err error) {
	if err := s.load(into, recordsTable); err != nil {
		return r, err
	}
	err = c.Retry(ctx, func() (err error) {
		r.watch.epoch, err = c.Store.Epoch(ctx)
		return err
	})
	if err != nil {
		return r, err
	}
	epoch := "at " + r.watch.epoch // an empty one is not the same as none
	if everything = everything || epoch != s.epoch; !everything {
		if everything, err = c.sentinelChanged(ctx, s, into); err != nil {
			return r, err
		}
	}
	if everything {
		if err := s.load(into, deletedTable); err != nil {
			return r, err
		}
	}
	suspects := into.keys(func(_ string, it *item) bool {
		r.latest = max(r.latest, it.memo.version)
		return it.memo.kind != 0 && everything || it.memo.isWrite() && it.memo.version > s.confirmed
	})
	versions, err := c.versions(ctx, suspects)
	if err != nil {
		return r, err
	}
	for _, key := range suspects {
		if s.correct(key, &into.items[key].memo, versions[key]) {
			r.lost++
		}
	}
	if epoch != s.epoch {
		s.edits.Set(factsTable, epochFact, []byte(epoch))
	}
	r.latest = max(r.latest, s.confirmed)
	for _, it := range into.list {
		if it.memo.isWrite() && it.memo.version > r.watch.lastPut.version {
			r.watch.lastPut = sentinel{it.key, it.memo.version}
		}
	}
	return r, s.commit()
}

// correct makes a memo true of the version that the store has, and reports whether the store has lost a write.
func (s *State) correct(key string, m *memo, version int64) (lost bool) {
	switch {
	case m.isWrite() && m.version > s.confirmed:
		// Even the right version proves nothing, since an update can take a second step.
		if m.kind == firstWrite && version != m.version && version != store.Absent {
			*m = memo{}
			s.edits.Set(recordsTable, key, nil)
			return false
		}
	case m.isWrite() && (version == store.Absent || version != m.version && s.owns(*m, version)), m.kind == deleted && s.owns(*m, version):
		lost = true
	default:
		return false
	}
	m.kind = unknown
	s.edits.Set(recordsTable, key, m.encode())
	return lost
}

// sentinelChanged looks at the last deletion, and at the oldest and the latest
// write of each class. A store that goes back in time loses the latest, and a
// class that was dropped and then written to lacks the oldest.
func (c Replica) sentinelChanged(ctx context.Context, s *State, known *snapshot) (bool, error) {
	type ends struct{ oldest, latest sentinel }
	classes := map[string]*ends{}
	for _, it := range known.list {
		if !it.memo.isWrite() || it.memo.version > s.confirmed {
			continue
		}
		class, _ := stream.SplitKey(it.key)
		w := sentinel{it.key, it.memo.version}
		if e := classes[class]; e == nil {
			classes[class] = &ends{w, w}
		} else if w.isBefore(e.oldest) {
			e.oldest = w
		} else if e.latest.isBefore(w) {
			e.latest = w
		}
	}
	want := map[string]int64{}
	for _, e := range classes {
		want[e.oldest.key], want[e.latest.key] = e.oldest.version, e.latest.version
	}
	if it := known.items[s.lastDelete]; s.lastDelete != "" && (it == nil || it.memo.kind == 0) {
		want[s.lastDelete] = store.Absent
	}
	versions, err := c.versions(ctx, slices.Collect(maps.Keys(want)))
	for key, version := range want {
		if versions[key] != version {
			return true, err
		}
	}
	return false, err
}

func (w sentinel) isBefore(other sentinel) bool {
	return w.version < other.version || w.version == other.version && w.key < other.key
}
