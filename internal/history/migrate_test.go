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
	"github.com/deltapipe/deltapipe/internal/history/segment"
	"github.com/deltapipe/deltapipe/internal/history/vfs"
	"github.com/deltapipe/deltapipe/internal/testkit/dbtest"
	"github.com/deltapipe/deltapipe/stream"
)

// merging makes a writer whose segments are four times as long as those of small.
func merging(dir string, disk vfs.Disk) *writer {
	return newWriter(dir, db.Options{Disk: disk, SealAfter: 1600})
}

// checkMigrated also looks for files of format 1.
func checkMigrated(t *testing.T, dir string) {
	t.Helper()
	checkClean(t, dir)
	for path := range files(t, dir) {
		if format := read(t, dir).Manifest.Format; format != segment.Columns || strings.HasSuffix(path, ".zst") && !strings.HasPrefix(path, "damaged.d") {
			t.Fatalf("the format is %d, with %s", format, path)
		}
	}
}

// answers is all that a reader can learn of a class at each poll.
func answers(t *testing.T, dir string, polls int) (text string) {
	view := read(t, dir)
	for n := range polls {
		state, err := view.StateAt("a", at(n), &db.Scan{})
		if err != nil {
			text += fmt.Sprintln(n, strings.Contains(err.Error(), "was pruned"))
			continue
		}
		for _, key := range state.Keys() {
			value, _ := state.Value(key)
			text += fmt.Sprintln(n, key, state.Version(key), string(value))
		}
	}
	view.Class("a").Polls.Lag = 0 // which goes by the wall clock
	return text + history(t, dir) + fmt.Sprint(view.Class("a").Polls, view.Class("a").Gaps)
}

func TestMergingChangesNoAnswer(t *testing.T) {
	const polls = 40
	for name, past := range map[string]func(dir string) error{
		"only polled": func(string) error { return nil },
		"pruned":      func(dir string) error { return prune(small(dir, quickDisk{}), at(9)) },
		"revised":     func(dir string) error { return storeLate(small(dir, quickDisk{}), "a:1", at(14)+1) },
		"repaired": func(dir string) error {
			third, err := filepath.Glob(filepath.Join(dir, "a", "000003-*"))
			return errors.Join(err, os.Remove(third[0]), small(dir, quickDisk{}).Repair(quiet))
		},
	} {
		for _, format1 := range []bool{false, true} {
			dir := polled(t, polls)
			must(t, past(dir))
			if format1 {
				must(t, dbtest.ToFormat1(dir))
			}
			want, before := answers(t, dir, polls), read(t, dir).Class("a").Segments()
			must(t, merging(dir, quickDisk{}).Convert())
			checkMigrated(t, dir)
			if got, after := answers(t, dir, polls), read(t, dir).Class("a"); got != want || after.Segments() >= before-1 {
				t.Fatalf("%s, format 1 %v: %d segments became %d, with\n%s\nfor\n%s", name, format1, before, after.Segments(), got, want)
			}
			merged := read(t, dir).Class("a").Dir
			must(t, merging(dir, quickDisk{}).Convert())
			if read(t, dir).Class("a").Dir != merged {
				t.Errorf("%s: a second conversion rewrote the class", name)
			}
		}
	}
}

func TestEachStepOfAMigrationFailsInTurn(t *testing.T) {
	t.Parallel()
	const polls = prunedBefore + 9
	dir := polledInFormat1(t, polls)
	original := files(t, dir)
	for failAt, over := 1, false; !over; failAt += every(5) {
		for _, dead := range []bool{false, true} {
			restore(t, dir, original)
			disk := newSimulatedDisk(dir, failAt, dead)
			disk.seed(original)
			acknowledged := polls
			if poll(merging(dir, disk), polls) == nil {
				acknowledged++
			}
			over = disk.step < failAt
			powerCut := disk.afterPowerCut()
			carryOn(t, dir, acknowledged, t.Fatalf)
			checkMigrated(t, dir)
			restore(t, dir, powerCut)
			carryOn(t, dir, acknowledged, quiet)
			checkMigrated(t, dir)
			if got := history(t, dir); got != expected(0, int(read(t, dir).Class("a").Polls.Count)) {
				t.Fatalf("step %d left\n%s", failAt, got)
			}
		}
	}
}

func TestAFullDiskLeavesFormat1AsItWas(t *testing.T) {
	dir := polledInFormat1(t, 20)
	original, refused := files(t, dir), 0
	for free := int64(0); ; free += int64(100 * every(7)) {
		restore(t, dir, original)
		err := merging(dir, &fullDisk{free: free}).Convert()
		if read(t, dir).Manifest.Format == segment.Columns {
			break
		}
		left := files(t, dir)
		maps.DeleteFunc(left, func(name string, _ []byte) bool { return isReceipt(name) })
		if !strings.Contains(fmt.Sprint(err), "free some space") || !maps.EqualFunc(left, original, bytes.Equal) {
			t.Fatalf("with %d bytes free: %v, and it left %v", free, err, slices.Sorted(maps.Keys(left)))
		}
		refused++
	}
	if refused < 5 {
		t.Errorf("only %d attempts lacked room", refused)
	}
}

