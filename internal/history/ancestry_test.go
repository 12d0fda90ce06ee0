package history_test

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/deltapipe/deltapipe/internal/base/bucket"
	"github.com/deltapipe/deltapipe/internal/history/backup"
	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/history/repair"
	"github.com/deltapipe/deltapipe/internal/testkit/buckettest"
	"github.com/deltapipe/deltapipe/internal/testkit/dbtest"
	"github.com/deltapipe/deltapipe/stream"
)

func isRefusal(err error) bool {
	return strings.Contains(fmt.Sprint(err), "a backup never overwrites that")
}

// A lineage is a place with the model's account of it: a number for each change that its history has been through.
type lineage struct {
	place   string
	changes []int
}

func TestABackupIsUpdatedOnlyFromItsDescendants(t *testing.T) {
	seeds := 40
	if testing.Short() {
		seeds = 2
	}
	var updated, refused int
	for seed := range seeds {
		random, root := rand.New(rand.NewPCG(uint64(seed), 1)), t.TempDir()
		live := &lineage{place: polled(t, 3), changes: []int{0}}
		backups := []*lineage{{place: filepath.Join(root, "one")}, {place: filepath.Join(root, "two")}, {place: urlOf(&buckettest.Memory{})}}
		for n := 3; n < 60; n++ {
			other, changed := backups[random.IntN(len(backups))], live
			if other.changes != nil && random.IntN(12) == 0 {
				changed = other
			}
			switch action := random.IntN(10); {
			case action < 5:
				before := history(t, changed.place)
				change(t, changed.place, action, n)
				if history(t, changed.place) == before { // only a change to the history is one to the model
					must(t, poll(small(changed.place, quickDisk{}), n))
				}
				changed.changes = append(slices.Clip(changed.changes), n)
			case action == 5 && other.changes != nil:
				if n%2 == 0 && !bucket.IsURL(other.place) {
					restore(t, live.place, files(t, other.place)) // as cp -r does
				} else {
					must(t, small(live.place, quickDisk{}).Restore(other.place, true))
				}
				live.changes = other.changes
				checkSame(t, live.place, other.place)
			case other.changes == nil || slices.Contains(live.changes, other.changes[len(other.changes)-1]):
				if err := small(live.place, quickDisk{}).Backup(other.place); err != nil {
					t.Fatalf("seed %d, step %d: %v", seed, n, err)
				}
				other.changes, updated = live.changes, updated+1
				checkSame(t, other.place, live.place)
			default:
				before := history(t, other.place)
				err := small(live.place, quickDisk{}).Backup(other.place)
				if err == nil && holdsAll(history(t, other.place), before) {
					other.changes = live.changes
				} else if !isRefusal(err) || history(t, other.place) != before {
					t.Fatalf("seed %d, step %d: %v, and the backup went from\n%s\nto\n%s", seed, n, err, before, history(t, other.place))
				} else {
					refused++
				}
			}
		}
	}
	if updated < 5*seeds || refused < seeds {
		t.Errorf("only %d updates and %d refusals were met", updated, refused)
	}
}

// change polls, erases, stores a late snapshot or prunes.
func change(t *testing.T, place string, kind, n int) {
	t.Helper()
	w := small(place, quickDisk{})
	var err error
	switch kind {
	case 0:
		err = w.Erase("a:even", nil)
	case 1:
		if err = storeLate(w, "a:1", at(n-6)+stream.Second); errors.Is(err, errNoPlace) {
			return
		}
	case 2:
		err = prune(w, at(n-8))
	default:
		err = poll(w, n)
	}
	must(t, err)
}

// holdsAll reports whether one history has all the deltas of another.
func holdsAll(history, other string) bool {
	for line := range strings.Lines(other) {
		if strings.Contains(line, `"key"`) && !strings.Contains(line, `"state"`) && !strings.Contains(history, line) {
			return false
		}
	}
	return true
}

func checkSame(t *testing.T, copied, source string) {
	t.Helper()
	checkClean(t, copied)
	if got, want := history(t, copied), history(t, source); got != want {
		t.Fatalf("the copy holds\n%s\nand its source\n%s", got, want)
	}
}

func TestAncestryOutlastsItsPartInTheManifest(t *testing.T) {
	inEachDirection(t, func(t *testing.T, source, target string, _ *atomic.Int64) {
		w, old := small(source, quickDisk{}), filepath.Join(t.TempDir(), "old")
		must(t, errors.Join(poll(w, 0), w.Backup(old)))
		for round := 1; round <= 2; round++ {
			for range 70 {
				must(t, w.Update(func(*db.Tx) error { return nil }))
			}
			must(t, poll(w, round))
			err := w.Erase("a:even", nil)
			must(t, errors.Join(err, w.Backup(target)))
		}
		// The copy has the whole ancestry too.
		must(t, small(target, quickDisk{}).Backup(old))
		checkSame(t, old, source)
	})
}

