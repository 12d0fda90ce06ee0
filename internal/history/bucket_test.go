package history_test

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/deltapipe/deltapipe/internal/base/bucket"
	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/repair"
	"github.com/deltapipe/deltapipe/internal/history/segment"
	"github.com/deltapipe/deltapipe/internal/operator/tau"
	"github.com/deltapipe/deltapipe/internal/testkit/buckettest"
)

func urlOf(memory *buckettest.Memory) string { return mount("s3", memory.Do) }

func polledBucket(t testing.TB, polls int) *buckettest.Memory {
	t.Helper()
	memory := &buckettest.Memory{}
	for n := range polls {
		must(t, poll(small(urlOf(memory), nil), n))
	}
	return memory
}

// A mishap is what becomes of one request.
type mishap struct {
	takesEffect bool
	fatal       bool // every later request fails too, as if the process or its network were gone
}

var mishaps = map[string]mishap{
	"it fails": {}, "its reply is lost": {takesEffect: true},
	"it and all later ones fail": {fatal: true}, "its reply is lost and all later ones fail": {takesEffect: true, fatal: true},
}

// at returns a URL at which the nth request meets the mishap, and the count of requests.
func (m mishap) at(n int64, memory *buckettest.Memory) (string, *atomic.Int64) {
	var requests atomic.Int64
	return mount("s3", func(r bucket.Request) (bucket.Reply, error) {
		step := requests.Add(1)
		if step < n || step > n && !m.fatal {
			return memory.Do(r)
		}
		if step == n && m.takesEffect {
			_, _ = memory.Do(r)
		}
		return bucket.Reply{}, bucket.ErrUnanswered
	}), &requests
}

func TestEachRequestFailsInTurn(t *testing.T) {
	for name, mishap := range mishaps {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for failAt := int64(1); ; failAt += int64(every(11)) {
				memory := &buckettest.Memory{}
				url, requests := mishap.at(failAt, memory)
				acknowledged := live(url, nil)
				if view, err := db.Read(urlOf(memory)); !mishap.fatal && err == nil && view.Class("a") != nil && int(view.Class("a").Polls.Count) != acknowledged {
					t.Fatalf("request %d: a poll was stored and reported as failed", failAt)
				}
				carryOn(t, urlOf(memory), acknowledged, t.Fatalf)
				must(t, small(urlOf(memory), nil).Compact())
				if left := unlisted(memory); len(left) > 0 {
					t.Fatalf("request %d left %v", failAt, left)
				}
				if requests.Load() < failAt {
					if acknowledged != lifePolls || failAt < 50 {
						t.Fatalf("without a fault, %d polls took %d requests", acknowledged, failAt-1)
					}
					return
				}
			}
		})
	}
}

func TestAFailedReadIsNoDamage(t *testing.T) {
	t.Parallel()
	memory := polledBucket(t, 8)
	for failAt := int64(1); ; failAt++ {
		url, _ := mishap{fatal: true}.at(failAt, memory)
		got, _, err := tauOutput(tau.Query{Dir: url})
		if err == nil && got != expected(0, 8) || err != nil && !errors.Is(err, bucket.ErrUnanswered) {
			t.Fatalf("request %d: %v\n%s", failAt, err, got)
		}
		url, requests := mishap{fatal: true}.at(failAt, memory)
		found, err := repair.Check(url, t.Fatalf)
		if done := requests.Load() < failAt; len(found) > 0 || (err == nil) != done {
			t.Fatalf("request %d: check found %v, %v", failAt, found, err)
		} else if done {
			return
		}
	}
}

// meddled returns a URL at which something happens just before, or just after, the first write of the manifest.
func meddled(memory *buckettest.Memory, before func(), after func(error) error) string {
	var done atomic.Bool
	return mount("s3", func(r bucket.Request) (bucket.Reply, error) {
		if r.Verb != bucket.Put || r.Name != "manifest.json" || done.Swap(true) {
			return memory.Do(r)
		}
		before()
		reply, err := memory.Do(r)
		return reply, after(err)
	})
}

