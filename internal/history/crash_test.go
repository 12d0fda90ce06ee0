package history_test

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/repair"
	"github.com/deltapipe/deltapipe/internal/history/txn"
	"github.com/deltapipe/deltapipe/internal/history/vfs"
	"github.com/deltapipe/deltapipe/internal/operator/tau"
)

// A simulatedDisk fails one step, and knows what a power cut would leave: only
// the content and the directory entries that were synced.
type simulatedDisk struct {
	vfs.RealDisk
	root         string
	step, failAt int
	dead         bool // every step after the failing one fails too, as after kill -9

	current, durable map[string]*inode // by path; nil for a directory
}

type inode struct{ synced []byte }

func newSimulatedDisk(root string, failAt int, dead bool) *simulatedDisk {
	return &simulatedDisk{root: root, failAt: failAt, dead: dead, current: map[string]*inode{}, durable: map[string]*inode{}}
}

func (d *simulatedDisk) fails() bool {
	d.step++
	return d.step == d.failAt || d.dead && d.step > d.failAt
}

func (d *simulatedDisk) WriteAt(path string, offset int64, data []byte) error {
	failing := d.fails()
	if failing && d.step > d.failAt {
		return syscall.EIO
	}
	if d.current[path] == nil {
		d.current[path] = &inode{}
	}
	if failing {
		return errors.Join(d.RealDisk.WriteAt(path, offset, data[:len(data)/2]), syscall.ENOSPC)
	}
	return d.RealDisk.WriteAt(path, offset, data)
}

func (d *simulatedDisk) Sync(path string) (err error) {
	if d.fails() {
		return syscall.EIO
	}
	if file := d.current[path]; file != nil {
		file.synced, err = os.ReadFile(path)
		return err
	}
	maps.DeleteFunc(d.durable, func(entry string, _ *inode) bool { return filepath.Dir(entry) == path })
	for entry, file := range d.current {
		if filepath.Dir(entry) == path {
			d.durable[entry] = file
		}
	}
	return nil
}

func (d *simulatedDisk) Rename(from, to string) error {
	if d.fails() {
		return syscall.EIO
	}
	d.current[to] = d.current[from]
	delete(d.current, from)
	return d.RealDisk.Rename(from, to)
}

func (d *simulatedDisk) Link(from, to string) error {
	if d.fails() {
		return syscall.EIO
	}
	d.current[to] = d.current[from]
	return d.RealDisk.Link(from, to)
}

// Remove takes effect at once, which is the worst that a power cut can do with it.
func (d *simulatedDisk) Remove(path string) error {
	if d.fails() {
		return syscall.EIO
	}
	err := d.RealDisk.Remove(path)
	if err == nil {
		delete(d.current, path)
		delete(d.durable, path)
	}
	return err
}

func (d *simulatedDisk) Mkdir(path string) error {
	if d.fails() {
		return syscall.ENOSPC
	}
	d.current[path] = nil
	return d.RealDisk.Mkdir(path)
}

func (d *simulatedDisk) afterPowerCut() map[string][]byte {
	contents := map[string][]byte{}
	for path, file := range d.durable {
		_, inDirectory := d.durable[filepath.Dir(path)]
		if _, inRoot := d.durable[d.root]; file != nil && inDirectory && inRoot {
			contents[strings.TrimPrefix(path, d.root+"/")] = file.synced
		}
	}
	return contents
}

const lifePolls, prunedBefore = 10, 7

// live appends, seals, checkpoints, compacts and prunes until a step fails. It returns the acknowledged polls.
func live(dir string, disk vfs.Disk) (acknowledged int) {
	for n := range lifePolls {
		if poll(small(dir, disk), n) != nil {
			return n
		}
		if n == 4 && small(dir, disk).Compact() != nil {
			return n + 1
		}
		if n == prunedBefore {
			if err := prune(small(dir, disk), at(n)); err != nil {
				return n + 1
			}
		}
	}
	return lifePolls
}

