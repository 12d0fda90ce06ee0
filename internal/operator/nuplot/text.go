package nuplot

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/rivo/uniseg"
)

// marks name the lines, so that they can be told apart without colour.
const marks = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

// mostLines is the number of lines that a chart can tell apart.
const mostLines = len(marks)

// terminalColors are ANSI's blue, yellow, green, red, magenta and cyan, which follow the user's theme.
var terminalColors = []int{34, 33, 32, 31, 35, 36}

// WriteText implements Figure.
func (c *Chart) WriteText(w io.Writer, width, height int, colored bool) error {
	return c.frame().writeText(w, width, height, colored, 1, func(dots grid, values valueAxis) {
		for i, line := range c.Lines {
			for _, stroke := range c.strokes(line, values) {
				dots.stroke(i, stroke)
			}
		}
	})
}

// writeText has the marks drawn in Braille dots. If it can, it gives each of some slots as many characters across.
func (f frame) writeText(w io.Writer, width, height int, colored bool, slots int, draw func(grid, valueAxis)) error {
	height = cmp.Or(height, usualRows)
	values := f.values.axis(max(2, height/3))
	margin, labels := 0, make([]string, height)
	for _, t := range values.ticks {
		margin = max(margin, len(t.label))
	}
	columns := max(10, width-margin-2)
	if slots <= columns {
		columns -= columns % slots
	}
	dots := newGrid(columns, height)
	for _, t := range values.ticks {
		_, y := dots.place(point{0, t.at})
		labels[y/dotsDown] = t.label
	}
	draw(dots, values)
	for i := 0; i < len(f.series) && len(f.series) > 1; i++ {
		dots.mark(i)
	}

	out := bufio.NewWriter(w)
	f.writeTitle(out, width)
	for i, row := range dots.rows {
		axis := "│"
		if labels[i] != "" {
			axis = "┤"
		}
		fmt.Fprintf(out, "%*s %s%s\n", margin, labels[i], axis, rowText(row, colored))
	}
	f.writeXAxis(out, margin+2, dots)
	writeLegend(out, f.series, width, colored)
	f.writeNotes(out)
	return out.Flush()
}

func (c Caption) writeTitle(out *bufio.Writer, width int) {
	if c.Title != "" {
		fmt.Fprintln(out, fitted(c.Title, width))
	}
}

func (c Caption) writeNotes(out *bufio.Writer) {
	for _, note := range c.Notes {
		fmt.Fprintln(out, printable(note))
	}
}

// padded is fitted text, with spaces after it up to the width.
func padded(text string, width int) string {
	text = fitted(text, width)
	return text + strings.Repeat(" ", max(0, width-uniseg.StringWidth(text)))
}

// widest returns the characters that the longest of some texts takes.
func widest(texts []string) (width int) {
	for _, text := range texts {
		width = max(width, uniseg.StringWidth(printable(text)))
	}
	return width
}

func painted(text string, line int, colored bool) string {
	if !colored {
		return text
	}
	return fmt.Sprintf("\x1b[%dm%s\x1b[0m", terminalColors[line%len(terminalColors)], text)
}

func rowText(row []cell, colored bool) string {
	var text strings.Builder
	for _, c := range row {
		if c.dots == 0 {
			text.WriteByte(' ')
		} else {
			text.WriteString(painted(string(c.character()), c.line, colored))
		}
	}
	return strings.TrimRight(text.String(), " ")
}

func (f frame) writeXAxis(out *bufio.Writer, margin int, dots grid) {
	columns := len(dots.rows[0])
	rule, labels, contexts := []rune(strings.Repeat("─", columns)), "", ""
	// centred adds text under a column, moving it aside rather than over its neighbour or the edge.
	centred := func(row, text string, column int) string {
		start := min(margin+column-len(text)/2, margin+columns-len(text))
		return row + strings.Repeat(" ", max(min(1, len(row)), start-len(row))) + text
	}
	for _, t := range f.xTicks(max(2, columns/tickWidth)) {
		x, _ := dots.place(point{t.at, 0})
		rule[x/dotsAcross] = '┬'
		if labels = centred(labels, t.label, x/dotsAcross); t.context != "" {
			contexts = centred(contexts, t.context, x/dotsAcross)
		}
	}
	fmt.Fprintf(out, "%*s%s\n%s\n", margin, "└", string(rule), labels)
	name, gap := fitted(f.xName, columns), "\n"
	if room := margin + columns - len(contexts) - uniseg.StringWidth(name); room >= 2 {
		gap = strings.Repeat(" ", room)
	}
	fmt.Fprintln(out, contexts+gap+name)
}

