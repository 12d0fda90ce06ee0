package history_test

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/history/repair"
	"github.com/deltapipe/deltapipe/internal/history/vfs"
	"github.com/deltapipe/deltapipe/stream"
)

// makeBare leaves a database as the first release would have: with no receipt, and no marker before its manifest is written.
func makeBare(t testing.TB, dir string) {
	t.Helper()
	for name, content := range files(t, dir) {
		if isReceipt(name) || name == "manifest.json.tmp" && len(content) == 0 {
			must(t, os.Remove(filepath.Join(dir, name)))
		}
	}
}

func pollsUntil(to int) func(*writer) error {
	return func(w *writer) (err error) {
		for n := 1; n < to && err == nil; n++ {
			err = poll(w, n)
		}
		return err
	}
}

// backfill creates and deletes records with counter ids, at many instants, in one transaction.
func backfill(name string) func(*writer) error {
	return func(w *writer) error {
		return w.change(name, func(class *ledger.Class) (err error) {
			for n := 10; n < 30 && err == nil; n++ {
				key := class.NewKey(false)
				if err = class.Put(at(n), key, []byte(`{}`)); err == nil {
					err = errors.Join(class.Delete(at(n), key), class.Poll(at(n)))
				}
			}
			return err
		})
	}
}

// future is what a database would give out next, and what it remembers beside its history.
func future(t *testing.T, dir string) (text string) {
	view, err := db.Read(dir)
	must(t, err)
	for _, name := range view.Classes() {
		state, err := view.StateAt(name, stream.MaxTime, &db.Scan{})
		must(t, err)
		text += fmt.Sprintln(name, state.NewKey(false), state.Meta.Rules, state.Meta.Clock)
		for _, key := range state.Keys() {
			text += fmt.Sprintln(key, state.Version(key))
		}
	}
	return text + fmt.Sprint(view.Manifest.Feeds["feed"].Classes)
}

func TestRepairRecoversTheCommitsAfterAnOlderManifest(t *testing.T) {
	t.Parallel()
	for name, later := range map[string]func(*writer) error{
		"one commit":      pollsUntil(2),
		"seals and notes": pollsUntil(12),
		"one backfill":    backfill("a"),
		"a new class":     backfill(strings.Repeat("long", 30)),
		"a compaction":    func(w *writer) error { return errors.Join(poll(w, 1), w.Compact()) },
		"a prune": func(w *writer) error {
			err := pollsUntil(20)(w)
			pruneErr := prune(w, at(15))
			return errors.Join(err, pruneErr)
		},
	} {
		for _, receipt := range []string{"whole", "empty", "absent"} {
			t.Run(name+", with the receipt "+receipt, func(t *testing.T) {
				dir := polled(t, 1)
				w := small(dir, quickDisk{})
				must(t, w.Update(func(tx *db.Tx) error {
					class, err := tx.Class("B")
					must(t, err)
					class.Meta.Rules, tx.Feed("feed").Classes = []string{"/*/*/*"}, []string{"B"}
					return nil
				}))
				older := files(t, dir)["manifest.json"]
				must(t, later(w))
				from := map[bool]*stream.Time{true: new(at(15))}[name == "a prune"]
				want, wantFuture := historyFrom(t, dir, from), future(t, dir)

				must(t, os.WriteFile(filepath.Join(dir, "manifest.json"), older, 0o666))
				if paths, _ := filepath.Glob(filepath.Join(dir, "commit-*")); receipt == "empty" {
					must(t, os.Truncate(paths[0], 0))
				} else if receipt == "absent" {
					makeBare(t, dir)
				}
				warned := false
				found, err := repair.Check(dir, func(string, ...any) { warned = true })
				if len(found) == 0 && (!warned || receipt != "absent") {
					t.Fatalf("check found nothing: %v", err)
				}
				if before := files(t, dir); len(found) > 0 {
					_, readErr := db.Read(dir)
					if poll(w, 50) == nil || readErr == nil && receipt != "absent" || !maps.EqualFunc(before, files(t, dir), bytes.Equal) {
						t.Fatal("a reader or a writer went on")
					}
				}

				must(t, w.Repair(quiet))
				checkClean(t, dir)
				if got := historyFrom(t, dir, from); got != want {
					t.Errorf("got\n%swant\n%s", got, want)
				}
				if got := future(t, dir); got != wantFuture {
					t.Errorf("got\n%s\nwant\n%s", got, wantFuture)
				}
				must(t, poll(w, 50))
			})
		}
	}
}

func TestATornBackfillIsDeletedOrSetAside(t *testing.T) {
	t.Parallel()
	dir := polled(t, 3)
	original, setAside := files(t, dir), 0
	for failAt := 1; ; failAt += every(2) {
		for _, bare := range []bool{false, true} {
			restore(t, dir, original)
			err := backfill("a")(small(dir, killable{newSimulatedDisk(dir, failAt, true)}))
			if err == nil || history(t, dir) != expected(0, 3) { // it has committed
				if setAside < 10 {
					t.Errorf("only %d kills left anything", setAside)
				}
				return
			}
			if bare {
				makeBare(t, dir)
			}
			torn, warned := files(t, dir), false
			must(t, poll(newWriter(dir, db.Options{Disk: quickDisk{}, Warn: func(string, ...any) { warned = true }}), 3))
			checkClean(t, dir)
			if got := history(t, dir); got != expected(0, 4) || warned && !bare {
				t.Fatalf("killed at step %d, it warned: %v\n%s", failAt, warned, got)
			}
			kept := slices.Collect(maps.Values(files(t, dir)))
			for name, content := range torn {
				if bare && strings.HasPrefix(name, "a/0") && !bytes.Equal(content, original[name]) {
					if setAside++; !warned || !slices.ContainsFunc(kept, func(other []byte) bool { return bytes.Equal(other, content) }) {
						t.Fatalf("killed at step %d, %s was discarded", failAt, name)
					}
				}
			}
		}
	}
}

func TestATornCommitAfterAnOlderManifestIsLeftOut(t *testing.T) {
	dir := polled(t, 1)
	older := files(t, dir)["manifest.json"]
	must(t, pollsUntil(3)(small(dir, quickDisk{})))
	if backfill("a")(small(dir, killable{newSimulatedDisk(dir, 15, true)})) == nil {
		t.Fatal("the backfill was not killed")
	}
	must(t, os.WriteFile(filepath.Join(dir, "manifest.json"), older, 0o666))
	must(t, small(dir, quickDisk{}).Repair(quiet))
	if got := history(t, dir); got != expected(0, 3) {
		t.Errorf("got\n%s", got)
	}
}

type countingDisk struct {
	vfs.RealDisk
	syncs int
}

func (d *countingDisk) Sync(string) error { d.syncs++; return nil }

func TestACommitSyncsItsSegmentTheManifestAndTheDirectory(t *testing.T) {
	dir, disk := polled(t, 1), &countingDisk{}
	w := small(dir, disk)
	must(t, w.Update(func(tx *db.Tx) error {
		class, err := tx.Class("B")
		must(t, err)
		return class.Poll(at(1))
	}))
	if disk.syncs != 3 {
		t.Errorf("it took %d syncs", disk.syncs)
	}
}