func TestABackupWithoutAncestryIsFollowedWhileItsEndIsStillThere(t *testing.T) {
	for _, c := range []struct {
		name          string
		from, pruneTo int
		refused       bool
	}{{"polled on", 20, 8, false}, {"pruned into its last segment", 20, 19, false}, {"put back and polled on", 10, 8, true}, {"put back, polled on and pruned", 10, 45, true}} {
		source, target := polled(t, c.from), polled(t, 20)
		must(t, errors.Join(dropAncestry(source), dropAncestry(target)))
		pollRange(t, source, 30, 50)
		must(t, prune(small(source, quickDisk{}), at(c.pruneTo)))
		if err := small(source, quickDisk{}).Backup(target); c.refused != isRefusal(err) || !c.refused && err != nil {
			t.Errorf("%s: %v", c.name, err)
		}
	}
}

func TestABackupOfFormat1IsFollowedAcrossTheMigration(t *testing.T) {
	source, target := polledInFormat1(t, 30), polledInFormat1(t, 12)
	must(t, errors.Join(dropAncestry(source), dropAncestry(target), poll(merging(source, quickDisk{}), 30)))
	must(t, small(source, quickDisk{}).Backup(target))
	checkSame(t, target, source)
	checkMigrated(t, target)
}

func TestABackupWithoutAncestryMayEndAmongCommitsOfOneTime(t *testing.T) {
	edit := func(place string, values ...int) {
		for _, n := range values {
			must(t, small(place, quickDisk{}).change("a", func(c *ledger.Class) error { return c.Put(at(12), "a:1", fmt.Appendf(nil, `{"n":%d}`, n)) }))
		}
		must(t, errors.Join(dbtest.ToFormat1(place), dropAncestry(place)))
	}
	source, earlier, forked := polled(t, 12), polled(t, 12), polled(t, 12)
	edit(source, 100, 101, 102)
	edit(earlier, 100, 101)
	edit(forked, 100, 200)
	must(t, poll(merging(source, quickDisk{}), 13))
	must(t, small(source, quickDisk{}).Backup(earlier))
	checkSame(t, earlier, source)
	if err := small(source, quickDisk{}).Backup(forked); !isRefusal(err) {
		t.Errorf("a backup with an edit of its own got %v", err)
	}
}

func TestABackupFollowsTheErasureOfAClass(t *testing.T) {
	inEachDirection(t, func(t *testing.T, source, target string, _ *atomic.Int64) {
		w := small(source, quickDisk{})
		pollRange(t, source, 0, 6)
		must(t, w.Backup(target))
		err := w.EraseClass("B")
		must(t, errors.Join(err, w.Backup(target)))
		checkSame(t, target, source)
		if !bucket.IsURL(target) && len(filesWith(t, target, "B:1")) > 0 {
			t.Errorf("%v still hold it", filesWith(t, target, "B:1"))
		}
	})
}

func TestTheFirstCommitWithAnAncestryMayBeAnErasure(t *testing.T) {
	source, target := polled(t, 5), filepath.Join(t.TempDir(), "backup")
	must(t, errors.Join(small(source, quickDisk{}).Backup(target), dropAncestry(source), dropAncestry(target)))
	err := small(source, quickDisk{}).Erase("a:1", nil)
	must(t, errors.Join(err, small(source, quickDisk{}).Backup(target)))
	checkSame(t, target, source)
}

func TestAnInterruptedRestoreLosesNothingAndIsRunAgain(t *testing.T) {
	t.Parallel()
	copied, dir := polled(t, 2), polled(t, 4)
	before := files(t, dir)
	if err := small(dir, quickDisk{}).Restore(copied, false); !errors.Is(err, backup.ErrOccupied) {
		t.Fatalf("without consent: %v", err)
	}
	for failAt, done := 1, false; !done; failAt++ {
		restore(t, dir, before)
		err := small(dir, failingRename{left: new(failAt)}).Restore(copied, true)
		done = err == nil
		must(t, small(dir, quickDisk{}).Restore(copied, true))
		checkSame(t, dir, copied)
		for name, content := range before {
			copies, _ := filepath.Glob(filepath.Join(dir, "damaged.d", "*", name))
			kept := slices.ContainsFunc(copies, func(path string) bool {
				data, _ := os.ReadFile(path)
				return string(data) == string(content)
			})
			if !kept && name != "writer.lock" {
				t.Fatalf("rename %d lost %s", failAt, name)
			}
		}
	}
}

