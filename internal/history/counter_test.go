package history_test

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/history/edit"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/testkit/dbtest"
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
		dir := t.TempDir()
		w := small(dir, quickDisk{})
		must(t, w.change("P", func(class *ledger.Class) error {
			for _, key := range []string{"P:2", "P:3", "P:6", "P:8", "P:0100"} {
				must(t, class.Put(at(1), key, []byte(`{}`)))
			}
			return errors.Join(class.Delete(at(2), "P:6"), class.Delete(at(2), "P:3"), class.Delete(at(2), "P:0100"))
		}))
		must(t, w.Compact())
		must(t, w.change("P", func(class *ledger.Class) error { return class.Put(at(60), "P:x", []byte(`{}`)) }))
		if c.prunedByOlder {
			must(t, prune(w, at(50)))
		}
		if c.older || c.prunedByOlder {
			must(t, dbtest.ToFormat1(dir))
		}
		if c.prune {
			must(t, prune(w, at(50)))
		}
		var keys []string
		for range 3 {
			key, err := edit.Editor{Book: w.Writer, Time: new(at(70))}.Create("P", []byte(`{}`), false)
			must(t, err)
			keys = append(keys, key)
		}
		if got := strings.Join(keys, " "); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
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
