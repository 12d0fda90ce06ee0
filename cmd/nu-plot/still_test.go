package main

import (
	"fmt"
	"slices"

	"github.com/chromedp/chromedp"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/testkit/browser"
)

const groupedBegin = `{"t":0,"op":"begin","v":1,"folded":true}`

// measure returns, rounded, an expression in the box r of each element that a selector finds, and in the box first of the first.
func (b viewer) measure(selector, expression string) []int {
	b.Helper()
	return browser.Evaluate[[]int](b.Tab, fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.getBoundingClientRect()).map((r, _, [first]) => Math.round(%s))`, selector, expression))
}

func (b viewer) expectToFitAPhone() {
	b.Helper()
	b.Do(chromedp.EmulateViewport(360, 700))
	if width := browser.Evaluate[int](b.Tab, `Math.max(document.documentElement.scrollWidth, document.querySelector("#heat")?.scrollWidth ?? 0)`); width > 360 {
		b.Errorf("on a phone the page is %d pixels wide", width)
	}
	b.Do(chromedp.EmulateViewport(1100, 1000))
}

func testRanking(b viewer) {
	const name = `<b id="made">a name that is much too long for one line of a phone's screen</b>`
	b.open("--label name n", begin, create(0, "s:1", `"n":-10`), create(0, "s:2", `"n":40.123456,"name":`+string(jsontext.Quote(name))), create(0, "s:3", `"n":20`), end(0))
	b.Expect("#bars th, #bars td[title]", name, "40.12", "s:3", "20", "s:1", "-10")
	b.Expect("#made")
	if got := b.measure("#bars div", "40 * r.width / first.width"); !slices.Equal(got, []int{40, 20, 10}) {
		b.Errorf("the bars stand for %v", got)
	}
	if got := b.measure("#bars div", "40 * (r.left - first.left) / first.width"); !slices.Equal(got, []int{0, 0, -10}) {
		b.Errorf("the bars start at %v", got)
	}
	b.expectToFitAPhone()
}

func testHistogram(b viewer) {
	b.open("CNT", groupedBegin, create(0, "group:0", `"size":0,"CNT":8`), create(0, "group:15", `"size":15,"CNT":2`), create(0, "group:5", `"size":5,"CNT":4`), end(0))
	b.Expect("#plot .wide text, #across", "0", "5", "15", "size")
	b.Expect("rect title", "size 0: CNT 8", "size 5: CNT 4", "size 15: CNT 2")
	if got := b.measure("rect", "8 * r.height / first.height"); !slices.Equal(got, []int{8, 4, 2}) {
		b.Errorf("the columns stand for %v", got)
	}
	if got := b.measure("rect", "0.85 * (r.left - first.left) / first.width"); !slices.Equal(got, []int{0, 1, 3}) {
		b.Errorf("the columns are in the slots %v", got)
	}
	b.expectToFitAPhone()
}

func testHeatMap(b viewer) {
	lines := []string{groupedBegin}
	for i := 1; i < 7*24; i++ {
		weekday, hour := 1+i/24, i%24
		lines = append(lines, create(0, fmt.Sprintf("group:all:%d:%d", weekday, hour), fmt.Sprintf(`"weekday":%d,"hour":%d,"n":%d`, weekday, hour, 1000+i)))
	}
	b.open("n", append(lines, end(0))...)
	b.Expect("tbody th", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
	b.Expect("tbody tr:first-child td:nth-of-type(-n+3), [title='Sun, hour 10: 1154']", "", "1001", "1002", "1154")
	if got := browser.Evaluate[string](b.Tab, `(cells => [cells[0], cells.at(-1)].map(c => getComputedStyle(c).backgroundColor).join())([...document.querySelectorAll("td[title]")])`); got != "rgb(251, 247, 207),rgb(20, 37, 107)" {
		b.Errorf("the least and the greatest are %s", got)
	}
	b.expectToFitAPhone()
}
