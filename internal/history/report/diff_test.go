package report

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/model/tabular"
	"github.com/deltapipe/deltapipe/internal/testkit/dbtest"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

// history has records P:0 and up at time 1. At 2, P:0 changes the given number of times. At 3, P:1 goes and P:new comes.
func history(t *testing.T, records, updates int) *db.View {
	dir := t.TempDir()
	book := db.NewWriter(dir, db.Options{Create: true})
	streamtest.Must(t, book.Update(func(tx *db.Tx) error {
		class, err := tx.Class("P")
		streamtest.Must(t, err)
		for i := range records {
			streamtest.Must(t, class.Put(1, fmt.Sprint("P:", i), []byte(`{"n":0,"a":1,"b":2,"c":3,"d":4,"e":5}`)))
		}
		for i := range updates {
			streamtest.Must(t, class.Put(2, "P:0", fmt.Appendf(nil, `{"n":%d,"a":1,"b":2,"c":3,"d":4,"e":5}`, updates-i)))
		}
		streamtest.Must(t, class.Delete(3, "P:1"))
		streamtest.Must(t, class.Put(3, "P:new", []byte(`{}`)))
		return nil
	}))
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

func TestADiffLoadsOnlyTheRecordsThatChanged(t *testing.T) {
	view := history(t, 50_000, 1)
	state := allocatedBy(func() {
		_, err := view.StateAt("P", 3, &db.Scan{})
		streamtest.Must(t, err)
	})
	if diff := allocatedBy(func() { diffOf(t, view, 1, 3) }); 2*diff > state {
		t.Errorf("the diff allocates %d bytes, and one state %d", diff, state)
	}
}

// sealedHistory has the writes at the times 0 up to instants, mostly in sealed segments.
func sealedHistory(t *testing.T, instants stream.Time, write func(*ledger.Class, stream.Time) error) *db.View {
	dir := t.TempDir()
	book := db.NewWriter(dir, db.Options{Create: true, Disk: dbtest.QuickDisk{}, SealAfter: 1000})
	streamtest.Must(t, book.Update(func(tx *db.Tx) error {
		class, err := tx.Class("P")
		streamtest.Must(t, err)
		for at := range instants {
			streamtest.Must(t, write(class, at*stream.Second))
		}
		return nil
	}))
	view, err := db.Read(dir)
	streamtest.Must(t, err)
	return view
}

func TestADiffAgreesWithTwoWholeStates(t *testing.T) {
	keys := []string{"P:0", "P:1", "P:2", "P:3", "P:4"}
	for seed := range uint64(2) {
		random := rand.New(rand.NewPCG(seed, 0))
		var states []map[string][]byte
		view := sealedHistory(t, 150, func(class *ledger.Class, at stream.Time) (err error) {
			if key := keys[random.IntN(len(keys))]; class.Has(key) && random.IntN(4) == 0 {
				err = class.Delete(at, key)
			} else {
				err = class.Put(at, key, fmt.Appendf(nil, `{"n":%d,"f%d":1}`, random.IntN(3), random.IntN(2)))
			}
			state := map[string][]byte{}
			for _, key := range keys {
				state[key], _ = class.Value(key)
			}
			states = append(states, state)
			return err
		})
		for range 150 {
			from, to := random.IntN(len(states)), random.IntN(len(states))
			var want strings.Builder
			d, err := NewDiff(tabular.Options{NoHeader: true}, &want)
			streamtest.Must(t, err)
			for _, key := range keys {
				streamtest.Must(t, d.Record(key, states[from][key], states[to][key]))
			}
			streamtest.Must(t, d.Close())
			if got := diffOf(t, view, stream.Time(from)*stream.Second, stream.Time(to)*stream.Second); got != want.String() {
				t.Fatalf("seed %d, from %d to %d: got\n%swant\n%s", seed, from, to, got, want.String())
			}
		}
	}
}

func TestStatDecodesNoValues(t *testing.T) {
	const records, size = 100, 60_000
	view := sealedHistory(t, 2, func(class *ledger.Class, at stream.Time) error {
		for i := range int64(records) {
			whole := []byte(`{}`)
			if at == 0 {
				whole = []byte(`{"text":"` + strings.Repeat("x", size) + `"}`)
			}
			if err := class.Put(at, ledger.CountedKey("P", i), whole); err != nil {
				return err
			}
			if at == 0 { // leave the next checkpoint short
				streamtest.Must(t, class.Put(at, ledger.CountedKey("P", i), []byte(`{"n":1}`)))
			}
		}
		return nil
	})
	runtime.GC()
	runtime.GC() // so that no pool has buffers from the sealing
	var stat *Stat
	allocated := allocatedBy(func() {
		var err error
		stat, err = NewStat(view, []string{"P"}, time.UTC)
		streamtest.Must(t, err)
	})
	want := []Busy{{"n", 2 * records}, {"text", records}}
	if got := stat.Classes[0]; got.Records != records || !slices.Equal(got.Busiest, want) || allocated > records*size/2 {
		t.Errorf("got %+v, with %d bytes allocated", got, allocated)
	}
}
