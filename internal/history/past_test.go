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
	"github.com/deltapipe/deltapipe/internal/history/repair"
	"github.com/deltapipe/deltapipe/internal/history/rewrite"
	"github.com/deltapipe/deltapipe/internal/history/segment"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/operator/tau"
	"github.com/deltapipe/deltapipe/stream"
)

var errNoPlace = errors.New("no late snapshot can go there")

// storeLate gives a record of class a another value at each time, and leaves the other records as they were.
func storeLate(w *writer, key string, times ...stream.Time) error {
	return w.Update(func(tx *db.Tx) error { return insertLate(rewrite.NewPast(tx), key, times) })
}

func insertLate(past *rewrite.Past, key string, times []stream.Time) error {
	for _, t := range times {
		place, err := past.Look("a", t)
		if err != nil {
			return err
		} else if place.Stored != nil || place.Refusal != nil || place.Next == db.NoMore {
			return errors.Join(errNoPlace, place.Refusal)
		}
		class, err := past.Insert("a", t)
		if err != nil {
			return err
		}
		if err := errors.Join(class.Put(t, key, fmt.Appendf(nil, `{"late":%d}`, t)), class.Poll(t)); err != nil {
			return err
		}
		past.Inserted("a", t)
	}
	return past.Finish()
}

// filesWith searches every file, both as it is stored and decoded.
func filesWith(t testing.TB, dir, text string) (names []string) {
	t.Helper()
	for name, content := range files(t, dir) {
		if bytes.Contains(append(segmentText(filepath.Join(dir, name)), content...), []byte(text)) {
			names = append(names, name)
		}
	}
	return names
}

func read(t testing.TB, dir string) *db.View {
	t.Helper()
	view, err := db.Read(dir)
	must(t, err)
	return view
}

// revisions change a database of 12 polls. The late snapshots are enough to give the later segments other numbers.
var revisions = map[string]func(*writer) error{
	"late": func(w *writer) error {
		var times []stream.Time
		for n := -12; n < 0; n++ {
			times = append(times, at(n))
		}
		return storeLate(w, "a:1", append(times, at(10)+1)...)
	},
	"one late": func(w *writer) error { return storeLate(w, "a:1", at(1)+1) },
	"erase":    func(w *writer) error { return w.Erase("a:even", nil) },
}

func eachRevision(t *testing.T, test func(t *testing.T, dir string, revise func(*writer) error)) {
	t.Helper()
	for name, revise := range revisions {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, polled(t, 12), revise)
		})
	}
}

// seed tells the disk that what the directory holds is durable.
func (d *simulatedDisk) seed(contents map[string][]byte) {
	for name, content := range contents {
		path := filepath.Join(d.root, name)
		d.current[path], d.current[filepath.Dir(path)] = &inode{content}, nil
	}
	d.durable = maps.Clone(d.current)
}

func TestEachStepOfARevisionFailsInTurn(t *testing.T) {
	eachRevision(t, func(t *testing.T, dir string, revise func(*writer) error) {
		original, before := files(t, dir), history(t, dir)
		must(t, revise(small(dir, quickDisk{})))
		after := history(t, dir)
		isWhole := func(acknowledged bool) string {
			got := history(t, dir)
			if got != after && (acknowledged || got != before) {
				t.Fatalf("acknowledged: %v, and the history is\n%s", acknowledged, got)
			}
			return got
		}
		goOn := func(acknowledged bool, warn func(string, ...any)) {
			got := isWhole(acknowledged)
			if found, err := repair.Check(dir, warn); len(found) > 0 || err != nil {
				t.Fatalf("check found %v, %v", found, err)
			}
			w := newWriter(dir, db.Options{Disk: quickDisk{}, Warn: warn})
			if got == before {
				must(t, revise(w))
			}
			if got := history(t, dir); got != after {
				t.Fatalf("after running it again:\n%s", got)
			}
			must(t, poll(w, 12))
			checkClean(t, dir)
			if dirs, _ := filepath.Glob(filepath.Join(dir, "a*", "0*.jsonl")); len(dirs) != 1 {
				t.Fatalf("the open segments are %v", dirs)
			}
		}
		for failAt, over := 1, false; !over; failAt += every(9) {
			for _, dead := range []bool{false, true} {
				restore(t, dir, original)
				disk := newSimulatedDisk(dir, failAt, dead)
				disk.seed(original)
				acknowledged := revise(small(dir, disk)) == nil
				killed, powerCut := files(t, dir), disk.afterPowerCut()
				goOn(acknowledged, t.Fatalf)
				if over = disk.step < failAt; !dead {
					continue
				}
				restore(t, dir, powerCut)
				goOn(acknowledged, quiet)
				maps.DeleteFunc(killed, func(name string, _ []byte) bool { return !strings.Contains(name, "/") })
				restore(t, dir, killed) // with neither a manifest nor a receipt
				must(t, small(dir, quickDisk{}).Repair(quiet))
				isWhole(acknowledged)
				checkClean(t, dir)
			}
		}
	})
}

func TestARevisionRewritesOnlyTheSegmentConcerned(t *testing.T) {
	dir := polled(t, 30)
	before := files(t, dir)
	must(t, storeLate(small(dir, quickDisk{}), "a:1", at(14)+1, at(14)+2))
	var changed []string
	for name, content := range files(t, filepath.Join(dir, read(t, dir).Class("a").Dir)) {
		if !bytes.Equal(before["a/"+name], content) && name[0] == '0' {
			changed = append(changed, name)
		}
	}
	if len(changed) != 1 {
		t.Errorf("it rewrote %v", changed)
	}
}

