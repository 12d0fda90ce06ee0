package db

import (
	"github.com/deltapipe/deltapipe/internal/history/column"
	"github.com/deltapipe/deltapipe/internal/history/segment"
	"github.com/deltapipe/deltapipe/stream"
)

// A Gate is a condition on records. In a segment of columns, a cursor first reads only the
// condition's attributes, and then leaves out the updates of each record that fails throughout.
//
// If such a record may match in a later segment, the cursor gives a state line for it there,
// from that segment's checkpoint, so that the reader has the whole record again.
type Gate struct {
	// Reads reports whether an attribute can change the verdict. It may be called from any goroutine.
	Reads func(name string) bool
	// MayHold judges a state or create line that has at least those attributes. That may lie outside the scan's window.
	MayHold func(whole *stream.Event) bool
}

// A gateState is one cursor's use of a Gate.
type gateState struct {
	// passing has the keys that get their updates in this segment, and passed those of the one before. nil is all.
	passing, passed map[string]bool
	first           bool // this is the cursor's first seg, whose whole checkpoint is read
	useless         bool
	records         int // in the last checkpoint that was judged
	batch           column.Batch
	// outlined, if set, is the block in batch, which was read with all the attributes that the scan wants of whole records.
	outlined segment.Placed
}

// enter prepares for a segment, and reports whether some of its checkpoint must be restated.
func (g *gateState) enter(scan *Scan, seg *segment.Reader, first bool) (restates bool, err error) {
	g.passed, g.passing, g.first, g.outlined = g.passing, nil, first, segment.Placed{}
	if scan.Gate != nil && first {
		const manyKeys, fewLines = 1 << 12, 8
		lines, keys := sample(seg)
		g.useless = keys > manyKeys && lines < fewLines*keys // such records have too few updates to spare
	}
	if scan.Gate != nil && !g.useless && seg.HasColumns() {
		g.passing, err = g.mayMatch(scan, seg)
	}
	return g.admitsMore(), err
}

// admitsMore reports whether a record may get its updates again, after a segment without them.
func (g *gateState) admitsMore() bool {
	if g.passed == nil {
		return false
	}
	for key := range g.passing {
		if !g.passed[key] {
			return true
		}
	}
	return g.passing == nil
}

// mayMatch does not judge updates, which the reader is about to do anyway. It gives up on a
// class where few records are spared, since reading some attributes twice would then not pay.
func (g *gateState) mayMatch(scan *Scan, seg *segment.Reader) (map[string]bool, error) {
	passing, created := map[string]bool{}, 0
	// A checkpoint repeats the end of the segment before, so if nothing could match there, nothing matches in it.
	checkpointFails := g.passed != nil && len(g.passed) == 0
	if !checkpointFails {
		g.records = 0
	}
	selection := column.Selection{Key: scan.Key, Attr: scan.Gate.Reads, NarrowWholes: true, Unordered: true}
	if checkpointFails { // most likely nothing matches here either, and this reading can stand in for the cursor's
		selection.Attr, selection.NarrowWholes, selection.UpdateAttr = scan.Attr, scan.NarrowWholes, scan.Gate.Reads
	}
	for _, b := range seg.Placed() {
		if b.Offset >= seg.Length {
			break
		} else if checkpointFails && b.Offset+b.Text <= seg.Checkpoint {
			continue
		}
		selection.First = b.First
		if err := seg.Decode(b, selection, &g.batch); err != nil {
			return nil, err
		} else if checkpointFails {
			g.outlined = b
		}
		for !g.batch.Done() {
			e := g.batch.Next()
			switch e.Op {
			case stream.State:
				g.records++
			case stream.Create:
				created++
			}
			if e.Op == stream.Update || e.Op.IsWhole() && scan.Gate.MayHold(e) {
				passing[e.Key] = true
			}
		}
	}
	if g.useless = len(passing) > (g.records+created)*3/4; g.useless {
		return nil, nil
	}
	return passing, nil
}

// isIdle reports whether nothing can match in a block that is read to its end.
// Then nothing comes of its lines' order or times. Only the reader's warnings need them at all.
func (g *gateState) isIdle(b segment.Placed, to *stream.Time) bool {
	return g.passing != nil && len(g.passing) == 0 && (to == nil || b.Last < *to)
}

// handOver saves decoding a block twice: if the gate's batch has all that the reader needs of it, the two swap batches.
func (g *gateState) handOver(b segment.Placed, to *stream.Time, batch *column.Batch) bool {
	if b != g.outlined || !g.isIdle(b, to) {
		return false
	}
	*batch, g.batch, g.outlined = g.batch, *batch, segment.Placed{}
	batch.Rewind()
	return true
}

// narrow returns the selection for one block of the segment.
func (g *gateState) narrow(s column.Selection, b segment.Placed, inCheckpoint bool) column.Selection {
	passing, passed, restating := g.passing, g.passed, inCheckpoint && !g.first
	if passing == nil && !restating {
		return s
	}
	s.Unordered = s.Unordered || g.isIdle(b, s.To)
	chosen := s
	s.Key = func(key []byte) column.Interest {
		passes := passing == nil || passing[string(key)]
		switch {
		case restating && (!passes || passed[string(key)]):
			return column.Nothing
		case passes:
			return chosen.InterestIn(key)
		}
		return min(chosen.InterestIn(key), column.Outline)
	}
	return s
}
