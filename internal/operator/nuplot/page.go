package nuplot

import (
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html/template"
	"image/color"
	"io"
	"slices"

	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/stream"
)

// PageDetail is the Options.Detail for a page, where zooming shows more than an image could. It makes a file of about 5 MB.
const PageDetail = 250_000

var (
	//go:embed page/page.html
	pageTemplate string
	//go:embed page/still.html
	stillTemplate string
	//go:embed page/still.css
	stillStyle string
	//go:embed page/page.css
	pageStyle string
	//go:embed page/page.js
	pageScript string

	//go:embed page/uplot/uPlot.min.css
	libraryStyle string
	//go:embed page/uplot/uPlot.iife.min.js
	libraryScript string
	//go:embed page/uplot/LICENSE
	libraryLicense string
)

// pageData is what page.js reads. Times are Unix seconds.
type pageData struct {
	From   json.Number `json:"from"`
	To     json.Number `json:"to"`
	Zone   string      `json:"zone"`
	Height int         `json:"height"`
	Lines  []pageLine  `json:"lines"`
}

type pageLine struct {
	Label string        `json:"label"`
	Color string        `json:"color"`
	Dash  []float64     `json:"dash"`
	Times []json.Number `json:"times"`
	// Values are text, so that they are shown with all their digits. An empty one starts a gap.
	Values []string `json:"values"`
}

// WritePage implements Figure.
func (c *Chart) WritePage(w io.Writer, width, height int) error {
	page, err := template.New("page").Parse(pageTemplate)
	if err != nil {
		return err
	}
	data := pageData{From: seconds(c.From), To: seconds(c.To), Zone: c.Zone.String(), Height: cmp.Or(height, usualPixels)}
	for i, line := range c.Lines {
		data.Lines = append(data.Lines, newPageLine(i, line))
	}
	var notes []string
	for _, note := range c.Notes {
		notes = append(notes, printable(note))
	}
	// Each page is a copy of the library, and so carries its licence.
	script := "/* uPlot\n\n" + libraryLicense + "*/\n" + libraryScript + "\n" + pageScript
	hash := sha256.Sum256([]byte(script))
	return page.Execute(w, struct {
		Title, ScriptHash string
		Notes             []string
		Thinned           bool
		Width             int
		Data              pageData
		Style             template.CSS
		Script            template.JS
	}{
		Title: printable(c.Title), Notes: notes, Width: width, Data: data,
		Thinned: slices.ContainsFunc(c.Lines, func(line Line) bool { return line.Thinned }),
		Style:   template.CSS(libraryStyle + "\n" + pageStyle),
		Script:  template.JS(script), ScriptHash: base64.StdEncoding.EncodeToString(hash[:]),
	})
}

// A still is the page of a figure of one time, which needs no script. One of Bars, Plot and Heat is set.
type still struct {
	Caption
	Series []string
	Width  int
	Bars   []pageBars
	Plot   *pagePlot
	Heat   *pageHeat
}

func (s still) write(w io.Writer) error {
	page, err := template.New("still").Funcs(template.FuncMap{
		"text":    printable,
		"color":   func(series int) string { return cssColor(seriesColor(series)) },
		"percent": func(share float64) string { return fmt.Sprintf("%.2f%%", 100*share) },
		"style":   func() template.CSS { return template.CSS(pageStyle + stillStyle) },
	}).Parse(stillTemplate)
	if err != nil {
		return err
	}
	return page.Execute(w, s)
}

func cssColor(c color.RGBA) string { return fmt.Sprintf("#%02x%02x%02x", c.R, c.G, c.B) }

func seconds(t stream.Time) json.Number { return json.Number(t.AppendSeconds(nil)) }

func newPageLine(i int, line Line) pageLine {
	p := pageLine{Label: printable(line.Label), Color: cssColor(seriesColor(i)), Dash: []float64{}}
	for _, length := range lineStyle(i).Dashes {
		p.Dash = append(p.Dash, float64(length/pixel))
	}
	for _, step := range line.Steps {
		p.Times, p.Values = append(p.Times, seconds(step.Time)), append(p.Values, step.text())
	}
	return p
}

func (s Step) text() string {
	if n, ok := number.Float(s.Value); ok && s.Digits == "" {
		return n.String()
	}
	return s.Digits
}
