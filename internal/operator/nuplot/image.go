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
	letter     = 8 * pixel // at most, in the usual text
	titleRow   = 30 * pixel
	legendRow  = 20 * pixel
	swatch     = 22 * pixel
	leastSpace = 120 * pixel // for the title, the axes and the lines
)

// imageColors start with Okabe and Ito's, which colour-blind readers can tell apart.
var imageColors = []color.RGBA{
	{0x00, 0x72, 0xb2, 0xff}, {0xe6, 0x9f, 0x00, 0xff}, {0x00, 0x9e, 0x73, 0xff}, {0xcc, 0x79, 0xa7, 0xff},
	{0xd5, 0x5e, 0x00, 0xff}, {0x56, 0xb4, 0xe9, 0xff}, {0x33, 0x33, 0x33, 0xff}, {0x99, 0x99, 0x33, 0xff},
}

func seriesColor(series int) color.RGBA { return imageColors[series%len(imageColors)] }

func lineStyle(line int) draw.LineStyle {
	style := draw.LineStyle{Color: seriesColor(line), Width: 1.6 * pixel}
	if round := vg.Length(line / len(imageColors)); round > 0 {
		style.Dashes = []vg.Length{2 * round * pixel, 2 * pixel}
	}
	return style
}

func textStyle(size vg.Length) text.Style {
	return text.Style{Color: color.Gray{0x33}, Font: font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}, Handler: plot.DefaultTextHandler}
}

// Image implements Figure.
func (c *Chart) Image(format string, width, height int) ([]byte, error) {
	return c.frame().image(format, width, height, func(canvas draw.Canvas, values valueAxis) {
		for i, line := range c.Lines {
			drawStrokes(canvas, c.strokes(line, values), lineStyle(i))
		}
	})
}

// image draws the title and the foot of an image, and has the body drawn between them.
func (c Caption) image(format string, width, height int, series []string, body func(draw.Canvas)) ([]byte, error) {
	file, err := draw.NewFormattedCanvas(vg.Length(width)*pixel, vg.Length(height)*pixel, format)
	if err != nil {
		return nil, err
	}
	page := draw.New(file)
	page.SetColor(color.White)
	page.Fill(page.Path())
	page = draw.Crop(page, border, -border, border, -border)
	page.Min.Y += c.drawFoot(page, series)
	if len(series) > 1 && page.Size().Y < leastSpace {
		return nil, fault.Usage("the legend of %d lines leaves no room for them; raise --height or lower --top", len(series))
	}
	if c.Title != "" {
		page.FillText(aligned(textStyle(16*pixel), draw.XCenter, draw.YTop), vg.Point{X: page.Center().X, Y: page.Max.Y}, fitted(c.Title, lettersIn(page.Size().X)))
		page.Max.Y -= titleRow
	}
	body(page)

	var image bytes.Buffer
	if _, err := file.WriteTo(&image); err != nil || format != "svg" {
		return image.Bytes(), err
	}
	// Few viewers have this font, and Arial has the same measures.
	const family = `style="font-family:Liberation Sans`
	return bytes.ReplaceAll(image.Bytes(), []byte(family), []byte(family+",Arial,sans-serif")), nil
}

// heightAround returns the pixels of an image whose body has a given height.
func (c Caption) heightAround(body vg.Length, series []string) int {
	return int((2*border + titleRow + body + vg.Length(len(c.Notes)+(len(series)+1)/2)*legendRow) / pixel)
}

// lettersIn returns how many letters of the usual size a width has room for.
func lettersIn(width vg.Length) int { return int(width / letter) }

func aligned(style text.Style, x text.XAlignment, y text.YAlignment) text.Style {
	style.XAlign, style.YAlign = x, y
	return style
}

func fillBox(canvas draw.Canvas, fill color.Color, left, bottom, right, top vg.Length) {
	canvas.FillPolygon(fill, []vg.Point{{X: left, Y: bottom}, {X: right, Y: bottom}, {X: right, Y: top}, {X: left, Y: top}})
}

// image gives the library places from 0 to 1, so that text and images share their axes.
func (f frame) image(format string, width, height int, drawMarks func(draw.Canvas, valueAxis)) ([]byte, error) {
	return f.Caption.image(format, width, cmp.Or(height, usualPixels), f.series, func(page draw.Canvas) {
		p := plot.New()
		values := f.values.axis(max(2, int(page.Size().Y/(55*pixel))))
		setTicks(&p.Y, values.ticks)
		setTicks(&p.X, f.xTicks(max(2, int(page.Size().X/(90*pixel)))))
		p.X.Label.Text, p.X.Label.Position = fitted(f.xName, lettersIn(page.Size().X)), draw.PosRight

		grid := plotter.NewGrid()
		grid.Vertical.Color, grid.Horizontal.Color = color.Gray{0xe0}, color.Gray{0xe0}
		p.Add(grid)
		p.Draw(page)
		drawMarks(p.DataCanvas(page), values)
	})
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

// drawStrokes shows even a record that lived for less than a pixel.
func drawStrokes(canvas draw.Canvas, strokes [][]point, style draw.LineStyle) {
	for _, stroke := range strokes {
		var corners []vg.Point
		for _, p := range stroke {
			corners = append(corners, vg.Point{X: canvas.X(p.x), Y: canvas.Y(p.y)})
		}
		if first := corners[0]; corners[len(corners)-1].X-first.X < style.Width {
			canvas.DrawGlyphNoClip(draw.GlyphStyle{Color: style.Color, Radius: style.Width, Shape: draw.CircleGlyph{}}, first)
		}
		canvas.StrokeLines(style, corners)
	}
}

// drawFoot puts the legend and the notes where they hide no line, and returns their height.
func (c Caption) drawFoot(page draw.Canvas, series []string) vg.Length {
	style, letters := textStyle(textSize), lettersIn(page.Size().X-swatch)
	style.YAlign = draw.YCenter
	var places []vg.Point
	var next vg.Point
	if len(series) == 0 {
		next.Y = legendRow
	}
	for _, name := range series {
		width := swatch + 1.15*style.Width(fitted(name, letters)) // an SVG's viewer may use a wider font
		if next.X > 0 && next.X+width > page.Size().X {
			next = vg.Point{Y: next.Y - legendRow}
		}
		places = append(places, next)
		next.X += width + swatch
	}
	height := vg.Length(1+len(c.Notes))*legendRow - next.Y
	origin := page.Min.Add(vg.Point{Y: height - legendRow/2})
	for i, name := range series {
		at := origin.Add(places[i])
		page.StrokeLine2(lineStyle(i), at.X, at.Y, at.X+swatch-5*pixel, at.Y)
		page.FillText(style, at.Add(vg.Point{X: swatch}), fitted(name, letters))
	}
	for i, note := range c.Notes {
		page.FillText(style, origin.Add(vg.Point{Y: next.Y - vg.Length(i+1)*legendRow}), fitted(note, letters*5/4))
	}
	return height
}