type failingRename struct {
	quickDisk
	left *int
}

func (d failingRename) Rename(from, to string) error {
	*d.left--
	if *d.left == 0 {
		return syscall.EIO
	}
	return d.quickDisk.Rename(from, to)
}

func TestNewFilesTakeAfterTheManifest(t *testing.T) {
	owner := os.Getuid()
	if owner == 0 {
		owner = 65534
	}
	each := func(dir string, visit func(path string, want fs.FileMode, info fs.FileInfo) error) {
		must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
			if err != nil {
				return err
			} else if info.IsDir() {
				return visit(path, 0o700, info)
			}
			return visit(path, 0o600, info)
		}))
	}
	dir, target := polled(t, 12), filepath.Join(t.TempDir(), "backup")
	each(dir, func(path string, want fs.FileMode, _ fs.FileInfo) error {
		return errors.Join(os.Chmod(path, want), os.Chown(path, owner, -1))
	})
	err := small(dir, quickDisk{}).Erase("a:even", nil)
	must(t, errors.Join(err, small(dir, quickDisk{}).Backup(target)))
	sealed, err := filepath.Glob(filepath.Join(dir, "B", "000001-*"))
	must(t, errors.Join(err, os.Truncate(sealed[0], 9), os.Remove(filepath.Join(dir, "writer.lock")), small(dir, quickDisk{}).Repair(quiet)))
	must(t, small(dir, quickDisk{}).Restore(target, true))
	for _, place := range []string{dir, target} {
		each(place, func(path string, want fs.FileMode, info fs.FileInfo) error {
			if uid := int(info.Sys().(*syscall.Stat_t).Uid); info.Mode().Perm() != want || uid != owner {
				t.Errorf("%s has mode %v and owner %d", path, info.Mode(), uid)
			}
			return nil
		})
	}
}

func TestACopyOfABucketIsClosedAndGoesToItsDirectorysOwner(t *testing.T) {
	owner, url := os.Getuid(), urlOf(polledBucket(t, 8))
	if owner == 0 {
		owner = 65534
	}
	for name, copyTo := range map[string]func(dir string) error{
		"backup": small(url, quickDisk{}).Backup,
		"repair": func(dir string) error { return repair.Into(url, dir, db.Options{Disk: quickDisk{}}) },
	} {
		made, given := filepath.Join(t.TempDir(), "new"), t.TempDir()
		must(t, errors.Join(os.Chown(given, owner, -1), copyTo(made), copyTo(given)))
		if info, err := os.Stat(made); err != nil || info.Mode().Perm() != 0o700 {
			t.Errorf("%s made %v (%v)", name, info, err)
		}
		must(t, filepath.Walk(given, func(path string, info fs.FileInfo, err error) error {
			if err == nil && int(info.Sys().(*syscall.Stat_t).Uid) != owner {
				t.Errorf("%s left %s to another owner", name, path)
			}
			return err
		}))
	}
}

func TestAnErasureInABucketOutlastsOddListings(t *testing.T) {
	for name, list := range map[string]func(*buckettest.Memory, bucket.Request) (bucket.Reply, error){
		"an empty page before each": func(memory *buckettest.Memory, r bucket.Request) (bucket.Reply, error) {
			page, seen := strings.CutPrefix(r.Page, "again ")
			if !seen {
				return bucket.Reply{Next: "again " + page}, nil
			}
			return bucket.Store(memory.Do).List(r.Name, page)
		},
		"always empty": func(*buckettest.Memory, bucket.Request) (bucket.Reply, error) { return bucket.Reply{}, nil },
	} {
		memory := &buckettest.Memory{Page: 3}
		url := mount("s3", func(r bucket.Request) (bucket.Reply, error) {
			if r.Verb == bucket.List {
				return list(memory, r)
			}
			return memory.Do(r)
		})
		pollRange(t, url, 0, 6)
		if name != "always empty" {
			must(t, bucket.Store(memory.Do).Put("objects.d/5-lostwriter-1.jsonl.zst", nil, ""))
		}
		err := small(url, nil).Erase("a:1", nil)
		if must(t, err); len(unlisted(memory)) > 0 {
			t.Errorf("%s: %v are left", name, unlisted(memory))
		}
	}
}
