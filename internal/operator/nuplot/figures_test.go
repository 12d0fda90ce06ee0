package nuplot

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/stream"
)

// figureOf draws the paths n and m of the records of one moment, each given as the members of a line.
func figureOf(t rapid.TB, options Options, records []string) Figure {
	collector, err := NewCollector([]string{"n", "m"}, options)
	if err != nil {
		t.Fatal(err)
	}
	var lines strings.Builder
	lines.WriteString(`{"t":0,"op":"begin","v":1,"folded":true,"names":["x","m"]}` + "\n")
	for _, record := range records {
		lines.WriteString(`{"t":0,"op":"state",` + record + "}\n")
	}
	lines.WriteString(`{"t":0,"op":"end"}` + "\n")
	if err := stream.Copy(flow.FromStream(collector), stream.NewReader(strings.NewReader(lines.String()))); err != nil {
		t.Fatal(err)
	}
	figure, err := collector.Figure(time.UTC, fault.Quiet)
	if err != nil {
		t.Fatal(err)
	}
	return figure
}

func TestAnyGroupsCanBeDrawn(t *testing.T) {
	numbers := rapid.SampledFrom([]string{"0", "1", "2", "-3", "0.3", "0.30000000000000004", "1e300", "-1e300", "1e-310", "9007199254740993"})
	kinds := []*rapid.Generator[string]{numbers, rapid.SampledFrom([]string{`"0001-01-02"`, `"2024-02"`, `"9999-12-31"`}), rapid.SampledFrom([]string{`"a"`, `"日本語"`, "true"})}
	rapid.Check(t, func(t *rapid.T) {
		xs, rows := rapid.SampledFrom(kinds).Draw(t, "kind"), rapid.IntRange(1, 2).Draw(t, "rows")
		var records []string
		for range rapid.IntRange(1, 6).Draw(t, "records") {
			x, row := xs.Draw(t, "x"), rapid.IntRange(1, rows).Draw(t, "row")
			records = append(records, fmt.Sprintf(`"key":"g:%d:%s","set":{"x":%s,"n":%s}`, row, strings.Trim(x, `"`), x, numbers.Draw(t, "n")))
		}
		figure := figureOf(t, Options{X: rapid.SampledFrom([]string{"", "x", "n"}).Draw(t, "across")}, records)
		var page strings.Builder
		image, err := figure.Image("svg", 300, 0)
		for _, err := range []error{err, figure.WriteText(io.Discard, 30, 4, true), figure.WritePage(&page, 300, 0)} {
			if err != nil {
				t.Fatal(err)
			}
		}
		for _, fault := range []string{"NaN", "Inf", "ZgotmplZ"} {
			if strings.Contains(string(image)+page.String(), fault) {
				t.Fatalf("the output has %s", fault)
			}
		}
	})
}

func TestACrowdOfPointsKeepsItsOutlier(t *testing.T) {
	records := []string{`"key":"r:far","set":{"x":50,"n":1000}`}
	for i := range mostPoints {
		records = append(records, fmt.Sprintf(`"key":"r:r%d","set":{"x":%d,"n":1}`, i, i%100))
	}
	p := figureOf(t, Options{X: "x"}, records).(*fieldPlot)
	if len(p.records) != 101 || p.values.high != 1000 || p.Notes[1] != "101 of 10001 records; the others lie under these" {
		t.Errorf("%d records up to %v, with the notes %q", len(p.records), p.values.high, p.Notes)
	}
}