// corruptingDisk spoils the first block of each sealed file.
type corruptingDisk struct{ quickDisk }

func (d corruptingDisk) WriteAt(path string, offset int64, data []byte) error {
	if strings.HasSuffix(path, ".cols") && offset == 0 {
		data = flip(func(size int) int { return size - 1 })(data)
	}
	return d.quickDisk.WriteAt(path, offset, data)
}

func TestAMigrationIsVerifiedBeforeTheSwitch(t *testing.T) {
	dir := polledInFormat1(t, 20)
	if err := poll(small(dir, corruptingDisk{}), 20); !strings.Contains(fmt.Sprint(err), "did not read back") {
		t.Fatal(err)
	}
	if got := history(t, dir); got != expected(0, 20) || read(t, dir).Manifest.Format != segment.Rows {
		t.Fatal(got)
	}
}

func TestDamageInFormat1StopsNoPoll(t *testing.T) {
	dir := polledInFormat1(t, 20)
	second, _ := filepath.Glob(filepath.Join(dir, "a", "000002-*"))
	content := files(t, dir)["a/"+filepath.Base(second[0])]
	must(t, os.Remove(second[0]))
	warnings := 0
	for n := 20; n < 30; n++ {
		must(t, poll(newWriter(dir, db.Options{Disk: quickDisk{}, Warn: func(string, ...any) { warnings++ }}), n))
	}
	if err := merging(dir, quickDisk{}).Convert(); !segment.IsDamage(err) || warnings != 1 {
		t.Fatalf("after %d warnings, convert got %v", warnings, err)
	}
	must(t, os.WriteFile(second[0], content, 0o666)) // from a backup
	must(t, merging(dir, quickDisk{}).Convert())
	checkMigrated(t, dir)
	if got := history(t, dir); got != expected(0, 30) {
		t.Fatal(got)
	}
}

func TestAFollowerGoesOnAcrossAMigration(t *testing.T) {
	dir := polledInFormat1(t, 20)
	view := read(t, dir)
	reader, _, err := view.Seek("B", at(2), &db.Scan{})
	must(t, err)
	follower, _, err := view.Seek("B", stream.MaxTime, &db.Scan{})
	must(t, err)
	for n := 20; n < 24; n++ {
		must(t, poll(merging(dir, quickDisk{}), n))
	}
	if _, err := drain(reader); !strings.Contains(fmt.Sprint(err), "run the query again") {
		t.Errorf("a reader of the merged segments got %v", err)
	}
	view, err = view.Newer()
	must(t, err)
	follower.Extend(view)
	if values, err := drain(follower); values != "20212223" || err != nil {
		t.Errorf("the follower got %q, %v", values, err)
	}
}

func TestAManifestFromBeforeAMigrationLosesNothing(t *testing.T) {
	for _, keepsReceipt := range []bool{true, false} {
		dir := polledInFormat1(t, 22)
		older := files(t, dir)["manifest.json"]
		for n := 22; n < 26; n++ {
			must(t, poll(merging(dir, quickDisk{}), n))
		}
		if !keepsReceipt {
			makeBare(t, dir)
		}
		must(t, os.WriteFile(filepath.Join(dir, "manifest.json"), older, 0o666))
		if err := poll(small(dir, quickDisk{}), 26); err == nil {
			t.Fatal("a writer went on from the older manifest")
		}
		must(t, small(dir, quickDisk{}).Repair(quiet))
		checkClean(t, dir)
		if got := history(t, dir); got != expected(0, 26) {
			t.Fatal(got)
		}
	}
}

func TestEditsOfFormat1AreNeverTakenForSnapshots(t *testing.T) {
	dir := polled(t, 3)
	must(t, small(dir, quickDisk{}).change("a", func(c *ledger.Class) error { return c.Put(at(3), "a:edited", []byte(`{}`)) }))
	pollRange(t, dir, 4, 6)
	must(t, dbtest.ToFormat1(dir))
	pollRange(t, dir, 6, 30) // by when the manifest has forgotten the times of those polls
	if err := storeLate(small(dir, quickDisk{}), "a:1", at(3)-1); !strings.Contains(fmt.Sprint(err), "not known to be a full snapshot") {
		t.Errorf("before the edit: %v", err)
	}
	must(t, storeLate(small(dir, quickDisk{}), "a:1", at(2)-1, at(4)-1))
}

func TestTheFrozenDatabasesOpenWholeBeforeAndAfterAWrite(t *testing.T) {
	for _, name := range []string{"format1", "format2", "format2-revised", "bucket"} {
		frozen := filepath.Join("..", "..", "testscripts", "database", name)
		original := files(t, frozen)
		want := history(t, frozen)
		checkClean(t, frozen)
		if !maps.EqualFunc(files(t, frozen), original, bytes.Equal) {
			t.Fatalf("reading %s changed it", name)
		}
		place := filepath.Join(t.TempDir(), "db")
		restore(t, place, original)
		if name == "bucket" {
			place = urlOf(bucketOf(t, original))
		}
		must(t, small(place, quickDisk{}).Convert())
		checkClean(t, place)
		if got := history(t, place); got != want || strings.Count(got, `"key"`) < 12 {
			t.Errorf("%s became\n%s\nfrom\n%s", name, got, want)
		}
	}
}
