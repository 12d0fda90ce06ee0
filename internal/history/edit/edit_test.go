package edit_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/edit"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/model/patch"
	"github.com/deltapipe/deltapipe/internal/testkit/dbtest"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

var must = streamtest.Must

func writer(dir string, sealAfter int64) *db.Writer {
	return db.NewWriter(dir, db.Options{Create: true, Disk: dbtest.QuickDisk{}, SealAfter: sealAfter})
}

// withWholeClass makes a change with every record of class P loaded.
func withWholeClass(t *testing.T, w *db.Writer, at stream.Time, change func(*ledger.Class)) {
	must(t, w.Update(func(tx *db.Tx) error {
		class, err := tx.Class("P")
		must(t, err)
		change(class)
		must(t, class.Tick(at))
		return nil
	}))
}

func becoming(whole []byte) patch.Edit {
	return func(string, []byte) (patch.Result, error) { return patch.Result{Whole: whole}, nil }
}

func segments(t *testing.T, dir string) map[string]string {
	paths, err := filepath.Glob(filepath.Join(dir, "*", "0*"))
	must(t, err)
	files := map[string]string{}
	for _, path := range paths {
		content, err := os.ReadFile(path)
		must(t, err)
		files[filepath.Base(path)] = string(content)
	}
	return files
}

func TestEditsOfExcerptsStoreWhatTheWholeClassWould(t *testing.T) {
	keys := []string{"P:1", "P:2", "P:3", "P:5", "P:8", `P:k"ey`, `P:k\`, "P:é"}
	for seed := range 3 {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		lazyDir, plainDir := t.TempDir(), t.TempDir()
		lazy, plain := writer(lazyDir, 400), writer(plainDir, 400)
		type fact struct {
			at      stream.Time
			key     string
			version int64
			value   []byte
		}
		var facts []fact
		for step := range stream.Time(120) {
			at, key := streamtest.Start+step*stream.Second/2, keys[random.IntN(len(keys))]
			whole := fmt.Appendf(nil, `{"n":%d,"f%d":true}`, random.IntN(3), random.IntN(2))
			editor := edit.Editor{Book: lazy, Time: &at}
			withWholeClass(t, plain, at, func(class *ledger.Class) {
				switch action := random.IntN(12); {
				case action == 0:
					created, err := editor.Create("P", whole, false)
					if key = class.NewKey(false); err != nil || created != key {
						t.Fatalf("created %s, want %s: %v", created, key, err)
					}
					must(t, class.Put(at, key, whole))
				case action < 5 && class.Has(key):
					must(t, editor.Change(key, becoming(nil)))
					must(t, class.Delete(at, key))
				default:
					editor.IfVersion = new(class.Version(key))
					_, err := editor.ChangeOrCreate(key, becoming(whole))
					must(t, err)
					must(t, class.Put(at, key, whole))
				}
				for _, key := range []string{key, keys[random.IntN(len(keys))]} {
					value, err := class.Value(key)
					must(t, err)
					facts = append(facts, fact{at, key, class.Version(key), value})
				}
			})
		}
		if got, want := segments(t, lazyDir), segments(t, plainDir); len(want) < 3 || !reflect.DeepEqual(got, want) {
			t.Fatalf("seed %d: the segments are\n%q\nwant\n%q", seed, got, want)
		}
		view, err := db.Read(lazyDir)
		must(t, err)
		for _, f := range facts {
			version, err := view.VersionAt(f.key, f.at)
			must(t, err)
			state, err := view.ValuesAt("P", f.at, db.OfKeys(f.key))
			must(t, err)
			if value, err := state.Value(f.key); version != f.version || string(value) != string(f.value) || err != nil {
				t.Fatalf("seed %d: at %v, %s is %s at version %d, want %s at %d: %v", seed, f.at, f.key, value, version, f.value, f.version, err)
			}
		}
	}
}

// numbered returns a database with the records P:1 and up.
func numbered(t *testing.T, records int64) string {
	dir := t.TempDir()
	withWholeClass(t, writer(dir, 0), 1, func(class *ledger.Class) {
		for n := range records {
			must(t, class.Put(1, ledger.CountedKey("P", n+1), []byte(`{"n":0}`)))
		}
	})
	return dir
}

func TestCreateFindsAFreeKeyPastManyInUse(t *testing.T) {
	dir := numbered(t, 2500)
	for _, want := range []string{"P:2501", "P:2502"} {
		if key, err := (edit.Editor{Book: writer(dir, 0)}).Create("P", []byte(`{}`), false); key != want || err != nil {
			t.Errorf("got %s, want %s: %v", key, want, err)
		}
	}
}

func TestOneRecordIsReachedWithoutTheOthers(t *testing.T) {
	const records = 20_000
	dir := numbered(t, records)
	editor := func() edit.Editor { return edit.Editor{Book: writer(dir, 0)} }
	for name, run := range map[string]func() error{
		"a change": func() error { return editor().Change("P:7", becoming([]byte(`{"n":1}`))) },
		"a change on condition": func() error {
			return edit.Editor{Book: writer(dir, 0), IfVersion: new(int64(1))}.Change("P:8", becoming([]byte(`{"n":0}`)))
		},
		"reading a value": func() error {
			view, err := db.Read(dir)
			must(t, err)
			_, err = view.ValuesAt("P", 1, db.OfKeys("P:9"))
			return err
		},
		"a new record": func() error {
			_, err := editor().Create("P", []byte(`{}`), true)
			return err
		},
	} {
		if n := testing.AllocsPerRun(1, func() { must(t, run()) }); n > records/5 {
			t.Errorf("%s takes %v allocations among %d records", name, n, records)
		}
	}
}

func TestALargeFirstSnapshotIsNotWrittenAgain(t *testing.T) {
	dir := t.TempDir()
	withWholeClass(t, writer(dir, 0), 1, func(class *ledger.Class) {
		for n := range int64(9) {
			must(t, class.Put(1, ledger.CountedKey("P", n), []byte(`{"text":"`+strings.Repeat("x", 1<<20)+`"}`)))
		}
	})
	must(t, edit.Editor{Book: writer(dir, 0)}.Change("P:1", becoming([]byte(`{}`))))
	if n := len(segments(t, dir)); n != 1 {
		t.Errorf("there are %d segments", n)
	}
}
