package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/base/shell"
	"github.com/deltapipe/deltapipe/internal/operator/nuplot"
	"github.com/deltapipe/deltapipe/stream"

	"github.com/deltapipe/deltapipe/internal/testkit/browser"
	"github.com/deltapipe/deltapipe/internal/testkit/testbin"
)

const begin = `{"t":0,"op":"begin","v":1}`

func create(t int, key, fields string) string {
	return fmt.Sprintf(`{"t":%d,"op":"create","key":%s,"set":{%s}}`, t, jsontext.Quote(key), fields)
}

func end(t int) string { return fmt.Sprintf(`{"t":%d,"op":"end"}`, t) }

func TestThePageInABrowser(t *testing.T) {
	testbin.Long(t)
	tab := browser.New(t)
	for name, test := range map[string]func(viewer){
		"reading": testReading, "awkward text": testAwkwardText, "awkward numbers": testAwkwardNumbers, "many changes": testManyChanges,
		"one line of many": testOneLineOfMany, "unknown zone": testUnknownZone, "phone": testPhone,
		"ranking": testRanking, "histogram": testHistogram, "heat map": testHeatMap,
	} {
		tab.Run(name, func(tab browser.Tab) { test(viewer{tab}) })
	}
}

// testReading covers four hours in Oslo, in which the clocks go back and the harbour is closed for one.
func testReading(b viewer) {
	const start, hour = 1698534000, 3600
	b.open("--label name bikes",
		fmt.Sprintf(`{"t":%d,"op":"begin","v":1,"tz":"Europe/Oslo"}`, start),
		create(start, "s:1", `"name":"Harbour","bikes":3`), create(start, "s:2", `"name":"Park","bikes":10`),
		fmt.Sprintf(`{"t":%d,"op":"delete","key":"s:1"}`, start+hour),
		create(start+2*hour, "s:1", `"name":"Harbour","bikes":5.5`),
		create(start+3*hour, "s:2", `"name":"Park","bikes":0`), end(start+4*hour))
	const whole = "2023-10-29 01:00:00 +02:00 to 2023-10-29 04:00:00 +01:00, Europe/Oslo"
	b.Expect("#period", whole)
	b.Expect("#legend bdi", "Harbour", "Park")
	if !b.drawn(0.22, 0.24) || b.drawn(0.26, 0.49) || !b.drawn(0.97, 0.99) {
		b.Error("the harbour's line should last until it closes, and from when it opens to the end")
	}

	if got := browser.Evaluate[string](b.Tab, `chart.axes[1]._values.join() + " " + chart.data[2].join()`); got != "0,2,4,6,8,10 1,1,1,0,0" {
		b.Errorf("the value axis and the park's places on it are %s", got)
	}

	// A value holds until it changes, even where the next change is nearer.
	b.point(0.23)
	b.Expect("#legend output", "3", "10")
	b.point(0.4)
	b.Expect("#legend output", "–", "10")
	b.point(0.498)
	b.Expect("#moment, #legend output", "At 2023-10-29 02:00:00 +01:00", "5.5", "10")

	b.Click("summary")
	b.Expect("#table th", "Time", "Harbour", "Park")
	b.Expect("#table td", "2023-10-29 01:00:00 +02:00", "3", "10", "2023-10-29 02:00:00 +02:00", "", "10",
		"2023-10-29 02:00:00 +01:00", "5.5", "10", "2023-10-29 03:00:00 +01:00", "5.5", "0")

	b.drag(0.3, 0.45)
	b.Expect("#table td:not(:first-child)", "", "10")
	if b.drawn(0, 1) {
		b.Error("the harbour is drawn in a period when it was closed")
	}
	x, y := b.place(0.5)
	b.Do(chromedp.MouseClickXY(x, y, chromedp.ClickCount(2)))
	b.Expect("#period", whole)
	b.Click("#zoom-in")
	b.Click("#later")
	b.Expect("#period", "2023-10-29 02:00:00 +01:00 to 2023-10-29 04:00:00 +01:00, Europe/Oslo")
	b.Click("#whole")

	b.Click("#legend bdi")
	b.Expect("#table th, #table td:not(:first-child)", "Time", "Park", "10", "0")
	if b.drawn(0, 1) {
		b.Error("the harbour is drawn though it is switched off")
	}
	b.Click("#legend label:last-child")
	b.Expect("#table th", "Time")
	b.Click("#legend bdi")
	if !b.drawn(0, 0.2) {
		b.Error("the harbour is not drawn though it is switched on again")
	}
}