func TestALostReplyIsSettledAfterOthersHaveCommitted(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		before, after int // how many polls another writer commits
		reply         error
		want          string
	}{
		{0, 3, bucket.ErrUnanswered, "<nil>"},
		{0, 3, bucket.ErrCondition, "<nil>"}, // a proxy has repeated the request
		{2, 0, bucket.ErrUnanswered, "kept committing"},
		{101, 0, bucket.ErrCondition, "kept committing"},
		{0, 101, bucket.ErrUnanswered, "stored whole or not at all"},
	} {
		memory := polledBucket(t, 3)
		others := func(from, count int) {
			w := small(urlOf(memory), nil)
			for n := range count {
				must(t, poll(w, from+n))
			}
		}
		url := meddled(memory, func() { others(3, c.before) }, func(error) error { others(4, c.after); return c.reply })
		impatient := &writer{Writer: db.NewWriter(url, db.Options{SealAfter: 400})}
		if err := poll(impatient, 3); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%+v: %v", c, err)
		}
		if got := history(t, urlOf(memory)); got != expected(0, 3+max(c.before, 1)+c.after) {
			t.Errorf("%+v left\n%s", c, got)
		}
		if left := unlisted(memory); len(left) > 0 {
			t.Errorf("%+v left %v", c, left)
		}
	}
}

func TestAServerThatIgnoresAConditionIsRefused(t *testing.T) {
	for name, ignores := range map[string]func(string) bool{
		"both":          func(string) bool { return true },
		"If-None-Match": func(condition string) bool { return condition == bucket.Absent },
		"If-Match":      func(condition string) bool { return condition != bucket.Absent },
	} {
		for _, polls := range []int{0, 2} {
			if polls > 0 && name == "If-None-Match" { // only a new database needs that
				continue
			}
			memory := polledBucket(t, polls)
			before := memory.Objects()["manifest.json"]
			careless := mount("s3", func(r bucket.Request) (bucket.Reply, error) {
				if ignores(r.If) {
					r.If = ""
				}
				return memory.Do(r)
			})
			if err := poll(small(careless, nil), polls); !strings.Contains(fmt.Sprint(err), "ignores the condition") || !bytes.Equal(before, memory.Objects()["manifest.json"]) {
				t.Errorf("%s, after %d polls: %v", name, polls, err)
			}
		}
	}
}

func TestAPollMakesFewRequestsAndLeavesFewObjects(t *testing.T) {
	t.Parallel()
	memory, most := &buckettest.Memory{}, int64(0)
	const polls = 3 * graceWrites
	for n := range polls {
		if n%10 == 5 { // a writer dies with its objects uploaded
			dying := mount("s3", func(r bucket.Request) (bucket.Reply, error) {
				if r.Name == "manifest.json" && r.Verb == bucket.Put || r.Verb == bucket.Delete {
					return bucket.Reply{}, errors.New("killed")
				}
				return memory.Do(r)
			})
			if poll(small(dying, nil), n) == nil || len(unlisted(memory)) == 0 {
				t.Fatal("the dying writer left nothing")
			}
		}
		url, requests := mishap{}.at(1000, memory)
		must(t, poll(small(url, nil), n))
		most = max(most, requests.Load())
	}
	view, err := db.Read(urlOf(memory))
	must(t, err)
	// A poll retires about three objects: the pieces of two open segments, and notes.
	files := view.Class("a").Segments() + view.Class("B").Segments() + 3
	if objects := len(memory.Objects()); most > 25 || objects > files+4*graceWrites || len(unlisted(memory)) > 10 {
		t.Errorf("a poll made %d requests; %d files have %d objects, and %v are unlisted", most, files, objects, unlisted(memory))
	}
}

func TestALongOpenSegmentHasFewPieces(t *testing.T) {
	t.Parallel()
	memory := &buckettest.Memory{}
	w := db.NewWriter(urlOf(memory), db.Options{Create: true})
	for n := range 90 {
		must(t, w.Update(func(tx *db.Tx) error {
			class, err := tx.Class("a")
			must(t, err)
			return errors.Join(class.Put(at(n), "a:1", fmt.Appendf(nil, `{"n":"%020000d"}`, n)), class.Poll(at(n)))
		}))
		url, requests := mishap{}.at(1000, memory)
		if n%7 == 0 && (strings.Count(history(t, url), `"n"`) != n+1 || requests.Load() > 5) {
			t.Fatalf("after poll %d, a reader made %d requests", n, requests.Load())
		}
	}
}

func TestASlowReaderOutlastsItsObjects(t *testing.T) {
	t.Parallel()
	memory := polledBucket(t, 6)
	var once sync.Once
	slow := mount("s3", func(r bucket.Request) (bucket.Reply, error) {
		if r.Name != "manifest.json" {
			once.Do(func() {
				w := small(urlOf(memory), nil)
				for n := range graceWrites + 10 {
					must(t, poll(w, 6+n))
				}
			})
		}
		return memory.Do(r)
	})
	if got := history(t, slow); got != expected(0, 6) {
		t.Errorf("got\n%s", got)
	}
}

