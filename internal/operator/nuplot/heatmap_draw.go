package nuplot

import (
	"bufio"
	"cmp"
	"fmt"
	"image/color"
	"io"
	"slices"
	"strings"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

var (
	shades = []string{"·", "░", "▒", "▓", "█"}
	// heatTerminalColors run from pale yellow to dark blue among a terminal's 256, as heatColors do.
	heatTerminalColors = []int{230, 193, 151, 115, 73, 32, 25, 19}
	heatColors         = []color.RGBA{{0xfb, 0xf7, 0xcf, 0xff}, {0xb5, 0xe0, 0xb4, 0xff}, {0x4c, 0xb3, 0xc0, 0xff}, {0x20, 0x6c, 0xae, 0xff}, {0x14, 0x25, 0x6b, 0xff}}
)

// heatColor returns the colour of a place from 0 to 1, and one for text on it.
func heatColor(share float64) (fill, ink color.RGBA) {
	at := share * float64(len(heatColors)-1)
	i := min(int(at), len(heatColors)-2)
	mix := func(a, b uint8) uint8 { return uint8(float64(a) + (at-float64(i))*(float64(b)-float64(a))) }
	a, b := heatColors[i], heatColors[i+1]
	fill = color.RGBA{mix(a.R, b.R), mix(a.G, b.G), mix(a.B, b.B), 0xff}
	if share > 0.62 {
		return fill, color.RGBA{0xff, 0xff, 0xff, 0xff}
	}
	return fill, color.RGBA{0x11, 0x11, 0x11, 0xff}
}

// shade fills a width with what stands for a place from 0 to 1.
func shade(share float64, width int, colored bool) string {
	level := func(levels int) int { return min(levels-1, int(share*float64(levels))) }
	if !colored {
		return strings.Repeat(shades[level(len(shades))], width)
	}
	return fmt.Sprintf("\x1b[38;5;%dm%s\x1b[0m", heatTerminalColors[level(len(heatTerminalColors))], strings.Repeat("█", width))
}

func (h *heatMap) valueWidth() (width int) {
	for _, step := range slices.Concat(h.cells...) {
		if !step.isGap() {
			width = max(width, len(step.brief()))
		}
	}
	return width
}

// scale spells the values at the ends of the scale of colours.
func (h *heatMap) scale() (low, high string) {
	return Step{Value: h.values.low}.brief(), Step{Value: h.values.high}.brief()
}

// namedEvery takes the letters that a column has room for. It returns how many columns one name takes, and its greatest width.
func (h *heatMap) namedEvery(letters float64) (columns, width int) {
	longest := min(widest(h.columns), 10)
	if letters >= 5 {
		return 1, int(letters) - 1
	}
	return int(float64(longest+1)/letters + 0.99), longest
}

// WriteText takes a row for each of the map's, whatever the height. It shows the values too if there is room.
func (h *heatMap) WriteText(w io.Writer, width, _ int, colored bool) error {
	labelWidth, valueWidth := min(widest(h.rows), max(width/4, width-1-3*len(h.columns))), h.valueWidth()
	cell := min(max(1, (width-labelWidth-1)/len(h.columns)), max(valueWidth+4, widest(h.columns)+1))
	out := bufio.NewWriter(w)
	h.writeTitle(out, width)
	for i, label := range h.rows {
		row := padded(label, labelWidth) + " "
		for _, step := range h.cells[i] {
			switch {
			case step.isGap():
				row += strings.Repeat(" ", cell)
			case cell >= valueWidth+4:
				row += shade(h.values.share(step.Value), 2, colored) + " " + padded(step.brief(), cell-3)
			default:
				row += shade(h.values.share(step.Value), cell, colored)
			}
		}
		fmt.Fprintln(out, strings.TrimRight(row, " "))
	}
	every, nameWidth := h.namedEvery(float64(cell))
	names := strings.Repeat(" ", labelWidth+1)
	for i := 0; i < len(h.columns); i += every {
		names += padded(fitted(h.columns[i], nameWidth), every*cell)
	}
	fmt.Fprintln(out, strings.TrimRight(names, " "))

	levels, ramp := len(shades), ""
	if colored {
		levels = len(heatTerminalColors)
	}
	for i := range levels {
		ramp += shade((float64(i)+0.5)/float64(levels), 2, colored)
	}
	low, high := h.scale()
	fmt.Fprintf(out, "%s %s %s   across: %s\n", low, ramp, high, printable(h.xName))
	h.writeNotes(out)
	return out.Flush()
}

// Image implements Figure.
func (h *heatMap) Image(format string, width, height int) ([]byte, error) {
	const foot = 2.5 * legendRow // for the names of the columns, and the scale
	count := vg.Length(len(h.rows))
	height = cmp.Or(height, h.heightAround(foot+count*min(40*pixel, max(18*pixel, 400*pixel/count)), nil))
	return h.image(format, width, height, nil, func(page draw.Canvas) {
		down := max(pixel, (page.Size().Y-foot)/count)
		style := aligned(textStyle(min(textSize, down*0.8)), draw.XRight, draw.YCenter)
		labels, labelWidth := fittedLabels(h.rows, style, page.Size().X/3)
		area := draw.Crop(page, labelWidth+letter, 0, foot, 0)
		across := area.Size().X / vg.Length(len(h.columns))
		number := aligned(textStyle(min(11*pixel, down*0.8)), draw.XCenter, draw.YCenter)
		showsValues := number.Width(strings.Repeat("0", h.valueWidth()))+6*pixel < across
		for i, label := range labels {
			middle := area.Max.Y - (vg.Length(i)+0.5)*down
			page.FillText(style, vg.Point{X: page.Min.X + labelWidth, Y: middle}, label)
			for place, step := range h.cells[i] {
				if step.isGap() {
					continue
				}
				left := area.Min.X + vg.Length(place)*across
				fill, ink := heatColor(h.values.share(step.Value))
				fillBox(page, fill, left, middle-down/2+min(pixel, down/8), left+across-pixel, middle+down/2)
				if showsValues {
					number.Color = ink
					page.FillText(number, vg.Point{X: left + across/2, Y: middle}, step.brief())
				}
			}
		}
		style = aligned(textStyle(textSize), draw.XCenter, draw.YCenter)
		every, nameWidth := h.namedEvery(float64(across / letter))
		for i := 0; i < len(h.columns); i += every {
			page.FillText(style, vg.Point{X: area.Min.X + (vg.Length(i)+0.5)*across, Y: area.Min.Y - legendRow/2}, fitted(h.columns[i], nameWidth))
		}
		h.drawScale(page, page.Min.Y+0.75*legendRow)
	})
}

func (h *heatMap) drawScale(page draw.Canvas, middle vg.Length) {
	const steps, step = 30, 4 * pixel
	style := aligned(textStyle(textSize), draw.XLeft, draw.YCenter)
	low, high := h.scale()
	page.FillText(style, vg.Point{X: page.Min.X, Y: middle}, low)
	left := page.Min.X + style.Width(low) + letter
	for i := range steps {
		fill, _ := heatColor(float64(i) / (steps - 1))
		fillBox(page, fill, left+vg.Length(i)*step, middle-6*pixel, left+steps*step, middle+6*pixel)
	}
	page.FillText(style, vg.Point{X: left + steps*step + letter, Y: middle}, high)
	page.FillText(aligned(style, draw.XRight, draw.YCenter), vg.Point{X: page.Max.X, Y: middle}, fitted(h.xName, lettersIn(page.Size().X/4)))
}

type pageHeat struct {
	XName, Low, High string
	IsCrowded        bool // there is no room for the values
	Ramp             []string
	Columns          []string
	Rows             []pageHeatRow
}

type pageHeatRow struct {
	Label string
	Cells []pageHeatCell
}

// A pageHeatCell is empty where there is no value.
type pageHeatCell struct{ Fill, Ink, Brief, Tip string }

// WritePage takes a row for each of the map's, whatever the height.
func (h *heatMap) WritePage(w io.Writer, width, _ int) error {
	const digit = 7 // pixels
	page := &pageHeat{XName: h.xName, Columns: h.columns, IsCrowded: digit*(widest(h.rows)+len(h.columns)*(h.valueWidth()+1)) > width}
	page.Low, page.High = h.scale()
	for _, c := range heatColors {
		page.Ramp = append(page.Ramp, cssColor(c))
	}
	for i, label := range h.rows {
		row := pageHeatRow{label, make([]pageHeatCell, len(h.columns))}
		for place, step := range h.cells[i] {
			if !step.isGap() {
				fill, ink := heatColor(h.values.share(step.Value))
				row.Cells[place] = pageHeatCell{cssColor(fill), cssColor(ink), step.brief(), fmt.Sprintf("%s, %s %s: %s", label, h.xName, h.columns[place], step.text())}
			}
		}
		page.Rows = append(page.Rows, row)
	}
	return still{Caption: h.Caption, Width: width, Heat: page}.write(w)
}