func testAwkwardText(b viewer) {
	const text = `</script></title><!--<script><b id="made">&amp; 'Ås' {{.}} ${x}`
	field := string(jsontext.Quote(`["` + strings.ReplaceAll(text, `"`, `\"`) + `"]`))
	b.open("--top 2 --label name --title "+shell.Quote(text)+" "+shell.Quote(text), begin,
		create(0, "r:1", field+`:3,"name":`+string(jsontext.Quote(text+"\u202e"))), create(0, "r:"+text, field+":2"), create(0, "r:3", field+":1"), end(9))
	b.Expect("title, h1", text, text)
	b.Expect("#legend bdi", text+`\u202e`, "r:"+text)
	b.Expect("#table th", "Time", text+`\u202e`, "r:"+text)
	b.Expect("body > .note", text+": the top 2 of 3 records, by peak")
	b.Expect("#made")
}

func testAwkwardNumbers(b viewer) {
	for _, pair := range [][2]string{
		{"9007199254740993", "9007199254740992"}, {"9007199254740992", "9007199254740994"}, {"0.3", "0.30000000000000004"},
		{"-1e300", "1e300"}, {"1e-300", "2e-300"}, {"0", "1e-40"}, {"1e40", "2e40"},
	} {
		b.open("x", begin, create(0, "r:1", `"x":`+pair[0]), create(5, "r:1", `"x":`+pair[1]), end(9))
		b.Expect("#table td:last-child", pair[0], pair[1])
		if !b.drawn(0.1, 0.2) || !b.drawn(0.8, 0.9) || browser.Evaluate[int](b.Tab, "new Set(chart.axes[1]._values).size") < 2 {
			b.Errorf("%s are not drawn against an axis", pair)
		}
	}

	b.open("x", begin, create(500_000, "r:1", `"x":1`), `{"t":500001,"op":"delete","key":"r:1"}`, end(1_000_000))
	if !b.drawn(0.49, 0.51) {
		b.Error("a life of under a pixel is not drawn")
	}
}

func testManyChanges(b viewer) {
	changing := func(changes int) []string {
		lines := []string{begin}
		for i := range changes {
			lines = append(lines, create(i, "r:1", fmt.Sprint(`"x":`, i%1000)))
		}
		return append(lines, end(changes))
	}
	b.open("x", changing(20_000)...)
	b.Click("summary")
	b.Click("#next")
	b.Expect("#thinned, #rows, tbody tr:first-child td", "Rows 101 to 200 of 20000", "1970-01-01 00:01:40", "100")

	b.open("x", changing(nuplot.PageDetail+1)...)
	if !browser.Evaluate[bool](b.Tab, `document.getElementById("thinned") !== null`) {
		b.Error("the page does not say that it was thinned")
	}
}

func testOneLineOfMany(b viewer) {
	b.open("n", begin, create(0, "s:a", `"n":1`), create(0, "s:b", `"n":2`), create(0, "s:c", `"n":3`), end(60))
	b.Click("#all-lines")
	b.Expect("#legend output", "", "", "")
	b.Click("#legend label:nth-child(2)")
	b.Expect("#legend output", "", "2", "")
	b.Click("#all-lines")
	b.Expect("#legend output", "1", "2", "3")
}

func testUnknownZone(b viewer) {
	chart := nuplot.Chart{To: stream.Second, Zone: time.FixedZone("Europe/Newtown", 3600), Lines: []nuplot.Line{{Steps: []nuplot.Step{{Value: 7}}}}}
	var page bytes.Buffer
	must(b, chart.WritePage(&page, 960, 480))
	file := filepath.Join(b.TempDir(), "chart.html")
	must(b, os.WriteFile(file, page.Bytes(), 0o600))
	b.Do(chromedp.Navigate("file://" + file))
	b.Expect("#period, #legend output", "1970-01-01 00:00:00 to 1970-01-01 00:00:01, UTC", "7")
}

// testPhone checks that a narrow table breaks no name in the middle, where station:392 would read as station:3 and 92.
func testPhone(b viewer) {
	b.open("--width 320 n", begin, create(0, "station:392", `"n":1`), create(0, "station:393", `"n":2`), end(60))
	b.Click("summary")
	if lines := browser.Evaluate[int](b.Tab, `{ const text = new Range(); text.selectNodeContents(document.querySelector("th + th")); return text.getClientRects().length }`); lines != 1 {
		b.Errorf("the name takes %d lines", lines)
	}
}
