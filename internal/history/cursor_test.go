package history_test

import (
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/stream"
)

// drain returns the values that a cursor has left.
func drain(c *db.Cursor) (values string, err error) {
	for {
		if next, _, err := c.Peek(); next == db.NoMore {
			return values, err
		}
		e, err := c.Next()
		if err != nil {
			return values, err
		} else if e != nil && e.Op.HasKey() {
			values += string(e.Set[0].Value)
		}
	}
}

func TestPruneOvertakesOnlyACursorThatIsBehind(t *testing.T) {
	dir := t.TempDir()
	w := small(dir, quickDisk{})
	put := func(at stream.Time, value string) {
		must(t, w.Update(func(tx *db.Tx) error {
			class, err := tx.Class("a")
			must(t, err)
			must(t, class.Put(at*stream.Second, "a:1", []byte(`{"n":`+value+`}`)))
			return nil
		}))
		must(t, w.Compact())
	}
	latest := func() *db.View {
		view, err := db.Read(dir)
		must(t, err)
		return view
	}
	put(10, "1")
	behind, _, err := latest().Seek("a", 20*stream.Second, &db.Scan{})
	must(t, err)
	put(20, "2")
	current, _, err := latest().Seek("a", 30*stream.Second, &db.Scan{})
	must(t, err)
	put(30, "3")
	must(t, prune(w, 25*stream.Second))
	current.Extend(latest())
	if values, err := drain(current); values != "3" || err != nil {
		t.Errorf("the cursor that had read all that was pruned got %q, %v", values, err)
	}
	behind.Extend(latest())
	if values, err := drain(behind); values != "" || err == nil || !strings.Contains(err.Error(), "was pruned past") {
		t.Errorf("the cursor that was behind got %q, %v", values, err)
	}
}

func TestABlockBeyondACursorsRoomComesInPieces(t *testing.T) {
	dir, want := t.TempDir(), ""
	w := db.NewWriter(dir, db.Options{Create: true, Disk: quickDisk{}})
	must(t, w.Update(func(tx *db.Tx) error {
		class, err := tx.Class("a")
		must(t, err)
		for n := range 300 {
			page := `"` + strings.Repeat("x", 1000+n) + `"`
			want += page
			must(t, class.Put(stream.Time(1+n), "a:1", []byte(`{"page":`+page+`}`)))
		}
		return nil
	}))
	must(t, w.Compact())
	view, err := db.Read(dir)
	must(t, err)
	cursor, _, err := view.Seek("a", 0, &db.Scan{Room: 1000})
	must(t, err)
	if got, err := drain(cursor); got != want || err != nil {
		t.Errorf("got %d bytes of values and %v, want %d", len(got), err, len(want))
	}
}
