// Package migrate knows what earlier releases stored, so that no other package has to.
//
// Every manifest that is read goes through Complete, which writes nothing. The first writer then takes the database
// through the steps. They go one way, are idempotent, and become visible in one commit, so a kill or a full disk changes nothing.
package migrate

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	"github.com/deltapipe/deltapipe/internal/history/classlog"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/history/manifest"
	"github.com/deltapipe/deltapipe/internal/history/segment"
	"github.com/deltapipe/deltapipe/internal/history/txn"
	"github.com/deltapipe/deltapipe/internal/history/vfs"
	"github.com/deltapipe/deltapipe/stream"
)

// A Migration is the work on one database, in one transaction.
type Migration struct {
	Files    vfs.FS
	Manifest *manifest.Manifest
	txn.Options
}

// Steps are only ever added at the end, since the manifest counts those that it has been through.
var steps = []struct {
	class       func(*Migration, classlog.Log) error
	writesFiles bool
}{
	{class: (*Migration).learnDeletedIDs},
	{class: (*Migration).markEdits},
	{class: (*Migration).leaveFormat1, writesFiles: true},
}

// IsDue reports whether a database has steps to go through.
func IsDue(m *manifest.Manifest) bool { return m.Migrated < len(steps) }

// Run takes the steps that are due. Without room, it stops before the first that would write a file.
func (g *Migration) Run(hasRoom bool) error {
	m := g.Manifest
	for ; IsDue(m) && (hasRoom || !steps[m.Migrated].writesFiles); m.Migrated++ {
		for _, name := range m.Names() {
			if err := steps[m.Migrated].class(g, classlog.Of(g.Files, m, name)); err != nil {
				return err
			}
		}
	}
	if !IsDue(m) {
		m.Format = segment.Columns
	}
	return nil
}

// Complete adds to a manifest what earlier releases left out of it.
func Complete(files vfs.Source, m *manifest.Manifest) error {
	for name, class := range m.Classes {
		if class.IsListed() {
			continue
		}
		// A web server has no listing, and that matters only to a reader of sealed segments.
		if err := classlog.Of(files, m, name).Relist(m.Format); err != nil && !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	if m.Migrated == 0 {
		countGitCommits(m)
	}
	return nil
}

// countGitCommits gives a commit to each class that only its feed shows to come from git.
func countGitCommits(m *manifest.Manifest) {
	for name, feed := range m.Feeds {
		for _, fed := range append([]string{name}, feed.Classes...) {
			if c := m.Classes[fed]; c != nil && len(feed.Positions) > 0 && c.Commits.Count+c.Polls.Count == 0 {
				c.Commits = ledger.Commits{Count: 1, First: c.Clock, Last: c.Clock}
			}
		}
	}
}

// eachLine gives the lines with some ops, from a segment on. It passes over damage, and reports whether it met any.
func eachLine(log classlog.Log, from int, ops []stream.Op, take func(*stream.Event)) (damaged bool, err error) {
	for number := from; number <= log.Newest(); number++ {
		err := log.With(number, func(r *segment.Reader) error {
			return r.EachText(0, r.Length, func(_ int64, text []byte) error {
				var wanted []byte
				for line := range bytes.Lines(text) {
					if _, op, _ := stream.Peek(line); slices.Contains(ops, op) {
						wanted = append(wanted, line...)
					}
				}
				return segment.ReplayText(wanted, take)
			})
		})
		if segment.IsDamage(err) {
			damaged = true
		} else if err != nil {
			return false, err
		}
	}
	return damaged, nil
}

// learnDeletedIDs is for a class whose writer kept no track of them, so that the counter gives none out again.
func (*Migration) learnDeletedIDs(log classlog.Log) error {
	if log.DeletedIDs.Known {
		return nil
	}
	retire := func(e *stream.Event) { log.Retire(e.Key) }
	damaged, err := eachLine(log, log.Oldest, []stream.Op{stream.Delete}, retire)
	// Where history is gone, any number below an id that remains may have been in use.
	if err == nil && (damaged || log.Pruned != nil || len(log.Gaps) > 0) {
		_, err = eachLine(log, log.Oldest, []stream.Op{stream.State, stream.Create}, retire)
		log.DeletedIDs.Low = 0
	}
	log.DeletedIDs.Known = true
	return err
}

// markEdits is for a class whose writer did not tell edits from full snapshots. Only its recent polls can be told.
func (*Migration) markEdits(log classlog.Log) error {
	recent, known := log.Polls.Recent, log.Partial
	mark := func(from, to stream.Time) {
		log.Partial = append(log.Partial, ledger.Period{From: from, To: to, Over: len(recent) > 0 && to < recent[len(recent)-1]})
	}
	if log.Commits.Count+log.Polls.Count == 0 {
		log.Partial = nil
		mark(log.First, log.Clock)
	}
	if log.Commits.Count > 0 || len(recent) == 0 {
		return nil
	}
	lastPoll := -1 // before the last tick that was marked
	_, err := eachLine(log, log.SegmentBefore(recent[0]), []stream.Op{stream.Tick}, func(e *stream.Event) {
		poll, isPoll := slices.BinarySearch(recent, e.Time)
		switch {
		case isPoll || poll == 0 || known.Has(e.Time):
		case poll == lastPoll:
			log.Partial[len(log.Partial)-1].To = e.Time
		default:
			mark(e.Time, e.Time)
			lastPoll = poll
		}
	})
	slices.SortFunc(log.Partial, func(a, b ledger.Period) int { return cmp.Compare(a.To, b.To) })
	return err
}
