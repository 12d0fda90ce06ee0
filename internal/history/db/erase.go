package db

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/stream"
)

// An Erasure tells where a database holds a record, or one path of it.
type Erasure struct {
	// Segments are the numbers of those that hold it, from one time to another.
	Segments []int
	From, To stream.Time
	InNotes  bool
	// Aside are the set-aside files that hold the record, or are too damaged to tell. They go whole.
	Aside []string
}

// IsEmpty reports whether there is nothing to erase.
func (e *Erasure) IsEmpty() bool { return len(e.Segments)+len(e.Aside) == 0 && !e.InNotes }

// Erase removes a record from every file, or one path of it unless that is nil, in a
// transaction of its own. With rehearse it only finds out what it would remove.
func (w *Writer) Erase(key string, path *record.Selector, rehearse bool) (found *Erasure, err error) {
	err = w.Retry(func() (err error) {
		found, err = w.erase(key, path, rehearse)
		return err
	})
	return found, err
}

func (w *Writer) erase(key string, path *record.Selector, rehearse bool) (*Erasure, error) {
	if err := w.Begin(); err != nil {
		return nil, err
	}
	defer w.Abort()
	found, err := w.findErasure(key, path)
	if err != nil || rehearse {
		return found, err
	}
	if err := w.removeAside(found.Aside); err != nil {
		return nil, err
	}
	if len(found.Segments) > 0 || found.InNotes {
		if err := w.rewriteWithout(key, path, found.Segments); err != nil {
			return nil, w.explain(err)
		}
	} else if w.stage == nil {
		return found, w.removeFormer()
	}
	return found, w.commitErasure() // in a bucket that deletes the retired objects, which may hold it
}

// EraseClass removes a class with its history, and all that is remembered about it. With rehearse it only finds out what it would remove.
func (w *Writer) EraseClass(class string, rehearse bool) (found *Erasure, err error) {
	err = w.Retry(func() (err error) {
		found, err = w.eraseClass(class, rehearse)
		return err
	})
	return found, err
}

func (w *Writer) eraseClass(class string, rehearse bool) (*Erasure, error) {
	if err := w.Begin(); err != nil {
		return nil, err
	}
	defer w.Abort()
	m, info := w.manifest, w.manifest.Classes[class]
	if info == nil {
		return nil, errors.New("there is no class " + class + fault.Suggest(class, w.view().Classes()))
	}
	origin, _ := parseClassDir(info.Dir)
	found := &Erasure{From: info.First, To: info.Clock}
	if info.Pruned != nil {
		found.From = info.Pruned.Through
	}
	for number := info.Oldest; number <= info.newest(); number++ {
		found.Segments = append(found.Segments, number)
	}
	var err error
	found.Aside, err = w.asideFiles(func(path string) (bool, error) { return originOf(path) == origin, nil })
	if err != nil || rehearse {
		return found, err
	}
	if err := w.removeAside(found.Aside); err != nil {
		return nil, err
	}
	if m.Erased == nil {
		m.Erased = map[string]int64{}
	}
	m.Erased[origin] = m.Commits + 1
	m.Repairs++
	m.Revisions++
	delete(m.Classes, class)
	delete(m.Kept, class)
	delete(m.Feeds, class)
	delete(w.logs, class)
	for name, feed := range m.Feeds {
		if slices.Equal(feed.Classes, []string{class}) {
			delete(m.Feeds, name)
		}
		feed.Classes = slices.DeleteFunc(feed.Classes, func(other string) bool { return other == class })
	}
	return found, w.commitErasure()
}

// commitErasure also deletes every file that the commit replaces, so that not even a power cut brings one back.
func (w *Writer) commitErasure() error {
	w.upkeep = purge
	if err := w.commit(); err != nil || w.stage != nil {
		return w.explain(err)
	}
	if err := w.removeFormer(); err != nil {
		return &Committed{"files that hold what was erased stay until the next write deletes them", err}
	}
	return nil
}

func (w *Writer) removeAside(paths []string) error {
	if err := w.remove(paths); err != nil {
		return err
	}
	return w.syncRemovals(paths)
}

// syncRemovals makes it durable that some files are gone, and perhaps their directories.
func (w *Writer) syncRemovals(paths []string) (err error) {
	dirs := map[string]bool{}
	for _, path := range paths {
		dir := filepath.Dir(path)
		for isMissing(dir) {
			dir = filepath.Dir(dir)
		}
		dirs[dir] = true
	}
	for dir := range dirs {
		err = errors.Join(err, w.disk.Sync(dir))
	}
	return err
}