func writeLegend(out *bufio.Writer, series []string, width int, colored bool) {
	const between = "   "
	used := 0
	for i, name := range series {
		mark, label := marks[i:i+1], fitted(name, width-2)
		if len(series) == 1 {
			mark = "⠒"
		}
		needed := 2 + uniseg.StringWidth(label)
		if i > 0 && used+needed > width {
			out.WriteByte('\n')
			used = 0
		} else if i > 0 {
			out.WriteString(between)
		}
		fmt.Fprint(out, painted(mark, i, colored), " ", label)
		used += needed + len(between)
	}
	if len(series) > 0 {
		out.WriteByte('\n')
	}
}

// A Braille character is two dots across and four down.
const dotsAcross, dotsDown = 2, 4

var dotBits = [dotsDown][dotsAcross]rune{{0x01, 0x08}, {0x02, 0x10}, {0x04, 0x20}, {0x40, 0x80}}

// A grid is the characters between the axes, top row first.
type grid struct{ rows [][]cell }

type cell struct {
	dots, mark rune
	line       int    // the one drawn last, which gives the colour
	lines      uint64 // a bit for each line that passes through
	isSolid    bool   // it is part of a column
}

// solidBlocks stand for the dots of a column, where there is such a block.
var solidBlocks = map[rune]rune{'⣀': '▂', '⣤': '▄', '⣶': '▆', '⣿': '█', '⠉': '▔', '⠛': '▀'}

func (c cell) character() rune {
	if c.isSolid {
		return cmp.Or(c.mark, solidBlocks['⠀'+c.dots], '⠀'+c.dots)
	}
	return cmp.Or(c.mark, '⠀'+c.dots)
}

func newGrid(columns, rows int) (g grid) {
	for range rows {
		g.rows = append(g.rows, make([]cell, columns))
	}
	return g
}

// place returns the dot nearest to p, counted from the top left.
func (g grid) place(p point) (x, y int) {
	return int(math.Round(p.x * float64(len(g.rows[0])*dotsAcross-1))), int(math.Round((1 - p.y) * float64(len(g.rows)*dotsDown-1)))
}

// stroke joins corners, each level with the last or straight above or below it.
func (g grid) stroke(line int, corners []point) {
	for i := 1; i < len(corners); i++ {
		x0, y0 := g.place(corners[i-1])
		x1, y1 := g.place(corners[i])
		g.fill(line, x0, y0, x1, y1)
	}
}

// column fills the dots between two places across and two heights, and leaves a gap at its right if it is wide enough.
func (g grid) column(line int, left, right, zero, top float64) {
	width := float64(len(g.rows[0]))
	_, y0 := g.place(point{0, zero})
	_, y1 := g.place(point{0, top})
	if (right-left)*width < 0.99 {
		x := min(int(left*width*dotsAcross+0.5), int(width)*dotsAcross-1)
		g.fill(line, x, y0, x, y1)
		return
	}
	first, last := int(math.Round(left*width)), int(math.Round(right*width))-1
	if last > first {
		last--
	}
	g.fill(line, first*dotsAcross, y0, last*dotsAcross+1, y1)
	for _, row := range g.rows {
		for x := first; x <= last; x++ {
			row[x].isSolid = true
		}
	}
}

// fill sets the dots of a rectangle, given its left and its right corner.
func (g grid) fill(line, x0, y0, x1, y1 int) {
	for y := min(y0, y1); y <= max(y0, y1); y++ {
		for x := x0; x <= x1; x++ {
			c := &g.rows[y/dotsDown][x/dotsAcross]
			c.dots, c.line, c.lines = c.dots|dotBits[y%dotsDown][x%dotsAcross], line, c.lines|1<<line
		}
	}
}

// mark puts a line's letter on it, as far right as it runs alone, or else as far right as it can.
func (g grid) mark(line int) {
	for _, mayShare := range []bool{false, true} {
		for x := len(g.rows[0]) - 1; x >= 0; x-- {
			for _, row := range g.rows {
				if c := &row[x]; c.mark == 0 && (c.lines == 1<<line || mayShare && c.lines&(1<<line) != 0) {
					c.mark, c.line = rune(marks[line]), line
					return
				}
			}
		}
	}
}