// carryOn checks that a database holds every acknowledged poll and at most one
// more, each whole, and that it then takes further polls.
func carryOn(t *testing.T, dir string, acknowledged int, warn func(string, ...any)) {
	t.Helper()
	stored, from := 0, 0
	if view, err := db.Read(dir); err == nil && view.Class("a") != nil {
		stored = int(view.Class("a").Polls.Count)
		if found, err := repair.Check(dir, warn); len(found) > 0 || err != nil {
			t.Fatalf("check found %v, %v", found, err)
		}
	}
	if stored != acknowledged && stored != acknowledged+1 {
		t.Fatalf("%d polls were acknowledged, and %d are stored", acknowledged, stored)
	}
	if stored > prunedBefore {
		from = prunedBefore
	}
	for n := stored; n < stored+5; n++ {
		must(t, poll(newWriter(dir, db.Options{Disk: quickDisk{}, Warn: warn}), n))
	}
	if got, _, err := tauOutput(tau.Query{Dir: dir, From: new(at(from))}); err != nil || got != expected(from, stored+5) {
		t.Fatalf("after %d polls: %v\n%s", stored, err, got)
	}
	checkClean(t, dir)
}

func TestEachStepFailsInTurn(t *testing.T) {
	for name, dead := range map[string]bool{"and the writer cleans up": false, "and the writer is killed": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := filepath.Join(t.TempDir(), "db")
			for failAt := 1; ; failAt += every(13) {
				must(t, os.RemoveAll(dir))
				disk := newSimulatedDisk(dir, failAt, dead)
				acknowledged := live(dir, disk)
				powerCut := disk.afterPowerCut()
				carryOn(t, dir, acknowledged, t.Fatalf)
				restore(t, dir, powerCut)
				carryOn(t, dir, acknowledged, quiet) // the marker is not synced, so the torn commit may be set aside
				if disk.step < failAt {
					if acknowledged != lifePolls || failAt < 100 {
						t.Fatalf("without a fault, %d polls took %d steps", acknowledged, disk.step)
					}
					return
				}
			}
		})
	}
}

func TestTheLastCommitIsCutAtEveryByte(t *testing.T) {
	t.Parallel()
	dir := polled(t, 5)
	before := files(t, dir)
	must(t, poll(small(dir, quickDisk{}), 5))
	after := files(t, dir)
	after["manifest.json.tmp"] = after["manifest.json"]
	delete(after, "manifest.json")
	delete(after, "commit-6.json")
	cuts := 0
	for path, content := range after {
		for size := len(before[path]); size < len(content); size += every(37) {
			torn := maps.Clone(before)
			maps.Copy(torn, after)
			torn[path] = content[:size]
			restore(t, dir, torn)
			if got := history(t, dir); got != expected(0, 5) {
				t.Fatalf("with %d bytes of %s:\n%s", size, path, got)
			}
			must(t, poll(small(dir, quickDisk{}), 5))
			if got := history(t, dir); got != expected(0, 6) {
				t.Fatalf("after appending to %d bytes of %s:\n%s", size, path, got)
			}
			cuts++
		}
	}
	if cuts < 1000/every(37) {
		t.Errorf("the commit had only %d bytes", cuts)
	}
}

func TestAFailureSaysWhetherTheChangeIsCommitted(t *testing.T) {
	dir := polled(t, 2)
	original, told := files(t, dir), 0
	for failAt, over := 1, false; !over; failAt++ {
		restore(t, dir, original)
		disk := newSimulatedDisk(dir, failAt, false)
		err := poll(small(dir, disk), 2)
		_, saysSo := errors.AsType[*txn.Committed](err)
		if stored := history(t, dir) == expected(0, 3); stored != (err == nil || saysSo) {
			t.Fatalf("step %d: stored %v, %v", failAt, stored, err)
		}
		if saysSo {
			told++
		}
		over = disk.step < failAt
	}
	if told == 0 {
		t.Error("no step failed after the commit")
	}
}
