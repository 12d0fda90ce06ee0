package nuplot

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"image/png"
	"io"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/stream"
)

func collected(t rapid.TB, top int, events []*stream.Event, end stream.Time) (*Chart, error) {
	collector, err := NewCollector([]string{"x"}, Options{Top: top})
	if err != nil {
		t.Fatal(err)
	}
	sink := flow.FromStream(collector)
	for _, e := range slices.Concat([]*stream.Event{stream.NewBegin(0, "", false)}, events, []*stream.Event{{Time: end, Op: stream.End}}) {
		if err := sink.Write(e); err != nil {
			t.Fatal(err)
		}
	}
	return collector.chart(time.UTC, fault.Quiet)
}

func create(t stream.Time, key string, x int) *stream.Event {
	return &stream.Event{Time: t, Op: stream.Create, Key: key, Set: []stream.Attr{{Name: "x", Value: fmt.Append(nil, x)}}}
}

func valueAt(line Line, t stream.Time) float64 {
	v := math.NaN()
	for _, step := range line.Steps {
		if step.Time <= t {
			v = step.Value
		}
	}
	return v
}

func TestLinesFollowTheStatesOfTheTopRecords(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const end = 12
		var events []*stream.Event
		var states []map[string]float64
		live, peaks := map[string]float64{}, map[string]float64{}
		for now := range stream.Time(end) {
			for range rapid.IntRange(0, 3).Draw(t, "deltas") {
				key, x := rapid.StringMatching("r:[a-e]").Draw(t, "key"), rapid.IntRange(-4, 9).Draw(t, "x")
				if live[key], events = float64(x), append(events, create(now, key, x)); x%4 == 3 {
					delete(live, key)
					events = append(events, &stream.Event{Time: now, Op: stream.Delete, Key: key})
				}
			}
			for key, x := range live {
				if old, ok := peaks[key]; !ok || x > old {
					peaks[key] = x
				}
			}
			states = append(states, maps.Clone(live))
		}
		top, want := rapid.IntRange(1, 4).Draw(t, "top"), slices.Sorted(maps.Keys(peaks))
		slices.SortStableFunc(want, func(a, b string) int { return int(peaks[b] - peaks[a]) })
		want = slices.Sorted(slices.Values(want[:min(top, len(want))]))

		chart, err := collected(t, top, events, end)
		if len(want) == 0 && err != nil {
			return
		}
		if err != nil || len(chart.Lines) != len(want) || (len(chart.Notes) > 0) != (len(peaks) > top) {
			t.Fatalf("got %v, %v; want the lines %v", chart, err, want)
		}
		for i, line := range chart.Lines {
			for now, state := range states {
				x, isLive := state[want[i]]
				if got := valueAt(line, stream.Time(now)); line.Label != want[i] || isLive && got != x || !isLive && !math.IsNaN(got) {
					t.Fatalf("at %d, %s is %v; want %s of %v", now, line.Label, got, want[i], state)
				}
			}
		}
	})
}

func TestThinningKeepsSpikes(t *testing.T) {
	const end = 100_000
	var events []*stream.Event
	for now := range stream.Time(end) {
		events = append(events, create(now, "r:a", int(now%7)))
	}
	events[31_415], events[92_653] = create(31_415, "r:a", 99), create(92_653, "r:a", -99)
	chart, err := collected(t, 1, events, end)
	if err != nil {
		t.Fatal(err)
	}
	line := chart.Lines[0]
	if !line.Thinned || len(line.Steps) > 4*sliversPerChart || valueAt(line, 31_415) != 99 || valueAt(line, 92_653) != -99 {
		t.Errorf("%d steps, with the spikes at %v and %v", len(line.Steps), valueAt(line, 31_415), valueAt(line, 92_653))
	}
}

func labels(ticks []tick) string {
	var all []string
	for _, t := range ticks {
		all = append(all, strings.TrimSpace(t.label+" "+t.context))
	}
	return strings.Join(all, "|")
}

func between(low, high float64) *Chart {
	return &Chart{To: 2, Zone: time.UTC, Lines: []Line{{Label: "r:a", Steps: []Step{{Value: low}, {Time: 1, Value: high}}}}}
}

