package operator_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/operator/phi"
	"github.com/deltapipe/deltapipe/internal/operator/reduction"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

// A phiSpan is a DURATION, and the value of --every with the number of spans that then overlap.
type phiSpan struct {
	duration, every string
	overlap         int
}

var shortSpans = []phiSpan{{"s5", "", 1}, {"10s", "", 1}, {"s25", "", 1}, {"s7", "", 1}, {"m1", "", 1}, {"all", "", 1}, {"s10", "s5", 2}, {"s35", "s7", 5}, {"s30", "s10", 3}, {"s5", "s5", 1}}

// almostUTC has a new year 20 seconds into a generated history, so that --fold has something to cut.
// Its name is one that a later stage can look up.
var almostUTC = time.FixedZone("Etc/UTC", -20)

func drawPhi(t *rapid.T, paths []string) stage {
	s, _ := drawPhiOver(t, paths, shortSpans, almostUTC)
	return s
}

func drawPhiOver(t *rapid.T, paths []string, spans []phiSpan, zone *time.Location) (stage, phiModel) {
	span := rapid.SampledFrom(spans).Draw(t, "span")
	options := phi.Options{Duration: span.duration, Every: span.every, Zone: func(*stream.Event) (*time.Location, error) { return zone, nil }}
	m := phiModel{t: t, overlap: span.overlap, zone: zone}
	if span.duration != "all" {
		options.Align, options.Whole = rapid.Bool().Draw(t, "align"), rapid.IntRange(0, 3).Draw(t, "whole") == 3
		m.align, m.whole = options.Align, options.Whole || span.every != ""
		var err error
		m.step, err = clock.ParseDuration(cmp.Or(span.every, span.duration))
		streamtest.Must(t, err)
	}
	if fields := rapid.SampledFrom([]string{"", "hour", "", "weekday", "", "weekday,hour", "month,day"}).Draw(t, "fold"); fields != "" {
		options.Fold, m.fold = []string{fields}, strings.Split(fields, ",")
	}
	if len(paths) > 1 && !strings.HasPrefix(paths[1], paths[0]) && !strings.HasPrefix(paths[0], paths[1]) && rapid.IntRange(0, 2).Draw(t, "by") == 2 {
		m.by, options.By, paths = paths[0], paths[:1], slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return strings.HasPrefix(path, paths[0]) })
	}
	var results []string
	m.reducers, options.Args, results = drawReducers(t, paths, append([]string{"P1", "P25", "P99"}, reduction.OverTime.Names()...))
	if results = slices.DeleteFunc(results, func(path string) bool { return strings.Contains(path, ".ARG") || strings.HasSuffix(path, "SEEN") }); len(results) == 0 {
		results = []string{"a"} // a time is no number for a later stage
	}
	return stage{
		text:  fmt.Sprintf("phi %+v in %v", options, zone),
		build: func(out stream.Sink) (stream.Sink, error) { return phi.New(options, withoutNotes(out), fault.Quiet) },
		model: m.run,
		paths: results,
	}, m
}

// Each start is shortly before the clocks change, or else before a short month.
var calendarStarts = []struct{ zone, time string }{
	{"Europe/Oslo", "2024-03-30T22:10:00Z"}, {"Europe/Oslo", "2024-10-26T22:00:00Z"},
	{"Australia/Lord_Howe", "2024-04-06T12:00:00Z"}, {"Australia/Lord_Howe", "2024-10-05T12:30:00Z"},
	{"America/St_Johns", "2024-03-10T02:30:00Z"}, {"America/St_Johns", "2024-11-03T02:00:00Z"},
	{"America/Havana", "2024-03-10T01:00:00Z"}, {"America/Havana", "2024-11-03T01:00:00Z"},
	{"Asia/Kathmandu", "2024-01-31T10:00:00Z"},
}

// calendarScales stretch a generated second to six minutes, to an hour and to six hours.
var calendarScales = []struct {
	factor stream.Time
	spans  []phiSpan
}{
	{360, []phiSpan{{"all", "", 1}, {"m90", "", 1}, {"d1", "", 1}, {"h3", "m45", 4}, {"d1", "h6", 4}}},
	{3600, []phiSpan{{"all", "", 1}, {"w1", "", 1}, {"d3", "d1", 3}, {"w2", "w1", 2}}},
	{21600, []phiSpan{{"mo1", "", 1}, {"mo2", "mo1", 2}}},
}

