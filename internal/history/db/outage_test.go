package db_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/base/bucket"
	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/testkit/buckettest"
)

func copyOfBucket(t *testing.T, memory *buckettest.Memory) *buckettest.Memory {
	t.Helper()
	copied := &buckettest.Memory{}
	for name, content := range memory.Objects() {
		must(t, bucket.Store(copied.Do).Put(name, content, ""))
	}
	return copied
}

// Each job either ends as it does without a fault, or blames the server. It can then be run again.
func TestEachRequestOfUpkeepFailsInTurn(t *testing.T) {
	whole := polledBucket(t, 5)
	w, random := small(urlOf(whole), nil), rand.New(rand.NewPCG(1, 2))
	must(t, w.Begin())
	class, err := w.Class("a")
	must(t, err)
	for n := range 400 { // more than comes with the first request for a segment
		must(t, class.Put(at(5), fmt.Sprint("a:", n), fmt.Appendf(nil, `{"n":%d}`, random.Int64())))
	}
	must(t, errors.Join(class.Delete(at(6), "a:399"), class.Poll(at(6))))
	class.Meta.DeletedIDs = ledger.DeletedIDs{} // as the first release leaves it
	must(t, errors.Join(w.Commit(), w.Compact()))
	pollRange(t, urlOf(whole), 7, 8)

	outcome := func(memory *buckettest.Memory) string {
		checkClean(t, urlOf(memory))
		view, err := db.Read(urlOf(memory))
		must(t, err)
		return fmt.Sprint(view.Format(), view.Class("a").DeletedIDs, historyFrom(t, urlOf(memory), new(at(7))))
	}
	for name, job := range map[string]func(*db.Writer) error{
		"convert": func(w *db.Writer) error { return w.Convert(db.RowFormat+db.ColumnFormat-format, func(int, int) {}) },
		"prune":   func(w *db.Writer) error { return prune(w, at(7)) },
		"erase":   func(w *db.Writer) error { _, err := w.Erase("a:1", nil, false); return err },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			spared := copyOfBucket(t, whole)
			must(t, job(small(urlOf(spared), nil)))
			want := outcome(spared)
			for failAt, done := int64(1), false; !done; failAt++ {
				memory := copyOfBucket(t, whole)
				url, requests := mishap{}.at(failAt, memory)
				if err := job(small(url, nil)); err != nil {
					if !strings.Contains(err.Error(), bucket.ErrUnanswered.Error()) {
						t.Fatalf("request %d: %v", failAt, err)
					}
					must(t, job(small(urlOf(memory), nil)))
				}
				if got := outcome(memory); got != want {
					t.Fatalf("request %d left\n%.200s\nand not\n%.200s", failAt, got, want)
				}
				done = requests.Load() < failAt
			}
		})
	}
}

func TestAServerThatTurnsDownEveryConditionIsNamed(t *testing.T) {
	memory := polledBucket(t, 1)
	stubborn := db.Mount("s3", func(r bucket.Request) (bucket.Reply, error) {
		if r.If != "" {
			return bucket.Reply{}, bucket.ErrCondition
		}
		return memory.Do(r)
	})
	if err := poll(small(stubborn, nil), 1); !strings.Contains(fmt.Sprint(err), "turns down a write whose condition holds") {
		t.Errorf("got %v", err)
	}
}
