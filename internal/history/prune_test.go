package history_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/rewrite"
	"github.com/deltapipe/deltapipe/internal/operator/tau"
	"github.com/deltapipe/deltapipe/internal/testkit/buckettest"
	"github.com/deltapipe/deltapipe/stream"
)

func TestVersionsOutliveSealingAndPruning(t *testing.T) {
	dir := polled(t, 21)
	must(t, small(dir, quickDisk{}).Compact())
	must(t, prune(small(dir, quickDisk{}), at(20)))
	must(t, poll(small(dir, quickDisk{}), 21))
	must(t, prune(small(dir, quickDisk{}), at(22)))
	must(t, poll(small(dir, quickDisk{}), 22))
	state, err := read(t, dir).StateAt("a", stream.MaxTime, &db.Scan{})
	must(t, err)
	if state.Version("a:1") != 23 || state.Version("a:even") != 12 {
		t.Errorf("the versions are %d and %d", state.Version("a:1"), state.Version("a:even"))
	}
}

func TestPruneLeavesNothingEarlierAndKeepsLaterAnswers(t *testing.T) {
	const polls = 14
	original := files(t, polled(t, polls))
	dir := filepath.Join(t.TempDir(), "db")
	for before := range polls {
		restore(t, dir, original)
		must(t, prune(small(dir, quickDisk{}), at(before)))
		checkClean(t, dir)
		for from := range polls {
			got, _, err := tauOutput(tau.Query{Dir: dir, From: new(at(from))})
			if from < before && !strings.Contains(fmt.Sprint(err), "was pruned") || from >= before && got != expected(from, polls) {
				t.Fatalf("pruned before poll %d, from poll %d: %v\n%s", before, from, err, got)
			}
			if holders := filesWith(t, dir, fmt.Sprintf(`{"n":%d}`, from)); from < before-1 && len(holders) > 0 {
				t.Fatalf("pruned before poll %d, poll %d is in %v", before, from, holders)
			}
		}
		if got := history(t, dir); got != expected(before, polls) {
			t.Fatalf("pruned before poll %d:\n%s", before, got)
		}
		if removals, _, err := (rewrite.Pruning{Before: at(before)}).Plan(read(t, dir)); len(removals) > 0 || err != nil {
			t.Fatalf("pruned before poll %d, there is still %v: %v", before, removals, err)
		}
	}
}

func TestAFollowerGoesOnThroughPrunes(t *testing.T) {
	dir := polled(t, 1)
	w, view := small(dir, quickDisk{}), read(t, dir)
	follower, _, err := view.Seek("B", stream.MaxTime, &db.Scan{})
	must(t, err)
	for n := 1; n < 20; n++ {
		must(t, poll(w, n))
		must(t, prune(w, at(n-n%7)))
		must(t, prune(w, at(n-n%3)))
		view, err = view.Newer()
		must(t, err)
		follower.Extend(view)
		if got, err := drain(follower); got != fmt.Sprint(n) || err != nil {
			t.Fatalf("after poll %d it got %q, %v", n, got, err)
		}
	}
	must(t, poll(w, 20))
	must(t, poll(w, 21))
	must(t, prune(w, at(21)))
	follower.Extend(read(t, dir))
	if got, err := drain(follower); !strings.Contains(fmt.Sprint(err), "was pruned past") {
		t.Errorf("having missed a poll, it got %q, %v", got, err)
	}
}

func TestRepairFindsAPruneThatItsManifestLacks(t *testing.T) {
	dir := polled(t, 3)
	must(t, prune(small(dir, quickDisk{}), at(2)))
	segments := files(t, dir)
	for name := range segments {
		if !strings.Contains(name, "/") {
			delete(segments, name)
		}
	}
	restore(t, dir, segments)
	must(t, small(dir, quickDisk{}).Repair(quiet))
	if got, _, err := tauOutput(tau.Query{Dir: dir, At: new(at(0))}); !strings.Contains(fmt.Sprint(err), "was pruned") {
		t.Errorf("got %v\n%s", err, got)
	}
}

// A prune that took long would never win against a frequent poll.
func TestAPruneInABucketReadsNoLaterSegment(t *testing.T) {
	memory := &buckettest.Memory{}
	must(t, small(polled(t, 100), quickDisk{}).Backup(urlOf(memory)))
	url, requests := mishap{}.at(1000, memory)
	must(t, prune(small(url, nil), at(1)))
	if got := history(t, urlOf(memory)); got != expected(1, 100) || requests.Load() > 25 {
		t.Errorf("%d requests left\n%s", requests.Load(), got)
	}
}