func (w *Writer) findErasure(key string, path *record.Selector) (found *Erasure, err error) {
	class, _ := stream.SplitKey(key)
	found = &Erasure{From: stream.MaxTime, To: stream.MinTime}
	if found.Aside, err = w.asideWith(key); err != nil || w.manifest.Classes[class] == nil {
		return found, err
	}
	view, info, x := w.view(), w.manifest.Classes[class], &eraser{key: key, path: path}
	for number := info.Oldest; number <= info.newest(); number++ {
		x.changed = x.isAstray()
		err := view.eachLineOf(key, number, func(e *stream.Event) error {
			kept, err := x.filter(e)
			if kept != e {
				found.From, found.To = min(found.From, e.Time), e.Time
			}
			return err
		})
		if err != nil {
			return nil, err
		} else if x.changed {
			found.Segments = append(found.Segments, number)
		}
	}
	present, err := w.Class(class)
	if err != nil {
		return nil, err
	}
	found.InNotes = eraseNotes(&present.Notes, key, path) // only a commit keeps that
	return found, nil
}

// eachLineOf gives the lines about one record in a segment. It verifies all of the segment.
func (v *View) eachLineOf(key string, number int, take func(*stream.Event) error) error {
	class, _ := stream.SplitKey(key)
	opened, err := v.open(class, number)
	if err != nil {
		return err
	}
	defer opened.close()
	decoder := decoders.Get().(*stream.Decoder)
	defer decoders.Put(decoder)
	spelled := jsontext.Quote(key)
	return opened.eachBlock(func(_ blockAt, text []byte) error {
		for at := bytes.Index(text, spelled); at >= 0; at = bytes.Index(text, spelled) {
			e, rest, err := decoder.DecodeFirst(text[bytes.LastIndexByte(text[:at], '\n')+1:])
			if err == nil && e.Key == key {
				err = take(e)
			}
			if text = rest; err != nil {
				return err
			}
		}
		return nil
	})
}

// eraseNotes reports whether they held anything to erase.
func eraseNotes(notes *ledger.Notes, key string, path *record.Selector) bool {
	totals := notes.Totals[key]
	if path == nil {
		_, seen := notes.Seen[key]
		delete(notes.Seen, key)
		delete(notes.Totals, key)
		return seen || totals != nil
	}
	before := len(totals)
	maps.DeleteFunc(totals, func(name, _ string) bool {
		total, err := record.ParseSelector(name)
		return err == nil && slices.ContainsFunc(total.Paths(), func(place stream.Path) bool {
			return slices.ContainsFunc(path.Paths(), func(pattern stream.Path) bool { return leadsTo(pattern, place) })
		})
	})
	return len(totals) < before
}

func (w *Writer) rewriteWithout(key string, path *record.Selector, segments []int) error {
	class, _ := stream.SplitKey(key)
	r, err := w.revise(class)
	if err != nil {
		return err
	}
	x := &eraser{key: key, path: path}
	for _, number := range segments {
		source, err := r.before.linesOf(class, number)
		if err != nil {
			return err
		}
		if err := r.enter(source, source.Begin, x.filter); err != nil {
			return err
		}
		err = source.each(NoMore, func(e *stream.Event) error {
			if e, err = x.filter(e); e == nil || err != nil {
				return err
			}
			return r.copyLine(e)
		})
		if err != nil {
			return err
		}
		if err := r.leave(source); err != nil {
			return err
		}
	}
	if path == nil {
		retireID(r.present, key)
		r.present.Meta.RetireRoughly(key)
	}
	return r.finish()
}

// retireID keeps the counter from giving out an erased id. In a copy made by append, the counter lags
// behind the live ids. It is not moved to any other id, which would then stay in the manifest.
func retireID(class *ledger.Class, key string) {
	for n := class.Meta.Counter + 1; ; n++ {
		next := ledger.CountedKey(class.Name, n)
		if next == key {
			class.Meta.Counter = n
		}
		if next == key || !class.Has(next) {
			return
		}
	}
}

// asideWith returns the set-aside files that may hold a record. Only a whole sealed file can be shown not to.
func (w *Writer) asideWith(key string) (paths []string, err error) {
	class, _ := stream.SplitKey(key)
	origin := newManifest(NewestFormat).newClass(class).Dir
	if info := w.manifest.Classes[class]; info != nil {
		origin, _ = parseClassDir(info.Dir)
	}
	return w.asideFiles(func(path string) (_ bool, err error) {
		name, whole := filepath.Base(path), false
		var text []byte
		if format := sealedAs(strings.TrimSuffix(name, tempSuffix)); format != 0 {
			text, whole, err = readUnlisted(filepath.Dir(path), segmentFile{name: name, sealed: true})
		} else {
			text, err = os.ReadFile(path)
		}
		return originOf(path) == origin && !whole || name != manifestFile && bytes.Contains(text, jsontext.Quote(key)), err
	})
}

// originOf returns the first directory of the class that a file belongs to.
func originOf(path string) string {
	origin, _ := parseClassDir(filepath.Base(filepath.Dir(path)))
	return origin
}

func (w *Writer) asideFiles(wanted func(path string) (bool, error)) (paths []string, err error) {
	if w.stage != nil {
		return nil, nil
	}
	err = filepath.WalkDir(filepath.Join(w.dir, asideDir)+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil || entry.IsDir() {
			return err
		}
		ok, err := wanted(path)
		if ok {
			paths = append(paths, path)
		}
		return err
	})
	return paths, err
}
