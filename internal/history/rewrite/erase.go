package rewrite

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/history/local"
	"github.com/deltapipe/deltapipe/internal/history/manifest"
	"github.com/deltapipe/deltapipe/internal/history/segment"
	"github.com/deltapipe/deltapipe/internal/history/txn"
	"github.com/deltapipe/deltapipe/internal/history/vfs"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/stream"
)

// A Target is what to erase: a class if Key is empty, a record, or one Path of it.
type Target struct {
	Class, Key string
	Path       *record.Selector
}

// Record returns the Target for a record, or for one path of it unless that is nil.
func Record(key string, path *record.Selector) Target {
	class, _ := stream.SplitKey(key)
	return Target{class, key, path}
}

func (t Target) String() string {
	switch {
	case t.Key == "":
		return "class " + t.Class
	case t.Path == nil:
		return t.Key
	}
	return t.Path.Text + " of " + t.Key
}

// An Erasure tells where a database holds a Target.
type Erasure struct {
	// Segments are the numbers of those that hold it, from one time to another.
	Segments []int
	From, To stream.Time
	// Notes are the class's without it, if they hold it.
	Notes *ledger.Notes
	// Aside are the set-aside files that hold it, or are too damaged to tell. They go whole.
	Aside []string
	// Failures tells that the target is a class with notes of failed polls.
	Failures bool
}

// IsEmpty reports whether there is nothing to erase.
func (e *Erasure) IsEmpty() bool {
	return len(e.Segments)+len(e.Aside) == 0 && e.Notes == nil && !e.Failures
}

// Describe lists the places in a database, each on a new line.
func (e *Erasure) Describe(place string, zone *time.Location) (text string) {
	if n := len(e.Segments); n > 0 {
		text += fmt.Sprintf("\n  %s, in lines from %s to %s", fault.Count(n, "segment"), clock.Format(e.From, zone), clock.Format(e.To, zone))
	}
	if e.Notes != nil {
		text += "\n  the class's notes"
	}
	if e.Failures {
		text += "\n  the notes of failed polls"
	}
	for _, name := range e.Aside {
		text += fmt.Sprintf("\n  %s, a set-aside file that may hold it, and goes whole", vfs.Join(place, name))
	}
	return text
}

// Find returns what Erase would remove.
func (t Target) Find(v *db.View) (found *Erasure, err error) {
	found = &Erasure{From: stream.MaxTime, To: stream.MinTime}
	info := v.Class(t.Class)
	if found.Aside, err = t.findAside(v); err != nil {
		return nil, err
	}
	for name, feed := range v.Feeds() {
		found.Failures = found.Failures || t.Key == "" && ledger.FeedLabel(name) == t.Class && len(feed.Failures) > 0
	}
	switch {
	case info == nil && t.Key == "" && found.IsEmpty():
		return nil, noClass(v, t.Class)
	case info == nil:
		return found, nil
	case t.Key != "":
		return found, t.findRecord(v, found)
	}
	found.From, found.To = info.First, info.Clock
	if info.Pruned != nil {
		found.From = info.Pruned.Through
	}
	for number := info.Oldest; number <= info.Newest(); number++ {
		found.Segments = append(found.Segments, number)
	}
	return found, nil
}

// Erase removes the target from every file. It commits even if it finds nothing, since a bucket's retired objects may hold it.
func (t Target) Erase(w *db.Writer) (found *Erasure, err error) {
	err = w.UpdateFor(txn.Erase, func(tx *db.Tx) (err error) {
		if found, err = t.Find(tx.View); err != nil {
			return err
		}
		for name, feed := range tx.View.Feeds() {
			if ledger.FeedLabel(name) == t.Class || slices.Contains(feed.Classes, t.Class) {
				feed.Failures = nil // a reason may quote a record
			}
		}
		if err := local.EraseAside(tx.Files, found.Aside); err != nil || len(found.Segments) == 0 && found.Notes == nil {
			return err
		}
		if t.Key == "" {
			dropClass(tx, t.Class)
			return nil
		}
		return t.rewriteWithout(tx, found)
	})
	return found, err
}

func dropClass(tx *db.Tx, class string) {
	m := tx.View.Manifest
	m.Erased[manifest.Origin(m.Classes[class].Dir)] = tx.Number()
	m.Revisions++
	delete(m.Classes, class)
	delete(m.Kept, class)
	maps.DeleteFunc(m.Feeds, func(name string, feed *ledger.Feed) bool {
		return name == class || slices.Equal(feed.Classes, []string{class})
	})
	for _, feed := range m.Feeds {
		feed.Classes = slices.DeleteFunc(feed.Classes, func(other string) bool { return other == class })
	}
}

// findAside can show only of a whole sealed file that it lacks a record of its class.
func (t Target) findAside(v *db.View) (found []string, err error) {
	origin := manifest.Origin(cmp.Or(v.Class(t.Class), manifest.New().NewClass(t.Class)).Dir)
	names, err := local.AsideFiles(v.Files)
	for _, name := range names {
		holds := manifest.Origin(path.Base(path.Dir(name))) == origin
		if t.Key != "" && path.Base(name) != vfs.ManifestFile {
			text, whole, err := segment.Salvage(v.Files, name)
			if err != nil {
				return nil, err
			}
			holds = holds && !whole || bytes.Contains(text, jsontext.Quote(t.Key))
		}
		if holds {
			found = append(found, name)
		}
	}
	return found, err
}

