package db

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/stream"
)

// A repair rewrites damaged segments so that each log is continuous again. The
// good deltas before the damage stay, and new ones lead from there to the next
// checkpoint. The time between goes on record as a gap.
type repair struct {
	*Writer
	name   string // of its directory of damaged files
	report func(format string, args ...any)
	// replacements maps each new segment, written under a temporary name, to the file that it replaces.
	replacements map[string]string
	reopened     []*ClassInfo // the classes whose open segment is replaced by a sealed one
	changed      bool
}

// Repair mends all damage, in a transaction of its own. It deletes no damaged
// file without keeping a copy, and reports each thing that it does.
func (w *Writer) Repair(report func(format string, args ...any)) error {
	if err := w.acquire(); err != nil {
		return err
	}
	defer w.release()
	clear(w.logs)
	r := &repair{Writer: w, name: time.Now().UTC().Format("20060102T150405.000000Z"), report: report, replacements: map[string]string{}}
	if err := r.loadManifest(); err != nil {
		return err
	}
	for _, class := range w.view().Classes() {
		if err := r.class(class); err != nil {
			return explain(err)
		}
	}
	if !r.changed {
		return nil
	}
	return explain(r.finish())
}

func (r *repair) loadManifest() (err error) {
	r.manifest, err = readManifest(r.dir)
	path := filepath.Join(r.dir, manifestFile)
	if damage, ok := errors.AsType[*Damage](err); ok {
		if err := r.setAside(damage, path); err != nil {
			return err
		}
		return r.rebuildManifest()
	} else if err == nil && r.manifest.oneCopyDamaged {
		return r.setAside(&Damage{File: path, Reason: "fails its checksum in one of its two copies"}, path)
	}
	return err
}

func (r *repair) setAside(damage *Damage, path string) error {
	r.changed = true
	if _, err := os.Stat(path); errors.Is(err, os.ErrNotExist) {
		r.report("%s %s", damage.File, damage.Reason)
		return nil
	}
	aside, err := r.moveAside(path, r.name)
	if err == nil {
		r.report("%s %s; it is kept as %s", damage.File, damage.Reason, aside)
	}
	return err
}

// finish records the gaps before it hides the damage, so that a crash between leaves no silent hole.
func (r *repair) finish() error {
	r.manifest.Repairs++
	if err := r.commit(); err != nil {
		return err
	}
	for path, old := range r.replacements {
		if strings.HasSuffix(old, sealedSuffix) && old != path {
			if err := r.disk.Remove(old); err != nil {
				return err
			}
		}
		if err := errors.Join(r.disk.Rename(path+tempSuffix, path), r.disk.Sync(filepath.Dir(path))); err != nil {
			return err
		}
	}
	for _, info := range r.reopened {
		info.Open, info.Next = nil, info.Next+1
	}
	r.manifest.Repairs++
	err := r.commit()
	for _, info := range r.manifest.Classes {
		if err == nil {
			err = r.sweep(info)
		}
	}
	return err
}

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
	if _, err := readNotes(r.dir, info); err != nil {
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
		if mirror.Live[key] = &before.Live[key].Record; next.Live[key] == nil {
			err = errors.Join(err, mirror.Delete(m.clock, key))
		}
	}
	for _, key := range next.Keys() {
		err = errors.Join(err, mirror.Put(m.clock, key, next.Live[key].Attrs()))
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
	path := filepath.Join(dir, (&segment{Number: number, Begin: m.clock}).name(sealedSuffix))
	if m.replacements[path] = s.path; number == m.info.Next {
		m.reopened = append(m.reopened, m.info)
	}
	m.unfinished = newSealer(m.disk, path+tempSuffix, m.state.Name, number, m.clock)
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