func TestPhiFollowsTheCalendar(t *testing.T) {
	streamtest.Check(t, func(t *rapid.T) {
		start, scale := rapid.SampledFrom(calendarStarts).Draw(t, "start"), rapid.SampledFrom(calendarScales).Draw(t, "scale")
		zone, err := clock.Zone(start.zone)
		streamtest.Must(t, err)
		origin, err := clock.Parse(start.time, zone, 0)
		streamtest.Must(t, err)
		input := streamtest.HistoryOf(t, streamtest.Rules(t), drawRecord)
		for _, e := range input {
			e.Time = origin + (e.Time-streamtest.Start)*scale.factor
		}
		s, _ := drawPhiOver(t, inputPaths, scale.spans, zone)
		got, want := settledStates(modelOf(streamtest.Run(t, input, s.build))), settledStates(s.model(modelOf(input)))
		if !near(got, want) {
			t.Fatalf("%s on\n%s\nwrote %v\nand not %v", s.text, streamtest.Text(t, input), got, want)
		}
	})
}

func settledStates(h history) (states []any) {
	for _, l := range h {
		if !l.op.HasKey() {
			states = append(states, fmt.Sprint(l.time, l.op, l.seen.Unobserved), map[string]any(l.state))
		}
	}
	return states
}

func TestPhiWritesEachSpanOfALiveStreamAsSoonAsItIsOver(t *testing.T) {
	streamtest.Check(t, func(t *rapid.T) {
		input := streamtest.HistoryOf(t, streamtest.Rules(t), drawRecord)
		input[0] = stream.NewBegin(input[0].Time, "", true)
		s, m := drawPhiOver(t, inputPaths, shortSpans, almostUTC)
		var output []*stream.Event
		operator, err := s.build(stream.SinkFunc(func(e *stream.Event) error {
			output = append(output, e.Clone())
			return nil
		}))
		streamtest.Must(t, err)
		now := input[len(input)-1].Time
		replayed := slices.IndexFunc(input, func(e *stream.Event) bool { return e.Op > stream.State })
		input = slices.Insert(input, replayed, &stream.Event{Time: input[0].Time, Op: stream.Tick})
		for _, e := range append(slices.Clone(input[:len(input)-1]), &stream.Event{Time: now, Op: stream.Tick}) {
			streamtest.Must(t, operator.Write(e))
		}
		due := 0
		for n := 0; ; n++ {
			start, end := m.bounds(input[0].Time, n)
			if end > now {
				break
			}
			if start >= input[0].Time || !m.whole {
				due++
			}
		}
		got, want := settledStates(modelOf(output)), settledStates(s.model(modelOf(input)))
		if lines := 2 + 4*due; due > 0 && len(got) != lines || len(got) > lines || !near(got, want[:len(got)]) && due > 0 {
			t.Fatalf("%s on\n%s\nwrote %v\nand not the first %d spans of %v", s.text, streamtest.Text(t, input), got, due, want)
		}
	})
}

func TestRandomPipelinesLeaveOutUnobservedTime(t *testing.T) {
	streamtest.Check(t, func(t *rapid.T) {
		events, paths := streamtest.WithOutages(t, streamtest.HistoryOf(t, streamtest.Rules(t), drawRecord)), inputPaths
		if rapid.Bool().Draw(t, "filtered") {
			events = streamtest.Run(t, events, drawSigma(t, paths).build)
		}
		for _, draw := range rapid.SliceOfN(rapid.SampledFrom([]stageDrawer{drawPhi, drawPhi, drawPsi}), 1, 3).Draw(t, "chain") {
			s, input := draw(t, paths), events
			events, paths = streamtest.Run(t, input, s.build), s.paths
			if got, want := settledStates(modelOf(events)), settledStates(s.model(modelOf(input))); !near(got, want) {
				t.Fatalf("%s on\n%s\nwrote %v\nand not %v", s.text, streamtest.Text(t, input), got, want)
			}
		}
	})
}