func TestReadersAreToldThatThePastChanged(t *testing.T) {
	eachRevision(t, func(t *testing.T, dir string, revise func(*writer) error) {
		view := read(t, dir)
		drain := func(c *db.Cursor) error {
			for {
				next, _, err := c.Peek()
				if err != nil || next == db.NoMore {
					return err
				}
				must(t, c.Each(db.NoMore, &flow.Typer{}, flow.SinkFunc(func(*flow.Event) error { return nil })))
			}
		}
		seek := func(class string, n int) *db.Cursor {
			c, _, err := view.Seek(class, at(n), &db.Scan{})
			must(t, err)
			return c
		}
		underWay, follower, bystander := seek("a", 1), seek("a", 12), seek("B", 12)
		must(t, revise(small(dir, quickDisk{})))
		must(t, poll(small(dir, quickDisk{}), 12))
		newer, err := view.Newer()
		must(t, err)
		follower.Extend(newer)
		bystander.Extend(newer)
		must(t, errors.Join(drain(bystander), view.CheckPast([]string{"B"})))
		_, notBegun := view.StateAt("a", at(5), &db.Scan{})
		for _, err := range []error{drain(underWay), drain(follower), notBegun, view.CheckPast(nil)} {
			if err == nil || !strings.Contains(err.Error(), "the past of class a was changed") {
				t.Errorf("got %v", err)
			}
		}
	})
}

func TestARevisionGivesNoVersionToAnotherValue(t *testing.T) {
	eachRevision(t, func(t *testing.T, dir string, revise func(*writer) error) {
		values := map[string]string{}
		collect := func() {
			view := read(t, dir)
			for n := -24; n < 60; n++ {
				state, err := view.StateAt("a", at(0)+stream.Time(n)*30*stream.Second, &db.Scan{})
				must(t, err)
				for _, key := range state.Keys() {
					v, _ := state.Value(key)
					name := fmt.Sprint(key, " version ", state.Version(key))
					if held, given := values[name]; given && held != string(v) {
						t.Fatalf("%s was %s, and is %s", name, held, v)
					}
					values[name] = string(v)
				}
			}
		}
		collect()
		must(t, revise(small(dir, quickDisk{})))
		for n := 12; n < 24; n++ {
			collect()
			must(t, poll(small(dir, quickDisk{}), n))
			must(t, storeLate(small(dir, quickDisk{}), "a:1", at(n*7%12)+stream.Time(n)))
		}
	})
}

func TestNoFileOfAnOlderBackupUndoesARevision(t *testing.T) {
	eachRevision(t, func(t *testing.T, dir string, revise func(*writer) error) {
		older := files(t, dir)
		must(t, revise(small(dir, quickDisk{})))
		revised, after, now := files(t, dir), history(t, dir), read(t, dir).Class("a").Dir
		refused := 0
		for _, name := range slices.Sorted(maps.Keys(older)) {
			for _, target := range slices.Compact([]string{name, strings.Replace(name, "a/", now+"/", 1)}) {
				mixed := maps.Clone(revised)
				mixed[target] = older[name]
				restore(t, dir, mixed)
				got, _, err := tauOutput(tau.Query{Dir: dir})
				if _, damaged := errors.AsType[*segment.Damage](err); damaged {
					refused++
				} else if got != after {
					t.Fatalf("with %s: %v\n%s", target, err, got)
				}
				must(t, small(dir, quickDisk{}).Repair(quiet))
				got, warnings, err := tauOutput(tau.Query{Dir: dir})
				if err != nil || got != after && !strings.Contains(warnings, "lost its changes") || strings.Contains(got, "even") && !strings.Contains(after, "even") {
					t.Fatalf("with %s, repaired: %v\n%s", target, err, got)
				}
			}
		}
		// Beside the manifest, only a file that still has its name can be in the way.
		if renamed := read(t, dir).Class("a").First < at(0); refused < 2 && !renamed {
			t.Errorf("only %d files were refused", refused)
		}
	})
}

func TestRepairFindsARevisionWithoutAReceipt(t *testing.T) {
	eachRevision(t, func(t *testing.T, dir string, revise func(*writer) error) {
		older := files(t, dir)["manifest.json"]
		must(t, revise(small(dir, quickDisk{})))
		after := history(t, dir)
		makeBare(t, dir)
		must(t, os.WriteFile(filepath.Join(dir, "manifest.json"), older, 0o666))
		if err := poll(small(dir, quickDisk{}), 12); err == nil || !strings.Contains(err.Error(), "older than the database") {
			t.Fatalf("a writer got %v", err)
		}
		must(t, small(dir, quickDisk{}).Repair(quiet))
		if got := history(t, dir); got != after {
			t.Errorf("got\n%s", got)
		}
	})
}

func TestLateSnapshotsStayOutOfPrunedTimeAndGaps(t *testing.T) {
	dir := polled(t, 30)
	must(t, prune(small(dir, quickDisk{}), at(10)))
	sealed, _ := filepath.Glob(filepath.Join(dir, read(t, dir).Class("a").Dir, "0*"))
	must(t, os.Remove(sealed[2]))
	must(t, small(dir, quickDisk{}).Repair(quiet))
	info := read(t, dir).Class("a")
	for reason, when := range map[string]stream.Time{"was pruned": at(1) + 1, "to damage": info.Gaps[0].From + 1} {
		if err := storeLate(small(dir, quickDisk{}), "a:1", when); err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("got %v, want %q", err, reason)
		}
	}
	must(t, storeLate(small(dir, quickDisk{}), "a:1", info.Pruned.Through+1, at(28)+1))
	if now := read(t, dir).Class("a"); *now.Pruned != *info.Pruned || !slices.Equal(now.Gaps, info.Gaps) || now.Polls.Count != 32 || now.First != at(0) {
		t.Errorf("the class is %+v", now)
	}
}
