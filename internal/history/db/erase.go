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
	if w.upkeep = purge; len(found.Segments) > 0 || found.InNotes {
		err = w.rewriteWithout(key, path, found.Segments)
	} else if w.stage != nil {
		err = w.commit() // which deletes the retired objects, since they may hold it
	}
	if err != nil {
		return nil, explain(err)
	} else if w.stage != nil {
		return found, nil
	}
	if err := errors.Join(w.removeFormer(), w.remove(found.Aside)); err != nil {
		return nil, err
	}
	// A power cut must not bring a deleted file back.
	dirs := []string{w.dir}
	siblings, err := w.view().siblings()
	for _, other := range siblings {
		dirs = append(dirs, filepath.Join(w.dir, other.dir))
	}
	for _, file := range found.Aside {
		dirs = append(dirs, filepath.Dir(file), filepath.Dir(filepath.Dir(file)))
	}
	for _, dir := range dirs {
		if !isMissing(dir) {
			err = errors.Join(err, w.disk.Sync(dir))
		}
	}
	return found, err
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
	if err := r.finish(); err != nil {
		return err
	}
	return w.commit()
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
	if w.stage != nil {
		return nil, nil
	}
	class, _ := stream.SplitKey(key)
	origin := newManifest(NewestFormat).newClass(class).Dir
	if info := w.manifest.Classes[class]; info != nil {
		origin, _ = parseClassDir(info.Dir)
	}
	err = filepath.WalkDir(filepath.Join(w.dir, asideDir)+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil || entry.IsDir() {
			return err
		}
		name, whole := entry.Name(), false
		var text []byte
		if format := sealedAs(strings.TrimSuffix(name, tempSuffix)); format != 0 {
			text, whole, err = readUnlisted(filepath.Dir(path), segmentFile{name: name, sealed: true})
		} else {
			text, err = os.ReadFile(path)
		}
		of, _ := parseClassDir(filepath.Base(filepath.Dir(path)))
		if of == origin && !whole || name != manifestFile && bytes.Contains(text, jsontext.Quote(key)) {
			paths = append(paths, path)
		}
		return err
	})
	return paths, err
}
