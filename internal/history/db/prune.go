package db

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/stream"
)

// A Pruning asks for the history before a time to go. The records as they were at that time stay.
type Pruning struct {
	Before stream.Time
	// Classes are those to prune; none means all.
	Classes []string
	// Now is set if Before was given as an age, which then is how much the pruning keeps.
	Now *stream.Time
}

// A Removal is the history that one class loses to a Pruning.
type Removal struct {
	Class         string
	From, Through stream.Time
}

func (p Pruning) classes(v *View) ([]string, error) {
	if len(p.Classes) == 0 {
		return v.Classes(), nil
	}
	for _, class := range p.Classes {
		if v.Class(class) == nil {
			return nil, errors.New("there is no class " + class + fault.Suggest(class, v.Classes()))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(p.Classes))), nil
}

// keeps returns the length of the history that is left of some classes.
func (p Pruning) keeps(v *View, classes []string) (length stream.Time) {
	if p.Now != nil {
		return *p.Now - p.Before
	}
	for _, class := range classes {
		length = max(length, v.Class(class).Clock-p.Before)
	}
	return length
}

// Plan returns what the pruning would remove. That is drastic if it is over half of the period that
// the classes cover. A class of which an earlier pruning kept about as little does not count.
func (p Pruning) Plan(v *View) (removals []Removal, drastic bool, err error) {
	classes, err := p.classes(v)
	if err != nil {
		return nil, false, err
	}
	keeps := p.keeps(v, classes)
	isUsual := func(scope string) bool {
		kept, ok := v.manifest.Kept[scope]
		return ok && 2*keeps >= kept
	}
	first, last := stream.MaxTime, stream.MinTime
	for _, class := range classes {
		info := v.Class(class)
		at, err := v.cutBefore(class, p.Before)
		if err != nil {
			return nil, false, err
		}
		from := info.First
		if info.Pruned != nil {
			from = max(info.Pruned.Through, info.Pruned.Before)
		}
		if at.number > info.Oldest || at.offset > 0 {
			removals = append(removals, Removal{class, min(from, at.time), at.time})
		}
		if !isUsual("") && !isUsual(class) {
			first, last = min(first, from), max(last, info.Clock)
		}
	}
	return removals, len(removals) > 0 && first < last && p.Before-first > last-p.Before, nil
}

// A cut is the place in a log where the history from some time on starts.
type cut struct {
	number int
	offset int64       // 0 if all of that segment stays
	time   stream.Time // of the last line before it
}

// cutBefore verifies the segment that it returns, whose checkpoint is about to be the only copy of that state.
func (v *View) cutBefore(class string, t stream.Time) (at cut, err error) {
	if at.number, err = v.segmentBefore(class, t); err != nil {
		return at, err
	}
	opened, err := v.open(class, at.number)
	for err == nil && opened.Last < t && at.number < v.Class(class).newest() {
		opened.close()
		at.number++
		opened, err = v.open(class, at.number)
	}
	if err != nil {
		return at, err
	}
	defer opened.close()
	at.time = opened.Begin
	err = opened.eachText(0, opened.Length, func(offset int64, text []byte) error {
		for line := range bytes.Lines(text) {
			offset += int64(len(line))
			when, _, _ := stream.Peek(line)
			if when >= t {
				break
			}
			at.time = when
			// The last tick stays, since a segment without one looks like a torn commit.
			if opened.Checkpoint < offset && offset < opened.Length {
				at.offset = offset
			}
		}
		return nil
	})
	return at, err
}

// Prune takes two transactions. The first drops whole segments, which works on a full disk.
// The second cuts the start off the oldest ones that are left.
func (w *Writer) Prune(p Pruning) error {
	if err := w.Retry(func() error { return w.dropSegments(p) }); err != nil {
		return unfinished(err)
	}
	return w.Retry(func() error { return w.trimSegments(p) })
}

func (w *Writer) dropSegments(p Pruning) (err error) {
	if w.Races() {
		return w.dropInBucket(p)
	}
	if err := w.acquire(); err != nil {
		return err
	}
	defer w.release()
	clear(w.logs)
	w.tidied = false
	// With no room to set leftovers aside, they stay where they are.
	if err = w.catchUp(); isFull(err) && w.manifest != nil {
		err = w.unmark() // with this commit's receipt, a marker would condemn them as torn
	}
	if err != nil {
		return err
	}
	pruned, err := w.unlistBefore(p)
	if len(pruned) == 0 {
		return err
	}
	w.manifest.Commits++
	if err := w.publishPruned(pruned); err != nil {
		return w.explain(err)
	}
	for _, name := range pruned {
		err = errors.Join(err, w.sweep(name))
	}
	return err
}

// dropInBucket commits even if it drops nothing, since that deletes what an earlier prune retired.
func (w *Writer) dropInBucket(p Pruning) error {
	if err := w.Begin(); err != nil {
		return err
	}
	defer w.Abort()
	w.upkeep = thorough
	if _, err := w.unlistBefore(p); err != nil {
		return err
	}
	return w.commit()
}

