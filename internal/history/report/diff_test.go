package report

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/model/tabular"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

// history has records P:0 and up at time 1. At 2, P:0 changes the given number of times. At 3, P:1 goes and P:new comes.
func history(t *testing.T, records, updates int) *db.View {
	dir := t.TempDir()
	book := db.NewWriter(dir, db.Options{Create: true})
	streamtest.Must(t, book.Begin())
	class, err := book.Class("P")
	streamtest.Must(t, err)
	for i := range records {
		streamtest.Must(t, class.Put(1, fmt.Sprint("P:", i), []byte(`{"n":0,"a":1,"b":2,"c":3,"d":4,"e":5}`)))
	}
	for i := range updates {
		streamtest.Must(t, class.Put(2, "P:0", fmt.Appendf(nil, `{"n":%d,"a":1,"b":2,"c":3,"d":4,"e":5}`, updates-i)))
	}
	streamtest.Must(t, class.Delete(3, "P:1"))
	streamtest.Must(t, class.Put(3, "P:new", []byte(`{}`)))
	streamtest.Must(t, book.Commit())
	view, err := db.Read(dir)
	streamtest.Must(t, err)
	return view
}

func diffOf(t *testing.T, view *db.View, from, to stream.Time) string {
	var out strings.Builder
	d, err := NewDiff(tabular.Options{NoHeader: true}, &out)
	streamtest.Must(t, err)
	streamtest.Must(t, d.Class(view, "P", from, to, nil))
	streamtest.Must(t, d.Close())
	return out.String()
}

func TestFewDeltasAndManyGiveTheSameDiff(t *testing.T) {
	const gone = `{"a":1,"b":2,"c":3,"d":4,"e":5,"n":0}`
	for _, updates := range []int{3, 25_000} {
		view := history(t, 5, updates)
		if got, want := diffOf(t, view, 1, 3), "changed\tP:0\tn\t0\t1\nremoved\tP:1\t\t"+gone+"\t\nadded\tP:new\t\t\t{}\n"; got != want {
			t.Errorf("after %d updates: got\n%swant\n%s", updates, got, want)
		}
		if got, want := diffOf(t, view, 3, 1), "changed\tP:0\tn\t1\t0\nadded\tP:1\t\t\t"+gone+"\nremoved\tP:new\t\t{}\t\n"; got != want {
			t.Errorf("backwards, after %d updates: got\n%swant\n%s", updates, got, want)
		}
	}
}

func allocatedBy(run func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	run()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestADiffCostsOneState(t *testing.T) {
	view := history(t, 20_000, 1)
	state := allocatedBy(func() {
		_, err := view.StateAt("P", 3, &db.Scan{})
		streamtest.Must(t, err)
	})
	if diff := allocatedBy(func() { diffOf(t, view, 1, 3) }); 2*diff > 3*state {
		t.Errorf("the diff allocates %d bytes, and one state %d", diff, state)
	}
}
