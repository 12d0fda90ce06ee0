package overview

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/testkit/browser"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/internal/testkit/testbin"
)

const newYear, hour = 1704067200, 3600

func TestThePageInABrowser(t *testing.T) {
	testbin.Long(t)
	tab := browser.New(t)
	tab.Run("reading", testReading)
	tab.Run("awkward text", testAwkwardText)
	tab.Run("too much", testTooMuch)
	tab.Run("one poll", testOnePoll)
}

// open stores a poll for each hour of 2024 whose text is not empty, and shows the report. It returns the page's size.
func open(b browser.Tab, arguments string, polls ...string) int64 {
	b.Helper()
	dir := b.TempDir()
	streamtest.Must(b, os.Mkdir(filepath.Join(dir, "polls"), 0o700))
	for i, poll := range polls {
		if poll != "" {
			streamtest.Must(b, os.WriteFile(filepath.Join(dir, "polls", fmt.Sprint(newYear+i*hour, ".json")), []byte("["+poll+"]"), 0o600))
		}
	}
	testbin.Output(b, dir, "noam-ingest --class station --id id --time-from @name polls && deltapipe report -o report.html "+arguments)
	b.Do(chromedp.Navigate("file://" + filepath.Join(dir, "report.html")))
	info, err := os.Stat(filepath.Join(dir, "report.html"))
	streamtest.Must(b, err)
	return info.Size()
}

func search(b browser.Tab, section, words string) {
	b.Helper()
	browser.Evaluate[bool](b, fmt.Sprintf(`Object.assign(document.querySelector("%s input[type=search]"), { value: %s }).dispatchEvent(new Event("input"))`, section, jsontext.Quote(words)))
}

// expectDialog waits a moment, since the address changes after the click.
func expectDialog(b browser.Tab, isOpen bool) {
	b.Helper()
	if !browser.Evaluate[bool](b, fmt.Sprintf(`(async () => {
		for (let i = 0; i < 200 && dialog.open !== %t; i++) await new Promise(done => setTimeout(done, 25));
		return dialog.open === %[1]t;
	})()`, isOpen)) {
		b.Fatalf("the record should be open: %t", isOpen)
	}
}

func expectToFitAPhone(b browser.Tab) {
	b.Helper()
	b.Do(chromedp.EmulateViewport(360, 700))
	if width := browser.Evaluate[int](b, `new Promise(requestAnimationFrame).then(() => Math.max(document.documentElement.scrollWidth, dialog.scrollWidth))`); width > 360 {
		b.Errorf("on a phone the page is %d pixels wide", width)
	}
	b.Do(chromedp.EmulateViewport(1100, 1000))
}