func (t Target) findRecord(v *db.View, found *Erasure) error {
	log, x := v.Log(t.Class), &eraser{key: t.Key, path: t.Path}
	for number := log.Oldest; number <= log.Newest(); number++ {
		x.changed = x.isAstray()
		err := eachLineOf(v, t.Key, number, func(e *stream.Event) error {
			kept, err := x.filter(e)
			if kept != e {
				found.From, found.To = min(found.From, e.Time), e.Time
			}
			return err
		})
		if err != nil {
			return err
		} else if x.changed {
			found.Segments = append(found.Segments, number)
		}
	}
	data, newer, err := v.Notes(t.Class)
	for newer != nil && newer.Class(t.Class) != nil {
		data, newer, err = newer.Notes(t.Class)
	}
	if data == nil {
		return err
	}
	notes := &ledger.Notes{}
	err = json.Unmarshal(data, notes)
	if t.eraseNotes(notes) {
		found.Notes = notes
	}
	if notes.Logs != nil && len(found.Segments) > 0 { // or an old log would bring the record back
		notes.Logs.Unknown, found.Notes = log.Clock, notes
	}
	return err
}

// eachLineOf gives the lines about one record in a segment. It verifies all of the segment.
func eachLineOf(v *db.View, key string, number int, take func(*stream.Event) error) error {
	class, _ := stream.SplitKey(key)
	r, err := v.Segment(class, number)
	if err != nil {
		return err
	}
	defer r.Close()
	decoder := segment.Decoders.Get().(*stream.Decoder)
	defer segment.Decoders.Put(decoder)
	quoted := jsontext.Quote(key)
	return r.EachText(0, r.Length, func(_ int64, text []byte) error {
		for at := bytes.Index(text, quoted); at >= 0; at = bytes.Index(text, quoted) {
			e, rest, err := decoder.DecodeFirst(text[bytes.LastIndexByte(text[:at], '\n')+1:])
			if err == nil && e.Key == key {
				err = take(e)
			}
			if err != nil {
				return err
			}
			text = rest
		}
		return nil
	})
}

// eraseNotes reports whether they held anything to erase.
func (t Target) eraseNotes(notes *ledger.Notes) bool {
	totals := notes.Totals[t.Key]
	if t.Path == nil {
		_, seen := notes.Seen[t.Key]
		delete(notes.Seen, t.Key)
		delete(notes.Totals, t.Key)
		return notes.Logs.Forget(t.Key) || seen || totals != nil
	}
	before := len(totals)
	maps.DeleteFunc(totals, func(name, _ string) bool {
		total, err := record.ParseSelector(name)
		return err == nil && slices.ContainsFunc(total.Paths(), func(place stream.Path) bool {
			return slices.ContainsFunc(t.Path.Paths(), func(pattern stream.Path) bool { return leadsTo(pattern, place) })
		})
	})
	return len(totals) < before
}

func (t Target) rewriteWithout(tx *db.Tx, found *Erasure) error {
	r, err := newRewriter(tx, t.Class)
	if err != nil {
		return err
	}
	x := &eraser{key: t.Key, path: t.Path}
	for _, number := range found.Segments {
		if err := r.filterSegment(number, x.filter); err != nil {
			return err
		}
	}
	if found.Notes != nil {
		notes, err := json.Marshal(found.Notes)
		if err = cmp.Or(err, r.SaveNotes(notes, tx.Number())); err != nil {
			return err
		}
	}
	if t.Path == nil {
		retireID(r.present, t.Key)
	}
	r.present.ForgetNames() // a field's name can be the secret
	return r.finish()
}

// filterSegment rewrites a segment with what filter returns for each line, if anything.
func (r *rewriter) filterSegment(number int, filter func(*stream.Event) (*stream.Event, error)) error {
	source, err := linesOf(r.Old, number)
	if err != nil {
		return err
	}
	if err := r.enter(source, source.Begin, filter); err != nil {
		return err
	}
	err = source.each(db.NoMore, func(e *stream.Event) (err error) {
		if e, err = filter(e); e == nil || err != nil {
			return err
		}
		return r.copyLine(e)
	})
	if err != nil {
		return err
	}
	return r.leave(source)
}

// retireID keeps the counter from giving out an erased id. In a copy made by append, the counter lags
// behind the live ids. It is not moved to any other id, which would then stay in the manifest.
func retireID(class *ledger.Class, key string) {
	n := class.Meta.Counter + 1
	for ledger.CountedKey(class.Name, n) != key && class.Has(ledger.CountedKey(class.Name, n)) {
		n++
	}
	if ledger.CountedKey(class.Name, n) == key {
		class.Meta.Counter = n
	}
	class.Meta.RetireRoughly(key)
}