func TestAPruneSparesAReaderAndASweepSparesAWriter(t *testing.T) {
	memory := polledBucket(t, 12)
	var once sync.Once
	reading := mount("s3", func(r bucket.Request) (bucket.Reply, error) {
		if r.Name != "manifest.json" {
			once.Do(func() {
				if err := prune(small(urlOf(memory), nil), at(11)); err != nil {
					t.Error(err)
				}
			})
		}
		return memory.Do(r)
	})
	if got := history(t, reading); got != expected(0, 12) {
		t.Errorf("got\n%s", got)
	}
	// Between its commit and its sweep, another writer uploads the objects of the next commit.
	uploaded, swept, result := make(chan struct{}), make(chan struct{}), make(chan error)
	sweeping := meddled(memory, func() {}, func(err error) error {
		waiting := meddled(memory, func() { close(uploaded); <-swept }, func(err error) error { return err })
		go func() { result <- poll(small(waiting, nil), 12) }()
		<-uploaded
		return err
	})
	must(t, small(sweeping, nil).Compact())
	close(swept)
	must(t, <-result)
	checkClean(t, urlOf(memory))
}

func TestEachObjectIsDamagedInTurn(t *testing.T) {
	t.Parallel()
	whole := polledBucket(t, 8)
	err := small(urlOf(whole), nil).Erase("a:none", nil) // which leaves only the objects in use
	must(t, err)
	for name, content := range whole.Objects() {
		if !strings.HasPrefix(name, "objects.d/") {
			continue
		}
		flipped := bytes.Clone(content)
		flipped[len(flipped)/2] ^= 4
		for _, damaged := range [][]byte{nil, content[:len(content)/2], flipped} {
			memory := &buckettest.Memory{}
			for other, content := range whole.Objects() {
				if other != name {
					must(t, bucket.Store(memory.Do).Put(other, content, ""))
				} else if damaged != nil {
					must(t, bucket.Store(memory.Do).Put(other, damaged, ""))
				}
			}
			got, _, err := tauOutput(tau.Query{Dir: urlOf(memory)})
			if _, isDamage := errors.AsType[*segment.Damage](err); !isDamage && got != expected(0, 8) {
				t.Fatalf("%s: %v\n%s", name, err, got)
			}
			if found, err := repair.Check(urlOf(memory), t.Fatalf); len(found) != 1 || !strings.HasPrefix(found[0].File, "s3://test/") {
				t.Fatalf("%s: check found %v, %v", name, found, err)
			} else if said := found[0].Error(); !strings.Contains(said, "repair --into") || damaged == nil && !strings.Contains(said, name) {
				t.Fatalf("%s: %s", name, said)
			}
			dir := t.TempDir()
			must(t, repair.Into(urlOf(memory), dir, db.Options{Disk: quickDisk{}}))
			checkClean(t, dir)
		}
	}
}

func TestObjectsWithoutAManifestAreNotWrittenOver(t *testing.T) {
	memory := polledBucket(t, 3)
	must(t, bucket.Store(memory.Do).Delete("manifest.json"))
	if err := poll(small(urlOf(memory), nil), 3); !strings.Contains(fmt.Sprint(err), "restore that from the bucket's versions") {
		t.Errorf("got %v", err)
	}
}

func TestCopiedFilesCanBeReadAndNotWritten(t *testing.T) {
	copied, published := t.TempDir(), bucketOf(t, files(t, polled(t, 8)))
	restore(t, copied, polledBucket(t, 8).Objects())
	for _, place := range []string{copied, mount("https", published.Do), urlOf(published)} {
		if got := history(t, place); got != expected(0, 8) {
			t.Errorf("%s:\n%s", place, got)
		}
		if err := poll(small(place, nil), 8); !strings.Contains(fmt.Sprint(err), "can only be read") {
			t.Errorf("writing to %s: %v", place, err)
		}
	}
}

func TestAPublishedDatabaseOfFormat1HasOnlyItsOpenSegments(t *testing.T) {
	url := mount("https", bucketOf(t, files(t, polledInFormat1(t, 8))).Do)
	if _, _, err := tauOutput(tau.Query{Dir: url}); !strings.Contains(fmt.Sprint(err), "run deltapipe convert") {
		t.Errorf("got %v", err)
	}
	if got := historyFrom(t, url, new(at(7))); got != expected(7, 8) {
		t.Errorf("got\n%s", got)
	}
}
