package nuplot

import (
	"bytes"
	"cmp"
	"image/color"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/deltapipe/deltapipe/internal/model/fault"
)

const (
	pixel      = vg.Inch / 96
	border     = 16 * pixel
	textSize   = 13 * pixel
	legendRow  = 20 * pixel
	swatch     = 22 * pixel
	leastSpace = 120 * pixel // for the title, the axes and the lines
)

// imageColors start with Okabe and Ito's, which colour-blind readers can tell apart.
var imageColors = []color.RGBA{
	{0x00, 0x72, 0xb2, 0xff}, {0xe6, 0x9f, 0x00, 0xff}, {0x00, 0x9e, 0x73, 0xff}, {0xcc, 0x79, 0xa7, 0xff},
	{0xd5, 0x5e, 0x00, 0xff}, {0x56, 0xb4, 0xe9, 0xff}, {0x33, 0x33, 0x33, 0xff}, {0x99, 0x99, 0x33, 0xff},
}

func lineStyle(line int) draw.LineStyle {
	style := draw.LineStyle{Color: imageColors[line%len(imageColors)], Width: 1.6 * pixel}
	if round := vg.Length(line / len(imageColors)); round > 0 {
		style.Dashes = []vg.Length{2 * round * pixel, 2 * pixel}
	}
	return style
}

func textStyle(size vg.Length) text.Style {
	return text.Style{Color: color.Gray{0x33}, Font: font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}, Handler: plot.DefaultTextHandler}
}

// Image returns the chart as "svg" or "png", with the given size in pixels.
func (c *Chart) Image(format string, width, height int) ([]byte, error) {
	file, err := draw.NewFormattedCanvas(vg.Length(width)*pixel, vg.Length(height)*pixel, format)
	if err != nil {
		return nil, err
	}
	page := draw.New(file)
	page.SetColor(color.White)
	page.Fill(page.Path())
	page = draw.Crop(page, border, -border, border, -border)
	if page.Min.Y += c.drawLegend(page); page.Size().Y < leastSpace {
		return nil, fault.Usage("the legend of %d lines leaves no room for them; raise --height or lower --top", len(c.Lines))
	}
	c.plot(page.Size()).Draw(page)

	var image bytes.Buffer
	if _, err := file.WriteTo(&image); err != nil || format != "svg" {
		return image.Bytes(), err
	}
	// Few viewers have this font, and Arial has the same measures.
	const family = `style="font-family:Liberation Sans`
	return bytes.ReplaceAll(image.Bytes(), []byte(family), []byte(family+",Arial,sans-serif")), nil
}

// plot gives the library places from 0 to 1, so that text and images share their axes.
func (c *Chart) plot(size vg.Point) *plot.Plot {
	p := plot.New()
	p.Title.Text, p.Title.Padding = fitted(c.Title, int(size.X/(8*pixel))), 12*pixel
	p.Title.TextStyle.Font = textStyle(16 * pixel).Font
	values := c.valueAxis(max(2, int(size.Y/(55*pixel))))
	setTicks(&p.Y, values.ticks)
	setTicks(&p.X, c.timeTicks(max(2, int(size.X/(90*pixel)))))
	p.X.Label.Text, p.X.Label.Position = c.Zone.String(), draw.PosRight

	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = color.Gray{0xe0}, color.Gray{0xe0}
	p.Add(grid)
	for i, line := range c.Lines {
		p.Add(stepLine{c.strokes(line, values), lineStyle(i)})
	}
	return p
}

func setTicks(axis *plot.Axis, ticks []tick) {
	var marks plot.ConstantTicks
	for _, t := range ticks {
		if ticks[0].context != "" { // labels line up only if all have as many rows
			t.label += "\n" + cmp.Or(t.context, " ")
		}
		marks = append(marks, plot.Tick{Value: t.at, Label: t.label})
	}
	axis.Min, axis.Max, axis.Tick.Marker, axis.Tick.Length = 0, 1, marks, 4*pixel
	axis.Tick.Label.Font, axis.Label.TextStyle.Font = textStyle(textSize).Font, textStyle(textSize).Font
}

// A stepLine is a plot.Plotter that shows even a record that lived for less than a pixel.
type stepLine struct {
	strokes [][]point
	style   draw.LineStyle
}

func (l stepLine) Plot(canvas draw.Canvas, _ *plot.Plot) {
	for _, stroke := range l.strokes {
		var corners []vg.Point
		for _, p := range stroke {
			corners = append(corners, vg.Point{X: canvas.X(p.x), Y: canvas.Y(p.y)})
		}
		if first := corners[0]; corners[len(corners)-1].X-first.X < l.style.Width {
			canvas.DrawGlyphNoClip(draw.GlyphStyle{Color: l.style.Color, Radius: l.style.Width, Shape: draw.CircleGlyph{}}, first)
		}
		canvas.StrokeLines(l.style, corners)
	}
}

// drawLegend fills rows at the foot of the page, where it hides no line, and returns their height.
func (c *Chart) drawLegend(page draw.Canvas) vg.Length {
	style, letters := textStyle(textSize), int((page.Size().X-swatch)/(8*pixel))
	style.YAlign = draw.YCenter
	var places []vg.Point
	var next vg.Point
	for _, line := range c.Lines {
		width := swatch + 1.15*style.Width(fitted(line.Label, letters)) // an SVG's viewer may use a wider font
		if next.X > 0 && next.X+width > page.Size().X {
			next = vg.Point{Y: next.Y - legendRow}
		}
		places = append(places, next)
		next.X += width + swatch
	}
	height := vg.Length(1+len(c.Notes))*legendRow - next.Y
	origin := page.Min.Add(vg.Point{Y: height - legendRow/2})
	for i, line := range c.Lines {
		at := origin.Add(places[i])
		page.StrokeLine2(lineStyle(i), at.X, at.Y, at.X+swatch-5*pixel, at.Y)
		page.FillText(style, at.Add(vg.Point{X: swatch}), fitted(line.Label, letters))
	}
	for i, note := range c.Notes {
		page.FillText(style, origin.Add(vg.Point{Y: next.Y - vg.Length(i+1)*legendRow}), fitted(note, letters))
	}
	return height
}
