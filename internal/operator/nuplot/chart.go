// Package nuplot draws a stream's numbers against time. A Collector turns the
// stream into a Chart, which is then written as text, an image or a web page:
//
//	chart, err := collector.Chart(zone, warn)
//	err = chart.WriteText(os.Stdout, 80, 20, false)
package nuplot

import (
	"fmt"
	"math"
	"strings"
	"time"
	"unicode"

	"github.com/rivo/uniseg"

	"github.com/deltapipe/deltapipe/stream"
)

// A Chart is a set of step lines over a window of time. From is before To, and
// each line has a value somewhere.
type Chart struct {
	Title    string
	Notes    []string // on the lines that were left out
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
		y, last := values.y(step.Value), len(strokes)-1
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
