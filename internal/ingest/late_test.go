package ingest_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/ingest"
	"github.com/deltapipe/deltapipe/internal/ingest/feed"
	"github.com/deltapipe/deltapipe/internal/ingest/source"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/partition"
	"github.com/deltapipe/deltapipe/internal/operator/tau"
	"github.com/deltapipe/deltapipe/internal/testkit/dbtest"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

// outcome returns a database's lines from a time on, in an order of their own, and what it knows of its classes.
func outcome(t *testing.T, dir string, from *stream.Time) (lines []string, metas []ledger.Meta) {
	t.Helper()
	var text strings.Builder
	query := tau.Query{Dir: dir, From: from, Zone: time.UTC, Now: stream.MaxTime}
	streamtest.Must(t, tau.Run(context.Background(), query, stream.NewWriter(&text), fault.Quiet))
	for _, e := range streamtest.Parse(t, text.String()) {
		slices.SortFunc(e.Set, func(a, b stream.Attr) int { return strings.Compare(a.Name, b.Name) })
		slices.Sort(e.Unset)
		lines = append(lines, fmt.Sprintf("%v %v %s %s %s", e.Time, e.Op, e.Key, e.Set, e.Unset))
	}
	slices.Sort(lines)
	view, err := db.Read(dir)
	streamtest.Must(t, err)
	for _, class := range view.Classes() {
		view.Class(class).Polls.Lag = 0 // which goes by the wall clock
		slices.Sort(view.Class(class).Nested.Sometimes)
		metas = append(metas, view.Class(class).Meta)
	}
	return lines, metas
}

func TestShuffledSnapshotsGiveTheOrderedHistory(t *testing.T) {
	for seed := range uint64(36) {
		if testing.Short() && seed%5 > 0 {
			continue
		}
		random, inputs := rand.New(rand.NewPCG(seed, 7)), newSite(t)
		options := ingest.Options{Class: "P", IDs: []string{"id"}, Records: "rows", TimeFrom: "at", Zone: time.UTC}
		options.Rules, _ = partition.Parse([]string{"ETF", "EAV", "EAO"}[seed%3])
		if seed%4 == 0 {
			options.ClassFrom = "kind"
		}
		var paths []string
		now := 1_700_000_000
		for n := range 10 + random.IntN(30) {
			var rows []string
			for id := range 5 {
				if random.IntN(4) > 0 || id < 2 && options.ClassFrom != "" {
					extra := []string{"", `,"x":{"y":1}`, `,"x":[1,2]`}[random.IntN(3)]
					rows = append(rows, fmt.Sprintf(`{"id":%d,"kind":"k%d","v":%d%s}`, id, id%2, random.IntN(2), extra))
				}
			}
			now += []int{60, 60, 60, 60, 60, 61, 9000}[random.IntN(7)]
			paths = append(paths, inputs.file(fmt.Sprint(n), fmt.Sprintf(`{"at":%d,"rows":[%s]}`, now, strings.Join(rows, ","))))
		}
		store := func(s *site, paths []string) {
			book := feed.Database(s.dir, db.Options{Disk: dbtest.QuickDisk{}, SealAfter: 300, Warn: t.Errorf})
			options.Warn = func(w fault.Warning) { t.Error(w.Text) }
			sources, err := source.Files(paths, nil)
			streamtest.Must(t, err)
			streamtest.Must(t, ingest.Run(t.Context(), options, book, sources))
		}
		ordered, shuffled := newSite(t), newSite(t)
		store(ordered, paths)
		options.Late = true
		random.Shuffle(len(paths), func(i, j int) { paths[i], paths[j] = paths[j], paths[i] })
		for batch := range slices.Chunk(paths, 1+random.IntN(12)) {
			store(shuffled, batch)
		}
		store(shuffled, paths) // which are all there
		for _, from := range []*stream.Time{nil, new(stream.Time(now-random.IntN(now-1_700_000_000)) * stream.Second)} {
			got, gotMetas := outcome(t, shuffled.dir, from)
			want, wantMetas := outcome(t, ordered.dir, from)
			if !slices.Equal(got, want) || !reflect.DeepEqual(gotMetas, wantMetas) {
				t.Fatalf("seed %d: got\n%s\n%+v\nwant\n%s\n%+v", seed, strings.Join(got, "\n"), gotMetas, strings.Join(want, "\n"), wantMetas)
			}
		}
	}
}
