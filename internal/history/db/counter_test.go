package db_test

import (
	"math"
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/edit"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
)

func TestTheCounterGivesNoIDThatTheClassHasHad(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		older, prune, prunedByOlder bool
		want                        string
	}{
		"tracked":                    {want: "P:1 P:7 P:9"},
		"tracked and pruned":         {prune: true, want: "P:1 P:7 P:9"},
		"older":                      {older: true, want: "P:1 P:7 P:9"},
		"older and pruned":           {older: true, prune: true, want: "P:1 P:7 P:9"},
		"pruned by an older program": {prunedByOlder: true, want: "P:9 P:10 P:11"},
	} {
		for _, format := range []db.Format{db.RowFormat, db.NewestFormat} {
			w := db.NewWriter(t.TempDir(), db.Options{Create: true, Format: format})
			change := func(do func(*ledger.Class)) {
				must(t, w.Begin())
				class, err := w.Class("P")
				must(t, err)
				do(class)
				must(t, w.Commit())
			}
			forget := func(class *ledger.Class) { class.Meta.DeletedIDs = ledger.DeletedIDs{} }
			change(func(class *ledger.Class) {
				for _, key := range []string{"P:2", "P:3", "P:6", "P:8", "P:0100"} {
					must(t, class.Put(at(1), key, []byte(`{}`)))
				}
				for _, key := range []string{"P:6", "P:3", "P:0100"} {
					must(t, class.Delete(at(2), key))
				}
			})
			must(t, w.Compact())
			change(func(class *ledger.Class) { must(t, class.Put(at(60), "P:x", []byte(`{}`))) })
			if c.prunedByOlder {
				must(t, prune(w, at(50)))
			}
			if c.older || c.prunedByOlder {
				change(forget)
			}
			if c.prune {
				must(t, prune(w, at(50)))
			}
			var keys []string
			for range 3 {
				key, err := edit.Editor{Book: w, Time: new(at(70))}.Create("P", []byte(`{}`), false)
				must(t, err)
				keys = append(keys, key)
			}
			if got := strings.Join(keys, " "); got != c.want || !w.Meta("P").DeletedIDs.Known {
				t.Errorf("%s, format %d: got %s, want %s, with %+v", name, format, got, c.want, w.Meta("P").DeletedIDs)
			}
		}
	}
}

func TestTheCounterDoesNotWrapAround(t *testing.T) {
	class, err := ledger.NewClass("P", &ledger.Meta{}, nil)
	must(t, err)
	class.Meta.Retire("P:1")
	class.Meta.Retire(ledger.CountedKey("P", math.MaxInt64))
	if key := class.NewKey(false); len(key) != len("P:")+36 {
		t.Errorf("got %s, want a UUID", key)
	}
}
