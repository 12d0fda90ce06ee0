package history_test

import (
	"bytes"
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/deltapipe/deltapipe/internal/base/bucket"
	"github.com/deltapipe/deltapipe/internal/history/backup"
	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/history/manifest"
	"github.com/deltapipe/deltapipe/internal/history/remote"
	"github.com/deltapipe/deltapipe/internal/history/repair"
	"github.com/deltapipe/deltapipe/internal/history/rewrite"
	"github.com/deltapipe/deltapipe/internal/history/segment"
	"github.com/deltapipe/deltapipe/internal/history/vfs"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/testkit/buckettest"
	"github.com/deltapipe/deltapipe/internal/testkit/dbtest"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

var must = streamtest.Must

type quickDisk = dbtest.QuickDisk

// A writer is one user of a database, with all the commands.
type writer struct {
	*db.Writer
	options db.Options
}

// small makes segments so short that a few polls seal one.
func small(dir string, disk vfs.Disk) *writer { return newWriter(dir, db.Options{Disk: disk}) }

func newWriter(dir string, options db.Options) *writer {
	options.Create, options.Wait, options.SealAfter = true, time.Minute, cmp.Or(options.SealAfter, 400)
	return &writer{db.NewWriter(dir, options), options}
}

func (w *writer) warning(warn func(string, ...any)) db.Options {
	options := w.options
	options.Warn = warn
	return options
}

func (w *writer) Backup(target string) error { return backup.Run(w.Place, target, w.options) }

func (w *writer) Restore(source string, replace bool) error {
	return backup.Restore(source, w.Place, replace, w.options)
}

func (w *writer) Repair(report func(string, ...any)) error {
	return repair.Run(w.Place, w.warning(report))
}

func (w *writer) Erase(key string, path *record.Selector) error {
	_, err := rewrite.Record(key, path).Erase(w.Writer)
	return err
}

func (w *writer) EraseClass(class string) error {
	_, err := rewrite.Target{Class: class}.Erase(w.Writer)
	return err
}

// change commits a change to one class.
func (w *writer) change(name string, change func(*ledger.Class) error) error {
	return w.Update(func(tx *db.Tx) error {
		class, err := tx.Class(name)
		if err != nil {
			return err
		}
		return change(class)
	})
}

func prune(w *writer, before stream.Time) error { return rewrite.Pruning{Before: before}.Run(w.Writer) }

// every is 1, or under -short the step with which an exhaustive test takes a sample instead.
func every(step int) int {
	if testing.Short() {
		return step
	}
	return 1
}

// inEachFormat runs a test on databases as they are written today, and on those of format 1.
func inEachFormat(t *testing.T, test func(t *testing.T, polled func(testing.TB, int) string)) {
	t.Run("format 2", func(t *testing.T) { test(t, polled) })
	t.Run("format 1", func(t *testing.T) { test(t, polledInFormat1) })
}

func polledInFormat1(t testing.TB, polls int) string {
	t.Helper()
	dir := polled(t, polls)
	must(t, dbtest.ToFormat1(dir))
	return dir
}

// segmentText returns what can be read of a segment's file, and nothing for any other file.
func segmentText(path string) []byte {
	if _, ok := segment.ParseName(filepath.Base(path)); !ok {
		return nil
	}
	text, _, _ := segment.Salvage(vfs.Dir{}, path)
	return text
}

var (
	mounted sync.Map
	mounts  atomic.Int64
)

func init() {
	remote.FirstPause = 0
	remote.Connect = func(url string) bucket.Store {
		store, _ := mounted.Load(url)
		return store.(bucket.Store)
	}
}

// mount returns a new URL for a store. Whoever uses it has fetched nothing yet, as if in a process of its own.
func mount(scheme string, store bucket.Store) string {
	url := fmt.Sprintf("%s://test/%d", scheme, mounts.Add(1))
	mounted.Store(url, store)
	return url
}

// graceWrites is how many commits a retired object outlasts.
const graceWrites = 100

// unlisted returns the objects that a bucket's manifest neither uses nor has retired.
func unlisted(memory *buckettest.Memory) (names []string) {
	objects := memory.Objects()
	for name := range objects {
		if object, ok := strings.CutPrefix(name, "objects.d/"); ok && !bytes.Contains(objects["manifest.json"], []byte(`"`+object+`"`)) {
			names = append(names, name)
		}
	}
	return names
}

// dropAncestry leaves a database as a release without one would have.
func dropAncestry(dir string) error {
	return dbtest.EditManifest(dir, func(m *manifest.Manifest) error {
		m.Ancestry = manifest.Ancestry{}
		return nil
	})
}
