package nuplot

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// A shape is a column from zero to a value, or a point if it has no width. Its places are from 0 to 1.
type shape struct {
	path                  int
	record                *placed
	left, right, zero, at float64
}

// shapes puts the columns of a record side by side, in a share of their slot.
func (p *fieldPlot) shapes(values valueAxis, filled float64) (shapes []shape) {
	width := p.pitch * filled / float64(len(p.paths))
	for i := range p.records {
		r := &p.records[i]
		for path, step := range r.steps {
			if left := r.at - p.pitch*filled/2 + float64(path)*width; !step.isGap() {
				shapes = append(shapes, shape{path, r, p.xs.share(left), p.xs.share(left + width), values.share(0), values.share(step.Value)})
			}
		}
	}
	return shapes
}

// WriteText implements Figure.
func (p *fieldPlot) WriteText(w io.Writer, width, height int, colored bool) error {
	return p.writeText(w, width, height, colored, p.slots(), func(dots grid, values valueAxis) {
		for _, s := range p.shapes(values, 1) {
			if p.pitch > 0 {
				dots.column(s.path, s.left, s.right, s.zero, s.at)
				continue
			}
			x, y := dots.place(point{s.left, s.at})
			dots.fill(s.path, x, y, x, y)
		}
	})
}

// Image implements Figure.
func (p *fieldPlot) Image(format string, width, height int) ([]byte, error) {
	return p.image(format, width, height, func(canvas draw.Canvas, values valueAxis) {
		for _, s := range p.shapes(values, 0.85) {
			if p.pitch == 0 {
				dot := draw.GlyphStyle{Color: seriesColor(s.path), Radius: 2.5 * pixel, Shape: draw.CircleGlyph{}}
				canvas.DrawGlyphNoClip(dot, vg.Point{X: canvas.X(s.left), Y: canvas.Y(s.at)})
				continue
			}
			bottom, top := canvas.Y(min(s.zero, s.at)), canvas.Y(max(s.zero, s.at))
			fillBox(canvas, seriesColor(s.path), canvas.X(s.left), bottom, canvas.X(s.right), max(top, bottom+pixel))
		}
	})
}

// pagePlot counts places from the top left.
type pagePlot struct {
	Height, Margin int
	XName          string
	YTicks         []pageTick
	// XTicks has those for a wide window, and then those for a narrow one.
	XTicks [2][]pageTick
	Marks  []pageMark
	Table  [][]string // with its header
}

type pageTick struct {
	At             float64
	Label, Context string
}

type pageMark struct {
	Series                   int
	Left, Top, Width, Height float64
	Tip                      string
}

// WritePage implements Figure.
func (p *fieldPlot) WritePage(w io.Writer, width, height int) error {
	page := &pagePlot{Height: cmp.Or(height, usualPixels), XName: p.xName, Table: [][]string{slices.Concat([]string{p.xName}, p.paths, []string{"record"})}}
	values := p.values.axis(max(2, page.Height/55))
	for _, t := range values.ticks {
		page.YTicks, page.Margin = append(page.YTicks, pageTick{At: 1 - t.at, Label: t.label}), max(page.Margin, len(t.label)+2)
	}
	for i, most := range []int{max(3, width/110), 3} {
		for _, t := range p.ticks(most) {
			page.XTicks[i] = append(page.XTicks[i], pageTick{t.at, t.label, t.context})
		}
	}
	for _, s := range p.shapes(values, 0.85) {
		r := s.record
		mark := pageMark{Series: s.path, Left: s.left, Top: 1 - s.at, Tip: fmt.Sprintf("%s %s: %s %s", p.xName, r.xText, p.paths[s.path], r.steps[s.path].text())}
		if p.pitch > 0 {
			mark.Top, mark.Width, mark.Height = 1-max(s.zero, s.at), s.right-s.left, max(0.002, math.Abs(s.at-s.zero))
		} else {
			mark.Tip = cmp.Or(r.label, r.key) + ", " + mark.Tip
		}
		page.Marks = append(page.Marks, mark)
	}
	for _, r := range p.records {
		row := []string{r.xText}
		for _, step := range r.steps {
			row = append(row, step.text())
		}
		page.Table = append(page.Table, append(row, cmp.Or(r.label, r.key)))
	}
	return still{Caption: p.Caption, Series: p.series, Width: width, Plot: page}.write(w)
}