func TestValueLabels(t *testing.T) {
	for want, chart := range map[string]*Chart{
		"0.1|0.15|0.2|0.25|0.3": between(0.1, 0.3),
		"0|0.5|1":               between(0, 0),
		"-5|0|5|10":             between(-3, 7),
		"90|95|100|105|110":     between(100, 100),
		"0|200M|400M|600M":      between(1, 590e6),
		"0|0.5G|1G|1.5G":        between(1, 1.2e9),
		"1000001|1000001.5|1000002|1000002.5|1000003": between(1000001, 1000003),
	} {
		if got := labels(chart.frame().values.axis(4).ticks); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAnyWindowAndValuesCanBeDrawn(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.Float64Range(-largest, largest)
		chart := between(values.Draw(t, "a"), values.Draw(t, "b"))
		chart.From = stream.Time(rapid.Int64Range(int64(stream.MinTime), int64(stream.MaxTime)-1).Draw(t, "from"))
		chart.To = stream.Time(rapid.Int64Range(int64(chart.From)+1, int64(stream.MaxTime)).Draw(t, "to"))
		chart.Lines[0].Steps[0].Time, chart.Lines[0].Steps[1].Time = chart.From, chart.To
		intervals := rapid.IntRange(2, 100).Draw(t, "intervals")
		if axis := chart.frame().values.axis(intervals); len(axis.ticks) < 2 || len(axis.ticks) > intervals+1 || axis.low >= axis.high {
			t.Fatalf("the value axis is %v", axis)
		}
		if ticks := chart.timeTicks(intervals); len(ticks) == 0 || len(ticks) > intervals {
			t.Fatalf("the time axis is %v", ticks)
		}
		if err := chart.WriteText(io.Discard, 30, 4, true); err != nil {
			t.Fatal(err)
		}
	})
}

func TestHoursStayRoundThroughDaylightSaving(t *testing.T) {
	zone, err := clock.Zone("Europe/Oslo")
	if err != nil {
		t.Fatal(err)
	}
	from := stream.TimeOf(time.Date(2024, 3, 30, 18, 0, 0, 0, zone))
	chart := Chart{From: from, To: from + 24*clock.Hour, Zone: zone}
	if got, want := labels(chart.timeTicks(5)), "18:00 2024-03-30|00:00 2024-03-31|06:00|12:00|18:00"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTextStaysTextInSVG(t *testing.T) {
	chart := between(1, 2)
	chart.Title, chart.Lines[0].Label = `$x^2$ & "y"`, "r:</text><b>\x1b\ufffe\n"
	svg, err := chart.Image("svg", 600, 300)
	if err != nil {
		t.Fatal(err)
	}
	var texts []string
	for decoder := xml.NewDecoder(bytes.NewReader(svg)); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
		if text, ok := token.(xml.CharData); ok {
			texts = append(texts, string(text))
		}
	}
	if !slices.Contains(texts, chart.Title) || !slices.Contains(texts, `r:</text><b>\u001b\ufffe\u000a`) {
		t.Errorf("the texts are %q", texts)
	}
}

func TestPNGShowsTheLineAndItsGap(t *testing.T) {
	chart := between(5, math.NaN())
	file, err := chart.Image("png", 601, 303)
	if err != nil {
		t.Fatal(err)
	}
	image, err := png.Decode(bytes.NewReader(file))
	if err != nil || image.Bounds().Dx() != 601 || image.Bounds().Dy() != 303 {
		t.Fatalf("the image is %v, %v", image.Bounds(), err)
	}
	for x, want := range map[int]bool{200: true, 450: false} {
		hasBlue := false
		for y := range 303 {
			red, _, blue, _ := image.At(x, y).RGBA()
			hasBlue = hasBlue || blue > 2*red
		}
		if hasBlue != want {
			t.Errorf("a line at x=%d: %v", x, hasBlue)
		}
	}
}

func TestALineBreaksWhileItsClassIsUnobserved(t *testing.T) {
	set := func(at stream.Time, op stream.Op, key, x string) *stream.Event {
		return &stream.Event{Time: at, Op: op, Key: key, Set: []stream.Attr{{Name: "x", Value: []byte(x)}}}
	}
	chart, err := collected(t, 2, []*stream.Event{
		set(0, stream.Create, "h:a", "1"), set(0, stream.Create, "q:a", "2"),
		stream.Unobserved{"h"}.Mark(10), set(20, stream.Update, "h:a", "3"), stream.Unobserved{}.Mark(50),
	}, 100)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, line := range chart.Lines {
		for _, step := range line.Steps {
			got = append(got, fmt.Sprint(line.Label, " ", int64(step.Time), " ", step.Value))
		}
	}
	if want := []string{"h:a 0 1", "h:a 10 NaN", "h:a 50 3", "q:a 0 2"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
