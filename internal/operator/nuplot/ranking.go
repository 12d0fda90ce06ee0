package nuplot

import (
	"bufio"
	"cmp"
	"fmt"
	"image/color"
	"io"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// A ranking has a level bar for each path of each record, from the largest down. Bars start at zero.
type ranking struct {
	Caption
	series []string // empty if there is only one path
	labels []string
	steps  [][]Step // for each label and path
	values extent
}

func newRanking(caption Caption, paths []string, entries []entry, top int) *ranking {
	r := &ranking{Caption: caption, series: legendOf(paths)}
	slices.SortStableFunc(entries, byValue)
	if len(entries) > top {
		r.Notes = append(r.Notes, fmt.Sprintf("the top %d of %d records, by %s", top, len(entries), paths[0]))
		entries = entries[:top]
	}
	names := map[string]string{}
	for _, e := range entries {
		names[e.key] = cmp.Or(e.label, e.key)
	}
	tellApart(names)
	for _, e := range entries {
		r.labels, r.steps = append(r.labels, names[e.key]), append(r.steps, e.steps)
		r.values.add(e.steps...)
	}
	return r
}

// legendOf leaves a single path to the title.
func legendOf(paths []string) []string {
	if len(paths) == 1 {
		return nil
	}
	return paths
}

// bar returns the ends of a value's bar, from 0 to 1, and its label.
func (r *ranking) bar(step Step) (left, right float64, label string) {
	zero := r.values.share(0)
	if step.isGap() {
		return zero, zero, ""
	}
	end := r.values.share(step.Value)
	return min(zero, end), max(zero, end), step.brief()
}

func (r *ranking) valueWidth() (width int) {
	for _, step := range slices.Concat(r.steps...) {
		_, _, label := r.bar(step)
		width = max(width, len(label))
	}
	return width
}

// WriteText takes a row for each bar, whatever the height.
func (r *ranking) WriteText(w io.Writer, width, _ int, colored bool) error {
	labelWidth, valueWidth := min(widest(r.labels), width*3/5), r.valueWidth()
	room := float64(max(5, width-labelWidth-valueWidth-3-2*min(1, len(r.series))))
	out := bufio.NewWriter(w)
	r.writeTitle(out, width)
	for i, label := range r.labels {
		for path, step := range r.steps[i] {
			left, right, number := r.bar(step)
			row := fmt.Sprintf("%s  %*s ", padded(label, labelWidth), valueWidth, number)
			if len(r.series) > 0 {
				row += painted(marks[path:path+1], path, colored) + " "
			}
			if right > left {
				row += painted(blocks(left*room, right*room), path, colored)
			}
			fmt.Fprintln(out, strings.TrimRight(row, " "))
			label = ""
		}
	}
	writeLegend(out, r.series, width, colored)
	r.writeNotes(out)
	return out.Flush()
}

// blocks draws a bar that starts at a whole character, and ends at an eighth of one.
func blocks(left, right float64) string {
	start := int(math.Round(left))
	eighths := max(1, int(math.Round((right-float64(start))*8)))
	return strings.Repeat(" ", start) + strings.Repeat("█", eighths/8) + []string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}[eighths%8]
}

// Image implements Figure.
func (r *ranking) Image(format string, width, height int) ([]byte, error) {
	paths := vg.Length(len(r.steps[0]))
	height = cmp.Or(height, r.heightAround(max(leastSpace, vg.Length(len(r.labels))*(paths*18+8)*pixel)+letter, r.series))
	return r.image(format, width, height, r.series, func(page draw.Canvas) {
		row := min((page.Size().Y-letter)/vg.Length(len(r.labels)), (paths*30+8)*pixel)
		thickness := row * 0.8 / paths
		style := aligned(textStyle(min(textSize, thickness)), draw.XLeft, draw.YCenter)
		labels, labelWidth := fittedLabels(r.labels, style, page.Size().X*2/5)
		area := draw.Crop(page, labelWidth+letter, -vg.Length(r.valueWidth()+1)*letter, 0, 0)
		for i, label := range labels {
			top := page.Max.Y - vg.Length(i)*row - row/10
			page.FillText(aligned(style, draw.XRight, draw.YCenter), vg.Point{X: page.Min.X + labelWidth, Y: top - row*0.4}, label)
			for path, step := range r.steps[i] {
				left, right, number := r.bar(step)
				fillBox(page, seriesColor(path), area.X(left), top-thickness, area.X(right), top)
				page.FillText(style, vg.Point{X: area.X(right) + letter/2, Y: top - thickness/2}, number)
				top -= thickness
			}
		}
		zero := area.X(r.values.share(0))
		page.StrokeLine2(draw.LineStyle{Color: color.Gray{0x33}, Width: pixel}, zero, page.Max.Y, zero, page.Max.Y-row*vg.Length(len(labels)))
	})
}

// fittedLabels cuts labels to a width, and returns what they then take.
func fittedLabels(labels []string, style draw.TextStyle, most vg.Length) (cut []string, width vg.Length) {
	for _, label := range labels {
		label = fitted(label, lettersIn(most))
		cut, width = append(cut, label), max(width, 1.05*style.Width(label))
	}
	return cut, width
}

type pageBars struct {
	Label string
	Bars  []pageBar
}

type pageBar struct {
	Left, Width  float64
	Brief, Exact string
}

// WritePage takes a row for each bar, whatever the height.
func (r *ranking) WritePage(w io.Writer, width, _ int) error {
	page := still{Caption: r.Caption, Series: r.series, Width: width}
	for i, label := range r.labels {
		row := pageBars{Label: label}
		for _, step := range r.steps[i] {
			left, right, number := r.bar(step)
			row.Bars = append(row.Bars, pageBar{left, right - left, number, step.text()})
		}
		page.Bars = append(page.Bars, row)
	}
	return page.write(w)
}
