package history_test

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/repair"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/operator/tau"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

func at(poll int) stream.Time { return streamtest.Start + stream.Time(poll)*60*stream.Second }

// poll commits the nth snapshot of two classes at once.
func poll(w *writer, n int) error { return w.Update(func(tx *db.Tx) error { return pollIn(tx, n) }) }

func pollIn(tx *db.Tx, n int) error {
	for _, name := range []string{"a", "B"} {
		class, err := tx.Class(name)
		if err == nil {
			err = class.Put(at(n), name+":1", fmt.Appendf(nil, `{"n":%d}`, n))
		}
		if err == nil && name == "a" && n%2 == 0 {
			err = class.Put(at(n), "a:even", []byte(`{}`))
			class.Notes.Seen = map[string]stream.Time{"a:even": at(n)}
		} else if err == nil && name == "a" && n > 0 {
			err = class.Delete(at(n), "a:even")
		}
		if err == nil {
			err = class.Poll(at(n))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func polled(t testing.TB, polls int) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "db")
	for n := range polls {
		must(t, poll(small(dir, quickDisk{}), n))
	}
	return dir
}

// tauOutput returns the output so far, even when it fails, and the warnings.
func tauOutput(q tau.Query) (output, warnings string, err error) {
	var text strings.Builder
	out := stream.NewWriter(&text)
	q.Zone, q.Now = time.UTC, at(1000)
	err = tau.Run(context.Background(), q, out, func(w fault.Warning) {
		if w.Holds() {
			warnings += w.Text + "\n"
		}
	})
	_ = out.Flush() // a Builder cannot fail
	return classNotes.ReplaceAllString(text.String(), ""), warnings, err
}

// classNotes tell of the whole class, and not of the window that the tests compare.
var classNotes = regexp.MustCompile(`,"names":\[[^\]]*\]|,"(stale|stopped)":\{[^}]*\}`)

func history(t testing.TB, dir string) string {
	t.Helper()
	return historyFrom(t, dir, nil)
}

func historyFrom(t testing.TB, dir string, from *stream.Time) string {
	t.Helper()
	output, _, err := tauOutput(tau.Query{Dir: dir, From: from})
	must(t, err)
	return output
}

// expected is the history from one poll on, after a number of them, spelled without the database's help.
func expected(from, polls int) string {
	var text strings.Builder
	line := func(n int, rest string, args ...any) {
		fmt.Fprintf(&text, `{"t":%d,"op":%s}`+"\n", at(n)/stream.Second, fmt.Sprintf(rest, args...))
	}
	line(from, `"begin","v":1`)
	if from > 0 {
		line(from, `"state","key":"B:1","set":{"n":%d}`, from-1)
		line(from, `"state","key":"a:1","set":{"n":%d}`, from-1)
	}
	if from%2 == 1 {
		line(from, `"state","key":"a:even","set":{}`)
	}
	for n := from; n < polls; n++ {
		op := map[bool]string{true: "create", false: "update"}[n == 0]
		line(n, `%q,"key":"B:1","set":{"n":%d}`, op, n)
		line(n, `%q,"key":"a:1","set":{"n":%d}`, op, n)
		line(n, "%s", map[int]string{0: `"create","key":"a:even","set":{}`, 1: `"delete","key":"a:even"`}[n%2])
	}
	line(polls-1, `"tick"`)
	line(polls-1, `"end"`)
	return text.String()
}

func files(t testing.TB, dir string) map[string][]byte {
	t.Helper()
	contents := map[string][]byte{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			contents[path], err = os.ReadFile(filepath.Join(dir, path))
		}
		return err
	}))
	return contents
}

func quiet(string, ...any) {}

func isReceipt(path string) bool { return strings.HasPrefix(path, "commit-") }

func restore(t testing.TB, dir string, contents map[string][]byte) {
	t.Helper()
	must(t, os.RemoveAll(dir))
	for path, content := range contents {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, path)), 0o755))
		must(t, os.WriteFile(filepath.Join(dir, path), content, 0o644))
	}
}

func checkClean(t testing.TB, dir string) {
	t.Helper()
	if found, err := repair.Check(dir, t.Fatalf); len(found) > 0 || err != nil {
		t.Fatalf("check found %v, %v", found, err)
	}
}

