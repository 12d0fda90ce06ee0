package history_test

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
	"github.com/deltapipe/deltapipe/internal/testkit/dbtest"
)

func bucketOf(t *testing.T, objects map[string][]byte) *buckettest.Memory {
	t.Helper()
	memory := &buckettest.Memory{}
	for name, content := range objects {
		must(t, bucket.Store(memory.Do).Put(name, content, ""))
	}
	return memory
}

// Each job either ends as it does without a fault, or blames the server. It can then be run again.
func TestEachRequestOfUpkeepFailsInTurn(t *testing.T) {
	dir, whole := polled(t, 5), &buckettest.Memory{}
	w, random := small(dir, quickDisk{}), rand.New(rand.NewPCG(1, 2))
	must(t, w.change("a", func(class *ledger.Class) error {
		for n := range 400 { // more than comes with the first request for a segment
			must(t, class.Put(at(5), fmt.Sprint("a:", n), fmt.Appendf(nil, `{"n":%d}`, random.Int64())))
		}
		return errors.Join(class.Delete(at(6), "a:399"), class.Poll(at(6)))
	}))
	must(t, errors.Join(w.Compact(), poll(w, 7), dbtest.ToFormat1(dir), w.Backup(urlOf(whole))))

	outcome := func(memory *buckettest.Memory) string {
		checkClean(t, urlOf(memory))
		view, err := db.Read(urlOf(memory))
		must(t, err)
		return fmt.Sprint(view.Manifest.Format, view.Class("a").DeletedIDs, historyFrom(t, urlOf(memory), new(at(7))))
	}
	for name, job := range map[string]func(*writer) error{
		"convert": (*writer).Convert,
		"prune":   func(w *writer) error { return prune(w, at(7)) },
		"erase":   func(w *writer) error { return w.Erase("a:1", nil) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			spared := bucketOf(t, whole.Objects())
			must(t, job(small(urlOf(spared), nil)))
			want := outcome(spared)
			for failAt, done := int64(1), false; !done; failAt += int64(every(7)) {
				memory := bucketOf(t, whole.Objects())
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
	stubborn := mount("s3", func(r bucket.Request) (bucket.Reply, error) {
		if r.If != "" {
			return bucket.Reply{}, bucket.ErrCondition
		}
		return memory.Do(r)
	})
	if err := poll(small(stubborn, nil), 1); !strings.Contains(fmt.Sprint(err), "turns down a write whose condition holds") {
		t.Errorf("got %v", err)
	}
}
