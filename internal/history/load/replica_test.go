package load_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/history/load"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/header"
	"github.com/deltapipe/deltapipe/internal/operator/tau"
	"github.com/deltapipe/deltapipe/internal/testkit/dbtest"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

func quickWriter(dir string) *db.Writer {
	return db.NewWriter(dir, db.Options{Create: true, Disk: dbtest.QuickDisk{}, SealAfter: 400})
}

// A source is a database whose classes are polled or edited at random, with outages.
type source struct {
	*rapid.T
	dir    string
	now    stream.Time
	stale  string
	writer *db.Writer
}

func (s *source) commit() {
	s.now += rapid.SampledFrom([]stream.Time{0, 60, 60, 60, 60, 900}).Draw(s.T, "pause") * stream.Second
	name := rapid.SampledFrom([]string{"polled", "polled", "polled", "other", "edited"}).Draw(s.T, "class")
	streamtest.Must(s, s.writer.Update(func(tx *db.Tx) error {
		class, err := tx.Class(name)
		streamtest.Must(s, err)
		key, n := fmt.Sprint(name, ":", rapid.IntRange(1, 2).Draw(s.T, "id")), rapid.IntRange(0, 3).Draw(s.T, "n")
		switch {
		case n == 0 && class.Has(key):
			err = class.Delete(s.now, key)
		case n < 3 || !class.Meta.Started:
			err = class.Put(s.now, key, fmt.Appendf(nil, `{"n":%d}`, n))
		}
		if err != nil || name == "edited" {
			return err
		}
		if name == "polled" && s.stale != "" {
			class.Meta.Settings = ledger.Settings{ledger.StaleSetting: {s.stale}}
		}
		return class.Poll(s.now)
	}))
}

// follow returns the lines of a follower that sees some more commits.
func (s *source) follow(from *stream.Time, commits int) []string {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	var text strings.Builder
	out := stream.NewWriter(&text)
	streamtest.Must(s, tau.Run(ctx, tau.Query{Dir: s.dir, From: from, Follow: true, Zone: time.UTC}, stream.SinkFunc(func(e *stream.Event) error {
		for ; header.IsPresent(e) && commits > 0; commits-- {
			s.commit()
		}
		if commits == 0 {
			stop()
		}
		return out.Write(e)
	}), fault.Quiet))
	return slices.Collect(strings.Lines(text.String()))
}

func appendText(t streamtest.T, dir string, lines []string) error {
	in := stream.NewReader(strings.NewReader(strings.Join(lines, "")))
	begin, err := in.Next()
	streamtest.Must(t, err)
	return load.Append(quickWriter(dir), begin, in, load.Options{})
}

// history returns a class's changes and unobserved times, until long after its last commit.
func history(t streamtest.T, dir, class string, until stream.Time) (lines []string) {
	var text strings.Builder
	q := tau.Query{Dir: dir, From: new(stream.Time(0)), To: &until, Now: until, Zone: time.UTC, Filter: tau.Filter{Classes: []string{class}}}
	streamtest.Must(t, tau.Run(context.Background(), q, stream.NewWriter(&text), fault.Quiet))
	events := streamtest.Parse(t, text.String())
	var before string
	steps := streamtest.Replay(events)
	for i, step := range steps {
		if state := streamtest.Encode(step.State); state != before && (i+1 == len(steps) || steps[i+1].Time > step.Time) {
			lines, before = append(lines, fmt.Sprint(step.Time, state)), state
		}
	}
	for _, e := range events {
		if unobserved, isMark := e.Unobserved(); isMark {
			lines = append(lines, fmt.Sprint(e.Time, unobserved))
		}
	}
	return lines
}

func TestAReplicaThatIsCutOffAnywhereResumesExactly(t *testing.T) {
	streamtest.Check(t, func(rt *rapid.T) {
		s, replica := &source{T: rt, dir: t.TempDir(), now: streamtest.Start}, t.TempDir()
		s.writer, s.stale = quickWriter(s.dir), rapid.SampledFrom([]string{"", "", "2m"}).Draw(rt, "--stale")
		s.commit()
		for range rapid.IntRange(0, 3).Draw(rt, "restarts") {
			lines := s.follow(new(stream.Time(0)), rapid.IntRange(0, 5).Draw(rt, "commits while it runs"))
			if err := appendText(rt, replica, lines[:rapid.IntRange(1, len(lines)).Draw(rt, "lines")]); !errors.Is(err, stream.ErrCutShort) {
				streamtest.Must(rt, err)
			}
			for range rapid.IntRange(0, 5).Draw(rt, "commits while it is down") {
				s.commit()
			}
		}
		s.stale = rapid.SampledFrom([]string{s.stale, "3m"}).Draw(rt, "new --stale")
		streamtest.Must(rt, appendText(rt, replica, s.follow(new(stream.Time(0)), rapid.IntRange(0, 5).Draw(rt, "last commits"))))
		for _, class := range []string{"polled", "other", "edited"} {
			until := s.now + 86400*stream.Second
			if got, want := history(rt, replica, class, until), history(rt, s.dir, class, until); !slices.Equal(got, want) {
				rt.Fatalf("the replica has %q\nwant %q", got, want)
			}
		}
	})
}
