package watch

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/model/header"
	"github.com/deltapipe/deltapipe/internal/model/ignore"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/internal/store/valuehash"
	"github.com/deltapipe/deltapipe/stream"
)

// where returns the position as the history keeps it.
func (w *watcher) where() header.Where {
	return header.Where{Feed: w.Name, Classes: w.classes, At: fmt.Sprintf("%016x %s", w.hash, w.position)}
}

// resume takes the records and the position from a history, if that has a position and the records that go with it.
func (w *watcher) resume(history string) (resumed bool, _ error) {
	view, err := db.Read(history)
	if errors.Is(err, db.ErrNoDatabase) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	w.ignored = map[string]*ignore.Set{}
	known := slices.DeleteFunc(view.Classes(), func(class string) bool { return !slices.Contains(w.classes, class) })
	for _, class := range known {
		info := view.Class(class)
		w.now = max(w.now, info.Clock)
		if w.ignored[class], err = ignore.Parse(info.Settings[ledger.IgnoreSetting]); err != nil {
			return false, err
		}
	}
	var stored string
	if feed := view.Feeds()[w.Name]; feed != nil {
		stored = feed.Positions[w.where().Source()]
	}
	if stored == "" {
		return false, nil
	}
	w.records = map[string]*record.Record{}
	for _, class := range known {
		if err := w.load(view, class); err != nil {
			return false, err
		}
	}
	_, w.position, _ = strings.Cut(stored, " ")
	w.hash = w.hashOfAll()
	if w.where().At != stored {
		w.Warn.Printf("the records in %s are not those that watch last wrote; dumping again, so only the outcome of the changes since then is recorded", history)
		return false, nil
	}
	return true, nil
}

func (w *watcher) load(view *db.View, class string) error {
	live, err := view.ValuesAt(class, stream.MaxTime, &db.Scan{})
	if err != nil {
		return err
	}
	for key := range live.All() {
		whole, err := live.Value(key)
		if err != nil {
			return err
		}
		_, id := stream.SplitKey(key)
		stored := stream.JoinKey(w.Names.Of(class), id)
		w.records[stored] = store.NewRecord(stored, record.Fields(whole))
	}
	return nil
}

func (w *watcher) hashOfAll() (sum uint64) {
	for key, r := range w.records {
		sum += w.hashOf(key, r)
	}
	return sum
}

// hashOf leaves out what the history does not keep. It does count whether a
// document is flat, since an update names the fields that the document has.
func (w *watcher) hashOf(key string, r *record.Record) uint64 {
	if r == nil {
		return 0
	}
	whole, _ := r.Value() // append refuses a record that cannot be put together
	if class, _ := w.split(key); w.ignored[class] != nil {
		whole = w.ignored[class].Remove(whole)
	}
	hash := valuehash.Of(whole)
	if !r.IsByField() {
		hash++
	}
	return (xxhash.Sum64String(key) | 1) * hash
}
