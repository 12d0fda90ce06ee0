package repair

import (
	"errors"
	"slices"

	"github.com/deltapipe/deltapipe/internal/history/classlog"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/history/manifest"
	"github.com/deltapipe/deltapipe/internal/history/segment"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/stream"
)

// A mending is the walk through one class.
type mending struct {
	*repair
	log   classlog.Log
	state *ledger.Class
	clock stream.Time // how far state has come
	exact bool        // no delta before clock is lost
	// unfinished is the last rewritten segment, while it waits for the next checkpoint.
	unfinished *segment.Sealer
	lostFrom   stream.Time
}

func (r *repair) mendClass(log classlog.Log) (err error) {
	m := &mending{repair: r, log: log, clock: log.First, lostFrom: log.First, exact: log.Pruned == nil}
	if log.Pruned != nil {
		m.clock, m.lostFrom = log.Pruned.Through, log.Pruned.Through
	}
	if m.state, err = ledger.NewClass(log.Name, &log.Meta, nil); err != nil {
		return err
	}
	for number := log.Oldest; number <= log.Newest(); number++ {
		if err := m.mendSegment(number); err != nil {
			return err
		}
	}
	if !m.exact {
		m.lose(stream.MaxTime)
	}
	if err := m.finishSegment(max(m.clock, log.Clock)); err != nil {
		return err
	}
	_, err = log.ReadNotes()
	if damage, ok := errors.AsType[*segment.Damage](err); ok {
		err = r.setAside(damage, log.File(log.Notes.File))
		log.Notes = nil
	}
	return err
}

func (m *mending) mendSegment(number int) error {
	s, err := salvageSegment(m.log, number)
	if err == nil && s.checkpoint != nil {
		err = m.resume(s.checkpoint)
	}
	if err == nil {
		err = m.finishSegment(m.clock)
	}
	if err != nil {
		return err
	}
	if !m.exact {
		s.deltas = nil // there is no state to apply them to
	} else if !s.complete {
		s.deltas = wholeInstants(s.deltas)
	}
	if s.damage != nil {
		if err := m.rewrite(number, s); err != nil {
			return err
		}
	}
	err = m.replay(s.deltas)
	if m.exact && !s.complete {
		m.exact, m.lostFrom = false, m.clock
	}
	return err
}

func (m *mending) replay(lines []byte) error {
	return segment.ReplayText(lines, func(e *stream.Event) {
		m.state.Replay(e)
		m.clock = e.Time
	})
}

// resume carries on from a good checkpoint, and writes the deltas that lead to it.
func (m *mending) resume(checkpoint []byte) (err error) {
	before, lost := m.state, !m.exact && m.unfinished != nil
	if m.state, err = ledger.NewClass(before.Name, before.Meta, nil); err != nil {
		return err
	}
	m.exact = true
	if err := m.replay(checkpoint); err != nil || !lost {
		return err
	}
	m.lose(m.clock)
	out := stream.NewWriter(m.unfinished)
	mirror := record.NewMirror(out)
	for _, key := range before.Keys() {
		mirror.Live.Apply(&stream.Event{Op: stream.State, Key: key, Set: before.Record(key).Attrs()})
		if !m.state.Has(key) {
			err = errors.Join(err, mirror.Delete(m.clock, key))
		}
	}
	for _, key := range m.state.Keys() {
		err = errors.Join(err, mirror.Put(m.clock, key, m.state.Record(key).Attrs()))
	}
	return errors.Join(err, out.Write(&stream.Event{Time: m.clock, Op: stream.Tick}))
}

func (m *mending) lose(until stream.Time) {
	gap := manifest.Gap{From: m.lostFrom, To: until}
	if !slices.Contains(m.log.Gaps, gap) {
		m.log.Gaps = append(m.log.Gaps, gap)
	}
	m.report("class %s lost its changes from %v to %v", m.log.Name, gap.From, min(gap.To, m.log.Clock))
}

// rewrite starts the draft of a damaged segment.
func (m *mending) rewrite(number int, s salvage) error {
	log, old := m.log, m.log.SegmentFile(number)
	if err := m.setAside(s.damage, old); err != nil {
		return err
	}
	if err := m.dir.Mkdir(log.Dir); err != nil {
		return err
	}
	if number == log.Newest() && (!m.exact || !s.complete || s.checkpoint == nil && log.Revised.Versions > 0) {
		// No later checkpoint tells which versions the lost deltas had, or how far a revision had moved them.
		revised := max(0, log.Revised.Versions-m.state.HighestVersion())
		m.state.SkipVersions(revised + manifest.LostVersions*(m.manifest.Repairs+m.manifest.Revisions+1))
	}
	info := segment.Info{Number: number, Begin: m.clock, Revision: log.Revised.Segments[number]}
	name := log.File(info.Name(segment.Columns))
	m.replacements = append(m.replacements, replacement{log.Class, number, name, old, manifest.List(segment.Columns, 0, m.clock, m.clock)})
	m.unfinished = segment.NewSealer(m.dir, name+segment.DraftSuffix, log.Name, info)
	out := stream.NewWriter(m.unfinished)
	if err := errors.Join(m.state.Checkpoint(m.clock, out), out.Flush()); err != nil {
		return err
	}
	m.unfinished.EndCheckpoint()
	_, err := m.unfinished.Write(s.deltas)
	return err
}

func (m *mending) finishSegment(last stream.Time) error {
	if m.unfinished == nil {
		return nil
	}
	size, err := m.unfinished.Finish(last)
	p := &m.replacements[len(m.replacements)-1]
	p.listed, m.unfinished = manifest.List(segment.Columns, size, p.listed.Begin(), last), nil
	return err
}
