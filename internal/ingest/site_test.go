package ingest_test

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/ingest"
	"github.com/deltapipe/deltapipe/internal/ingest/feed"
	"github.com/deltapipe/deltapipe/internal/ingest/source"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/operator/tau"
	"github.com/deltapipe/deltapipe/internal/testkit/dbtest"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

// A site is a database that takes one run after another, each as a new process would.
type site struct {
	t         *testing.T
	dir       string
	mutex     sync.Mutex
	warnings  []string
	sealAfter int64
	checked   int // deltas
}

func newSite(t *testing.T) *site { return &site{t: t, dir: filepath.Join(t.TempDir(), "db")} }

func (s *site) book() feed.Book {
	return feed.Database(s.dir, db.Options{SealAfter: s.sealAfter, Disk: dbtest.QuickDisk{}})
}

// runPaths stores files. Unless the options say otherwise, they hold class P and have their ids in id.
func (s *site) runPaths(options ingest.Options, paths ...string) error {
	options.Class, options.Zone = "P", cmp.Or(options.Zone, time.UTC)
	if options.IDs == nil {
		options.IDs = []string{"id"}
	}
	options.Warn = s.warn
	if err := options.Check(); err != nil {
		return err
	}
	sources, err := source.Files(paths, nil)
	streamtest.Must(s.t, err)
	return ingest.Run(context.Background(), options, s.book(), sources)
}

func (s *site) warn(w fault.Warning) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.warnings = append(s.warnings, w.Text)
}

func (s *site) file(name, text string) string {
	path := filepath.Join(s.t.TempDir(), name)
	streamtest.Must(s.t, os.WriteFile(path, []byte(text), 0o666))
	return path
}

// run stores texts as the files 1, 2 and so on.
func (s *site) run(options ingest.Options, texts ...string) error {
	paths := make([]string, len(texts))
	for i, text := range texts {
		paths[i] = s.file(fmt.Sprint(i+1), text)
	}
	return s.runPaths(options, paths...)
}

func (s *site) store(options ingest.Options, texts ...string) {
	s.t.Helper()
	streamtest.Must(s.t, s.run(options, texts...))
}

func (s *site) refuses(reason string, options ingest.Options, texts ...string) {
	s.t.Helper()
	if err := s.run(options, texts...); err == nil || !strings.Contains(err.Error(), reason) {
		s.t.Fatalf("%q: got %v, want an error with %q", texts, err, reason)
	}
}

// added checks the deltas that were stored since it was last called.
func (s *site) added(want ...string) {
	s.t.Helper()
	var text strings.Builder
	query := tau.Query{Dir: s.dir, Zone: time.UTC, Now: stream.MaxTime}
	streamtest.Must(s.t, tau.Run(context.Background(), query, stream.NewWriter(&text), fault.Quiet))
	deltas := slices.DeleteFunc(streamtest.Parse(s.t, text.String()), func(e *stream.Event) bool { return !e.Op.HasKey() })
	streamtest.Expect(s.t, deltas[s.checked:], want...)
	s.checked = len(deltas)
}

// holds checks a record's present value.
func (s *site) holds(key, want string) {
	s.t.Helper()
	view, err := db.Read(s.dir)
	streamtest.Must(s.t, err)
	name, _ := stream.SplitKey(key)
	class, err := view.StateAt(name, stream.MaxTime, &db.Scan{})
	streamtest.Must(s.t, err)
	if got, _ := class.Value(key); string(got) != want {
		s.t.Errorf("%s is %s, want %s", key, got, want)
	}
}

// warned checks the warnings since it was last called, each by a part of its text.
func (s *site) warned(parts ...string) {
	s.t.Helper()
	if !slices.EqualFunc(s.warnings, parts, strings.Contains) {
		s.t.Fatalf("got the warnings %q, want %q", s.warnings, parts)
	}
	s.warnings = nil
}

func at(seconds stream.Time, options ingest.Options) ingest.Options {
	options.Time = new(clock.Exactly(seconds * stream.Second))
	return options
}

func seconds(n stream.Time) *clock.Duration { return &clock.Duration{Fixed: n * stream.Second} }