// unlistBefore takes whole segments off the manifest, and returns their classes.
func (w *Writer) unlistBefore(p Pruning) (pruned []string, err error) {
	view := w.view()
	classes, err := p.classes(view)
	if err != nil {
		return nil, err
	}
	for _, name := range classes {
		info := view.Class(name)
		at, err := view.cutBefore(name, p.Before)
		if err != nil {
			return nil, err
		}
		if at.number == info.Oldest {
			continue
		}
		kept, err := view.verify(name, at.number)
		if err != nil {
			return nil, err
		}
		// Pruning is a cure for damage, and the counter can make do with what remains. A failed request may pass.
		if err := w.LearnDeletedIDs(name); err != nil && w.Races() && !isDamage(err) {
			return nil, err
		}
		pruned = append(pruned, name)
		info.Sealed = info.Sealed[min(at.number-info.Oldest, len(info.Sealed)):]
		info.Oldest, info.Changed = at.number, w.manifest.Commits+1
		info.Pruned = &Pruned{Through: kept.Begin, Before: min(p.Before, info.Clock)}
		w.noteKept(p, classes)
	}
	return pruned, nil
}

func (w *Writer) noteKept(p Pruning, classes []string) {
	if w.manifest.Kept == nil {
		w.manifest.Kept = map[string]stream.Time{}
	}
	scopes := p.Classes
	if len(scopes) == 0 {
		scopes = []string{""}
	}
	for _, scope := range scopes {
		w.manifest.Kept[scope] = p.keeps(w.view(), classes)
	}
}

// publishPruned makes room for the manifest if the disk is full. The receipt's
// content goes first, since it is about as large. If that is not enough, the pruned
// segments go before the commit; a crash then leaves them missing until the next prune.
func (w *Writer) publishPruned(classes []string) error {
	err := w.publish(draftFile)
	if isFull(err) && len(w.receipts) > 0 {
		_ = w.disk.WriteAt(receiptPath(w.dir, w.receipts.last()), 0, nil) // the next attempt tells whether it helped
		err = w.publish(draftFile)
	}
	for _, class := range classes {
		info := w.manifest.Classes[class]
		files, _ := listSegments(filepath.Join(w.dir, info.Dir))
		for _, file := range files {
			if !isFull(err) || file.number >= info.Oldest {
				break
			}
			if err = w.disk.Remove(filepath.Join(w.dir, info.Dir, file.name)); err == nil {
				err = w.publish(draftFile)
			}
		}
	}
	return err
}

func (w *Writer) trimSegments(p Pruning) error {
	view, err := Read(w.dir)
	if err != nil {
		return err
	}
	if removals, _, err := p.Plan(view); len(removals) == 0 {
		return err
	}
	if err := w.Begin(); err != nil {
		return err
	}
	defer w.Abort() // which removes the former directories
	classes, err := p.classes(w.view())
	if err != nil {
		return err
	}
	for _, class := range classes {
		at, err := w.view().cutBefore(class, p.Before)
		if err == nil && at.offset > 0 {
			err = w.trim(class, at, p.Before)
		}
		if err != nil {
			return w.explain(err)
		}
	}
	w.noteKept(p, classes)
	return w.explain(w.commit())
}

// trim puts a checkpoint in the place of a log's start. Every line after it stays as it is, and so does every version.
func (w *Writer) trim(class string, at cut, before stream.Time) error {
	if err := w.LearnDeletedIDs(class); err != nil {
		return err
	}
	r, err := w.revise(class)
	if err != nil {
		return err
	}
	old, built := r.before.Class(class), r.log.info
	built.Revised.Versions, built.Revised.Continues = old.Revised.Versions, old.past()
	r.next, built.Oldest, built.Next = at.number+1, at.number, at.number
	source, err := r.before.open(class, at.number)
	if err != nil {
		return err
	}
	defer source.close()
	var decoder stream.Decoder
	err = source.eachText(0, at.offset, func(_ int64, text []byte) error {
		for len(text) > 0 {
			e, rest, err := decoder.DecodeFirst(text)
			if err != nil {
				return fmt.Errorf("class %s holds a bad line: %w", class, err)
			}
			r.log.class.Replay(e)
			text = rest
		}
		return nil
	})
	if err != nil {
		return err
	}
	if err := r.checkpoint(at.time); err != nil {
		return err
	}
	shift := old.shift(at.number) + at.offset - built.Open.Checkpoint
	if err := source.eachText(at.offset, source.Length, func(_ int64, text []byte) error { return r.log.appendLines(text) }); err != nil {
		return err
	}
	built.Open.Last = source.Last
	if at.number < old.Next {
		if err := r.log.seal(); err != nil {
			return err
		}
	}
	if err := r.finish(); err != nil {
		return err
	}
	built.Pruned = &Pruned{Through: at.time, Before: min(before, old.Clock), Shift: shift}
	return nil
}
