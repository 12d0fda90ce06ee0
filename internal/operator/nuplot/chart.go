// Package nuplot draws a stream's numbers. A Collector turns the stream into the
// Figure that suits it, which is then written as text, an image or a web page:
//
//	figure, err := collector.Figure(zone, warn)
//	err = figure.WriteText(os.Stdout, 80, 20, false)
//
// Records over time make a Chart. Those of one time make a ranking, a fieldPlot or a heatMap, as choose.go decides.
package nuplot

import (
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/rivo/uniseg"

	"github.com/deltapipe/deltapipe/stream"
)

// A Figure can be drawn in each kind of output. A height of 0 leaves that to the figure.
type Figure interface {
	// WriteText takes a width in characters, and a height in rows, without the labels and legend.
	WriteText(w io.Writer, width, height int, colored bool) error
	// Image returns an "svg" or a "png", with the given size in pixels.
	Image(format string, width, height int) ([]byte, error)
	// WritePage writes HTML that needs no other file. The sizes are in pixels; a narrow window makes it narrower.
	WritePage(w io.Writer, width, height int) error
}

// The heights of a figure that has two axes.
const usualRows, usualPixels = 15, 480

// A Caption is the text around a figure.
type Caption struct {
	Title string
	Notes []string // on what it covers, and what was left out
}

// A frame is what surrounds the marks of a figure that has two axes.
type frame struct {
	Caption
	series []string // for the legend
	values extent
	// xTicks returns about as many ticks as it is asked for, each of which may take tickWidth characters.
	xTicks func(most int) []tick
	xName  string
}

const tickWidth = 12

// A Chart is a set of step lines over a window of time. From is before To, and
// each line has a value somewhere.
type Chart struct {
	Caption
	From, To stream.Time
	Zone     *time.Location
	Lines    []Line
}

// A Line is one path of one record.
type Line struct {
	Label string
	Steps []Step
	// Thinned is set if some of its changes are not among the steps.
	Thinned bool
}

// A Step is a value that holds until the next step. NaN starts a gap.
type Step struct {
	Time  stream.Time
	Value float64
	// Digits spells the value if it has more digits than a float64 holds.
	Digits string
}

var gap = Step{Value: math.NaN()}

func (s Step) isGap() bool { return math.IsNaN(s.Value) }

func (s Step) sameValue(other Step) bool {
	return math.Float64bits(s.Value) == math.Float64bits(other.Value) && s.Digits == other.Digits
}

// brief spells a value for a label: with all of its whole part, and else four digits.
func (s Step) brief() string {
	switch size := math.Abs(s.Value); {
	case size >= 1e21:
		return strconv.FormatFloat(s.Value, 'g', 4, 64)
	case s.Value == math.Trunc(s.Value):
		return s.text()
	case size >= 1000:
		return strconv.FormatFloat(s.Value, 'f', 0, 64)
	}
	return strconv.FormatFloat(s.Value, 'g', 4, 64)
}

// An extent is the least and the greatest of some values.
type extent struct{ low, high float64 }

var noExtent = extent{math.Inf(1), math.Inf(-1)}

func (e *extent) add(steps ...Step) {
	for _, step := range steps {
		if !step.isGap() {
			e.low, e.high = min(e.low, step.Value), max(e.high, step.Value)
		}
	}
}

// share places a value from 0 to 1.
func (e extent) share(value float64) float64 {
	if e.low == e.high {
		return 0
	}
	return min(1, max(0, (value-e.low)/(e.high-e.low)))
}

func (c *Chart) frame() frame {
	f := frame{Caption: c.Caption, values: noExtent, xTicks: c.timeTicks, xName: c.Zone.String()}
	for _, line := range c.Lines {
		f.series = append(f.series, line.Label)
		f.values.add(line.Steps...)
	}
	return f
}

// A point is a place in the chart, from 0 to 1 on both axes.
type point struct{ x, y float64 }

func (c *Chart) x(t stream.Time) float64 { return float64(t-c.From) / float64(c.To-c.From) }

// strokes returns the corners of each unbroken part of a line.
func (c *Chart) strokes(line Line, values valueAxis) (strokes [][]point) {
	for i, step := range line.Steps {
		if step.isGap() {
			continue
		}
		if i == 0 || line.Steps[i-1].isGap() {
			strokes = append(strokes, nil)
		}
		until := c.To
		if i+1 < len(line.Steps) {
			until = line.Steps[i+1].Time
		}
		y, last := values.share(step.Value), len(strokes)-1
		strokes[last] = append(strokes[last], point{c.x(step.Time), y}, point{c.x(until), y})
	}
	return strokes
}

// printable spells out the characters that would drive a terminal, reorder
// text or be illegal in XML.
func printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, `\u%04x`, r)
		}
	}
	return out.String()
}

// fitted is printable text of at most the given width. It loses its middle,
// because keys tend to differ at one end or the other.
func fitted(text string, width int) string {
	text = printable(text)
	whole := uniseg.StringWidth(text)
	if whole <= width {
		return text
	}
	var head, tail strings.Builder
	for at, letters := 0, uniseg.NewGraphemes(text); letters.Next(); at += letters.Width() {
		if at+letters.Width() <= width/2 {
			head.WriteString(letters.Str())
		} else if whole-at <= (width-1)/2 {
			tail.WriteString(letters.Str())
		}
	}
	return head.String() + "…" + tail.String()
}
