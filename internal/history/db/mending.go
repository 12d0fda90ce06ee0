package db

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/stream"
)

// lostVersions is more than the deltas that one repair can lose.
const lostVersions = 1_000_000_000

// A mending is the walk through one class.
type mending struct {
	*repair
	info  *ClassInfo
	state *ledger.Class
	clock stream.Time // how far state has come
	exact bool        // no delta before clock is lost
	// unfinished is the last rewritten segment, while it waits for the next checkpoint.
	unfinished *sealer
	lostFrom   stream.Time
}

func (r *repair) class(name string) error {
	view := r.view()
	info := view.Class(name)
	m := &mending{repair: r, info: info, clock: info.First, lostFrom: info.First, exact: info.Pruned == nil}
	if info.Pruned != nil {
		m.clock, m.lostFrom = info.Pruned.Through, info.Pruned.Through
	}
	var err error
	if m.state, err = ledger.NewClass(name, &info.Meta, nil); err != nil {
		return err
	}
	for number := info.Oldest; number <= info.newest(); number++ {
		s, err := view.salvage(name, number)
		if err != nil {
			return err
		}
		if err := m.segment(number, s); err != nil {
			return err
		}
	}
	if !m.exact {
		m.lose(stream.MaxTime)
	}
	if err := m.finishSegment(max(m.clock, info.Clock)); err != nil {
		return err
	}
	if _, err := view.readNotes(info); err != nil {
		damage, ok := errors.AsType[*Damage](err)
		if info.Notes = nil; !ok {
			return err
		}
		return r.setAside(damage, damage.File)
	}
	return nil
}

func (m *mending) segment(number int, s salvage) error {
	if s.checkpoint != nil {
		if err := m.resume(s.checkpoint); err != nil {
			return err
		}
	}
	if err := m.finishSegment(m.clock); err != nil {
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
	err := m.replay(m.state, s.deltas)
	if m.exact && !s.complete {
		m.exact, m.lostFrom = false, m.clock
	}
	return err
}

func (m *mending) replay(state *ledger.Class, lines []byte) error {
	decoder := decoders.Get().(*stream.Decoder)
	defer decoders.Put(decoder)
	for len(lines) > 0 {
		e, rest, err := decoder.DecodeFirst(lines)
		if err != nil {
			return fmt.Errorf("class %s holds a bad line: %w", state.Name, err)
		}
		state.Replay(e)
		lines, m.clock = rest, e.Time
	}
	return nil
}

// resume carries on from a good checkpoint, and writes the deltas that lead to it.
func (m *mending) resume(checkpoint []byte) error {
	next, err := ledger.NewClass(m.state.Name, m.state.Meta, nil)
	if err != nil {
		return err
	}
	if err := m.replay(next, checkpoint); err != nil {
		return err
	}
	before := m.state
	lost := !m.exact && m.unfinished != nil
	if m.state, m.exact = next, true; !lost {
		return nil
	}
	m.lose(m.clock)
	out := stream.NewWriter(m.unfinished)
	mirror := record.NewMirror(out)
	for _, key := range before.Keys() {
		mirror.Live.Apply(&stream.Event{Op: stream.State, Key: key, Set: before.Record(key).Attrs()})
		if !next.Has(key) {
			err = errors.Join(err, mirror.Delete(m.clock, key))
		}
	}
	for _, key := range next.Keys() {
		err = errors.Join(err, mirror.Put(m.clock, key, next.Record(key).Attrs()))
	}
	return errors.Join(err, out.Write(&stream.Event{Time: m.clock, Op: stream.Tick}))
}

func (m *mending) lose(until stream.Time) {
	gap := Gap{m.lostFrom, until}
	if !slices.Contains(m.info.Gaps, gap) {
		m.info.Gaps = append(m.info.Gaps, gap)
	}
	m.report("class %s lost its changes from %v to %v", m.state.Name, gap.From, min(gap.To, m.info.Clock))
}

func (m *mending) rewrite(number int, s salvage) error {
	if err := m.setAside(s.damage, s.path); err != nil {
		return err
	}
	dir := filepath.Join(m.dir, m.info.Dir)
	if err := m.disk.Mkdir(dir); err != nil {
		return err
	}
	path := filepath.Join(dir, (&segment{Number: number, Begin: m.clock}).name(m.manifest.Format.suffix()))
	if m.replacements[path] = s.path; number == m.info.Next {
		m.reopened = append(m.reopened, m.info)
	} else if i := number - m.info.Oldest; i < len(m.info.Sealed) {
		m.resized = append(m.resized, &m.info.Sealed[i])
	}
	if number == m.info.newest() && (!m.exact || !s.complete || s.checkpoint == nil && m.info.Revised.Versions > 0) {
		// No later checkpoint tells which versions the lost deltas had, or how far a revision had moved them.
		revised := max(0, m.info.Revised.Versions-m.state.HighestVersion())
		m.state.SkipVersions(revised + lostVersions*(m.manifest.Repairs+1))
	}
	m.unfinished = newSealer(m.disk, m.manifest.Format, path+tempSuffix, m.state.Name, number, m.clock)
	m.unfinished.index.Revision = m.info.Revised.Segments[number]
	out := stream.NewWriter(m.unfinished)
	err := errors.Join(m.state.Checkpoint(m.clock, out), out.Flush())
	m.unfinished.endCheckpoint()
	for line := range bytes.Lines(s.deltas) {
		if err == nil {
			err = out.WriteLines(line)
		}
	}
	return errors.Join(err, out.Flush())
}

func (m *mending) finishSegment(last stream.Time) error {
	if m.unfinished == nil {
		return nil
	}
	defer func() { m.unfinished = nil }()
	return m.unfinished.finish(last)
}