// testReading has five polls, a silence, and two more polls.
func testReading(b browser.Tab) {
	polls := make([]string, 22)
	for i, bikes := range map[int]int{0: 3, 1: 3, 2: 8, 3: 8, 4: 8, 20: 1, 21: 1} {
		polls[i] = fmt.Sprintf(`{"id":1,"name":"Harbour","bikes":%d,"seen":%d}`, bikes, newYear+i*hour)
	}
	polls[0] += `,{"id":2,"name":"Park","bikes":10}`
	polls[21] += `,{"id":3,"name":"School","bikes":9007199254740993}`
	open(b, "--tz Europe/Oslo", polls...)
	b.Expect("h1, #period", "station", "2024-01-01 01:00 to 2024-01-01 22:00, Europe/Oslo")
	b.Expect(".tiles strong, #live p", "Stopped", "2", "1 added, 1 removed", "8")
	b.Expect("#outages li", "11 hours: 2024-01-01 10:00 to 2024-01-01 21:00")
	for at, want := range map[float64]string{0.5: "2", 5: "1", 15: "no value"} {
		place := browser.Evaluate[[]float64](b, fmt.Sprintf(`(r => [r.left + r.width * %v / 21, r.top + 1])(document.querySelector("#overview line").getBoundingClientRect())`, at))
		b.Do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, place[0], place[1]-20))
		if got := browser.Evaluate[string](b, `document.querySelector("#overview output").textContent`); !strings.HasSuffix(got, ": "+want) {
			b.Errorf("%v hours in, the count reads %s", at, got)
		}
	}

	// A field that only tells the time is shown on request.
	b.Expect("#changes .log :is(p, summary)", "added", "bikes 8 → 1", "bikes 3 → 8", "removed")
	search(b, "#changes", "park")
	b.Expect("#changes .log :is(time, a, summary)", "2024-01-01 02:00:00", "2", "removed")
	search(b, "#changes", "")
	b.Click("#changes label:nth-of-type(3)")
	b.Expect("#changes li:first-child p, #changes [role=status]", "seen 1704139200 → 1704142800", "6 of 6 changes.")

	b.Expect("th", "id", "name", "changes", "bikes", "seen", "last change")
	b.Click("th:nth-child(4)")
	b.Expect("td:nth-child(4)", "9007199254740993", "10", "1")
	search(b, "#records", "HARB")
	b.Expect("td:first-child", "1")
	b.Click("td:nth-child(2)")
	expectDialog(b, true)
	b.Expect("dialog :is(h2 bdi, figcaption strong)", "1", "Harbour", "bikes")
	b.Expect("#timeline .log :is(time, p)", "2024-01-01 21:00:00", "bikes 8 → 1", "2024-01-01 03:00:00", "bikes 3 → 8")
	expectToFitAPhone(b)
	b.Click("#close")
	expectDialog(b, false)
}

func testAwkwardText(b browser.Tab) {
	const text = `</script></title><!--<script><b id="forged">&amp; 'Ås' {{data}} ${x} 100% #`
	quoted := string(jsontext.Quote(text))
	record := func(n, word string) string {
		return `{"id":` + quoted + `,` + quoted + `:` + n + `,"__proto__":` + word + `,"in":` + n + `,"long":"` + strings.Repeat("w", 300) + n + `"}`
	}
	open(b, "", record("1", `"1"`), record("2", "1"), record("2", quoted))
	b.Expect("td a", text)
	b.Expect("#changes li:first-child p", `__proto__ 1 → "`+text+`"`)
	b.Click("td a")
	expectDialog(b, true)
	b.Do(chromedp.Reload())
	b.Expect("dialog h2 bdi:first-child", text)
	b.Expect("dialog figcaption strong", "["+quoted+"]", "in")
	b.Expect("#forged")
	expectToFitAPhone(b)
	b.Click("#close")
	expectDialog(b, false)
}

// testTooMuch has records that are too many, too large and too busy, and one rare change at the start.
func testTooMuch(b browser.Tab) {
	var polls []string
	for poll := range 8 {
		var records []string
		for id := range 400 {
			records = append(records, fmt.Sprintf(`{"id":%d,"rare":%t,"text":"%d%s"}`, id, id == 7 && poll > 0, poll, strings.Repeat("<", 150)))
		}
		for id := range 6000 {
			records = append(records, fmt.Sprintf(`{"id":"quiet%d","text":"%s"}`, id, strings.Repeat("&", 200)))
		}
		polls = append(polls, strings.Join(records, ","))
	}
	if size := open(b, "", polls...); size > 5_000_000 {
		b.Errorf("the page has %d bytes", size)
	}
	notes := browser.Evaluate[string](b, `document.querySelector("#left-out").innerText`)
	for _, want := range []string{"of the 6,400 records", "cut short", "of the 2,801 changes"} {
		if !strings.Contains(notes, want) {
			b.Errorf("the page does not say %q: %s", want, notes)
		}
	}
	search(b, "#changes", "rare")
	b.Expect("#changes .log :is(a, p)", "7", "rare false → true")
}

func testOnePoll(b browser.Tab) {
	open(b, "", `{"id":1}`)
	b.Expect("#live strong, figure, #changes [role=status], td a", "1", "No changes here.", "1")
}