func TestEveryWindowAcrossSegments(t *testing.T) {
	const polls = 30
	dir := polled(t, polls)
	for _, step := range []string{"as written", "compacted"} {
		for from := range polls {
			if got, _, err := tauOutput(tau.Query{Dir: dir, From: new(at(from))}); err != nil || got != expected(from, polls) {
				t.Fatalf("%s, from poll %d: %v\n%s", step, from, err, got)
			}
		}
		must(t, small(dir, quickDisk{}).Compact())
	}
	if view, _ := db.Read(dir); view.Class("a").Segments() < 5 || view.Class("a").Open != nil {
		t.Errorf("the segments are %+v", view.Class("a"))
	}
}

func TestALargeQuietClassIsNotCopied(t *testing.T) {
	dir := t.TempDir()
	w := small(dir, quickDisk{})
	for day := range 365 {
		must(t, w.Update(func(tx *db.Tx) error {
			class, err := tx.Class("c")
			must(t, err)
			for n := range 200 {
				must(t, class.Put(at(1440*day), fmt.Sprint("c:", n), []byte(`{"text":"never changes"}`)))
			}
			must(t, class.Poll(at(1440*day)))
			return nil
		}))
	}
	if view, _ := db.Read(dir); view.Class("c").Segments() != 2 {
		t.Errorf("a year took %d checkpoints", view.Class("c").Segments())
	}
}

func TestAViewSurvivesTheSealingOfItsOpenSegment(t *testing.T) {
	dir := polled(t, 3)
	view, err := db.Read(dir)
	must(t, err)
	for n := 3; n < 20; n++ {
		must(t, poll(small(dir, quickDisk{}), n))
	}
	state, err := view.StateAt("B", stream.MaxTime, &db.Scan{})
	must(t, err)
	if got, _ := state.Value("B:1"); string(got) != `{"n":2}` {
		t.Errorf("the view shows %s", got)
	}
}

func TestReadersAndBackupsSeeWholeCommitsWhileAWriterSeals(t *testing.T) {
	polls := 150 / every(4)
	dir := polled(t, 1)
	done := make(chan error, 1)
	go func() {
		var err error
		for n, w := 1, small(dir, quickDisk{}); n < polls && err == nil; n++ {
			err = poll(w, n)
		}
		done <- err
	}()
	for seen := 0; seen < polls; {
		copied := filepath.Join(t.TempDir(), "backup")
		must(t, small(dir, quickDisk{}).Backup(copied))
		checkClean(t, dir)
		checkClean(t, copied)
		for _, got := range []string{history(t, copied), history(t, dir)} {
			count := strings.Count(got, `"B:1"`)
			if count < seen || got != expected(0, count) {
				t.Fatalf("after %d polls:\n%s", seen, got)
			}
			seen = count
		}
	}
	must(t, <-done)
}

func TestWritersTakeTurns(t *testing.T) {
	dir := polled(t, 1)
	first := small(dir, quickDisk{})
	must(t, first.Update(func(*db.Tx) error {
		if err := db.NewWriter(dir, db.Options{}).Compact(); err == nil || !strings.Contains(err.Error(), "--wait") {
			t.Errorf("a second writer got %v", err)
		}
		if history(t, dir) != expected(0, 1) {
			t.Error("the lock kept a reader from the history")
		}
		return nil
	}))
	second := small(dir, quickDisk{})
	for n := 1; n < 20; n++ { // each must notice that what it has in memory is stale
		must(t, poll([]*writer{first, second, second}[n%3], n))
	}
	if got := history(t, dir); got != expected(0, 20) {
		t.Errorf("got\n%s", got)
	}
}

func TestClassesThatDifferInCaseGetDistinctDirectories(t *testing.T) {
	dir := t.TempDir()
	w := small(dir, quickDisk{})
	must(t, w.Update(func(tx *db.Tx) error {
		for _, name := range []string{"Pod", "pod"} {
			class, _ := tx.Class(name)
			must(t, class.Tick(at(0)))
		}
		return nil
	}))
	if view, _ := db.Read(dir); strings.EqualFold(view.Class("Pod").Dir, view.Class("pod").Dir) {
		t.Errorf("both are in %s", view.Class("pod").Dir)
	}
}
