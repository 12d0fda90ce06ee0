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

// A classRepair is the walk through one class.
type classRepair struct {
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
	c := &classRepair{repair: r, log: log, clock: log.First, lostFrom: log.First, exact: log.Pruned == nil}
	if log.Pruned != nil {
		c.clock, c.lostFrom = log.Pruned.Through, log.Pruned.Through
	}
	if c.state, err = ledger.NewClass(log.Name, &log.Meta, nil); err != nil {
		return err
	}
	for number := log.Oldest; number <= log.Newest(); number++ {
		if err := c.mendSegment(number); err != nil {
			return err
		}
	}
	if !c.exact {
		c.lose(stream.MaxTime)
	}
	if err := c.finishSegment(max(c.clock, log.Clock)); err != nil {
		return err
	}
	_, err = log.ReadNotes()
	if damage, ok := errors.AsType[*segment.Damage](err); ok {
		err = r.setAside(damage, log.File(log.Notes.File))
		log.Notes = nil
	}
	return err
}

func (c *classRepair) mendSegment(number int) error {
	s, err := salvageSegment(c.log, number)
	if err == nil && s.checkpoint != nil {
		err = c.resume(s.checkpoint)
	}
	if err == nil {
		err = c.finishSegment(c.clock)
	}
	if err != nil {
		return err
	}
	if !c.exact {
		s.deltas = nil // there is no state to apply them to
	} else if !s.complete {
		s.deltas = wholeInstants(s.deltas)
	}
	if s.damage != nil {
		if err := c.rewrite(number, s); err != nil {
			return err
		}
	}
	err = c.replay(s.deltas)
	if c.exact && !s.complete {
		c.exact, c.lostFrom = false, c.clock
	}
	return err
}

func (c *classRepair) replay(lines []byte) error {
	return segment.ReplayText(lines, func(e *stream.Event) {
		c.state.Replay(e)
		c.clock = e.Time
	})
}

// resume carries on from a good checkpoint, and writes the deltas that lead to it.
func (c *classRepair) resume(checkpoint []byte) (err error) {
	before, lost := c.state, !c.exact && c.unfinished != nil
	if c.state, err = ledger.NewClass(before.Name, before.Meta, nil); err != nil {
		return err
	}
	c.exact = true
	if err := c.replay(checkpoint); err != nil || !lost {
		return err
	}
	c.lose(c.clock)
	out := stream.NewWriter(c.unfinished)
	mirror := record.NewMirror(out)
	for _, key := range before.Keys() {
		mirror.Live.Apply(&stream.Event{Op: stream.State, Key: key, Set: before.Record(key).Attrs()})
		if !c.state.Has(key) {
			err = errors.Join(err, mirror.Delete(c.clock, key))
		}
	}
	for _, key := range c.state.Keys() {
		err = errors.Join(err, mirror.Put(c.clock, key, c.state.Record(key).Attrs()))
	}
	return errors.Join(err, out.Write(&stream.Event{Time: c.clock, Op: stream.Tick}))
}

func (c *classRepair) lose(until stream.Time) {
	gap := manifest.Gap{From: c.lostFrom, To: until}
	if !slices.Contains(c.log.Gaps, gap) {
		c.log.Gaps = append(c.log.Gaps, gap)
	}
	c.report("class %s lost its changes from %v to %v", c.log.Name, gap.From, min(gap.To, c.log.Clock))
}

// rewrite starts the draft of a damaged segment.
func (c *classRepair) rewrite(number int, s salvage) error {
	log, old := c.log, c.log.SegmentFile(number)
	if err := c.setAside(s.damage, old); err != nil {
		return err
	}
	if err := c.dir.Mkdir(log.Dir); err != nil {
		return err
	}
	if number == log.Newest() && (!c.exact || !s.complete || s.checkpoint == nil && log.Revised.Versions > 0) {
		// No later checkpoint tells which versions the lost deltas had, or how far a revision had moved them.
		revised := max(0, log.Revised.Versions-c.state.HighestVersion())
		c.state.SkipVersions(revised + manifest.LostVersions*(c.manifest.Repairs+c.manifest.Revisions+1))
	}
	info := segment.Info{Number: number, Begin: c.clock, Revision: log.Revised.Segments[number]}
	name := log.File(info.Name(segment.Columns))
	c.replacements = append(c.replacements, replacement{log.Class, number, name, old, manifest.List(segment.Columns, 0, c.clock, c.clock)})
	c.unfinished = segment.NewSealer(c.dir, name+segment.DraftSuffix, log.Name, info)
	out := stream.NewWriter(c.unfinished)
	if err := errors.Join(c.state.Checkpoint(c.clock, out), out.Flush()); err != nil {
		return err
	}
	c.unfinished.EndCheckpoint()
	_, err := c.unfinished.Write(s.deltas)
	return err
}

func (c *classRepair) finishSegment(last stream.Time) error {
	if c.unfinished == nil {
		return nil
	}
	size, err := c.unfinished.Finish(last)
	p := &c.replacements[len(c.replacements)-1]
	p.listed, c.unfinished = manifest.List(segment.Columns, size, p.listed.Begin(), last), nil
	return err
}
