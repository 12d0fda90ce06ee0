package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"github.com/deltapipe/deltapipe/internal/testkit/browser"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/internal/testkit/testbin"
)

var must = streamtest.Must

// A viewer is a tab that shows nu-plot's pages.
type viewer struct{ browser.Tab }

// open runs nu-plot with the arguments on the lines of a stream, and shows its page.
func (b viewer) open(arguments string, lines ...string) {
	b.Helper()
	dir := b.TempDir()
	must(b, os.WriteFile(filepath.Join(dir, "in"), []byte(strings.Join(lines, "\n")+"\n"), 0o600))
	testbin.Output(b, dir, "nu-plot -o chart.html <in "+arguments)
	b.Do(chromedp.Navigate("file://" + filepath.Join(dir, "chart.html")))
}

// place returns the point at a share of the chart's width.
func (b viewer) place(share float64) (x, y float64) {
	box := browser.Evaluate[[]float64](b.Tab, `(r => [r.left, r.width, r.top + r.height / 2])(document.querySelector(".u-over").getBoundingClientRect())`)
	return box[0] + share*box[1], box[2]
}

func (b viewer) point(share float64) {
	x, y := b.place(share)
	b.Do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, x, y))
}

func (b viewer) drag(from, to float64) {
	b.point(from)
	start, y := b.place(from)
	end, _ := b.place(to)
	b.Do(chromedp.MouseEvent(input.DispatchMouseEventTypeMousePressed, start, y, chromedp.ButtonLeft, chromedp.ClickCount(1)),
		chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, end, y, chromedp.ButtonLeft),
		chromedp.MouseEvent(input.DispatchMouseEventTypeMouseReleased, end, y, chromedp.ButtonLeft, chromedp.ClickCount(1)))
}

// drawn reports whether the chart has the first line's blue between two shares of its width.
func (b viewer) drawn(from, to float64) bool {
	b.Helper()
	return browser.Evaluate[bool](b.Tab, fmt.Sprintf(`{
		const { left, top, width, height } = chart.bbox;
		const pixels = chart.ctx.getImageData(left + %[1]v * width, top, (%[2]v - %[1]v) * width, height).data;
		return pixels.some((red, i) => i %% 4 === 0 && pixels[i + 3] > 100 && pixels[i + 2] > red + 100);
	}`, from, to))
}
