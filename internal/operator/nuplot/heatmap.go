package nuplot

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/value"
)

// mostHeatColumns fit a terminal, and are enough for the weeks of a year or the minutes of an hour.
const mostHeatColumns = 60

// A heatMap is a table whose cells are darker the larger their values.
type heatMap struct {
	Caption
	xName         string
	rows, columns []string
	cells         [][]Step // by row
	values        extent
}

// A band is a row or a column, with the entries in it.
type band struct {
	label   string
	order   []value.Ranked
	peak    float64
	entries []int
}

// newHeatMap puts the last of the groups across, and the others down. Each path has rows of its own.
func newHeatMap(caption Caption, paths []string, entries []entry, groups []dimension, top int) *heatMap {
	last := len(groups) - 1
	h := &heatMap{Caption: caption, xName: groups[last].name, values: noExtent}
	rows := h.highest(bandsOf(entries, groups[:last], true), top, "rows")
	columnOf := map[int]int{}
	for place, column := range h.highest(bandsOf(entries, groups[last:], false), mostHeatColumns, "columns") {
		h.columns = append(h.columns, column.label)
		for _, i := range column.entries {
			columnOf[i] = place
		}
	}
	for path, name := range paths {
		for _, row := range rows {
			cells := slices.Repeat([]Step{gap}, len(h.columns))
			for _, i := range row.entries {
				if place, isShown := columnOf[i]; isShown {
					cells[place] = entries[i].steps[path]
				}
			}
			if len(paths) > 1 {
				row.label += " " + name
			}
			h.rows, h.cells = append(h.rows, row.label), append(h.cells, cells)
			h.values.add(cells...)
		}
	}
	return h
}

// bandsOf returns a band for each combination of the groups' values, in their order. If isLabelled, a record's label stands for the first.
func bandsOf(entries []entry, groups []dimension, isLabelled bool) (bands []band) {
	byID, names := map[string]*band{}, map[string]string{}
	bandFor := func(values []value.Value, label string) *band {
		var ids, labels []string
		var order []value.Ranked
		for i, v := range values {
			ids, labels, order = append(ids, textOf(v)), append(labels, groups[i].label(v)), append(order, v.Ranked())
		}
		id := strings.Join(ids, "\x00")
		if byID[id] == nil {
			if label != "" && isLabelled {
				labels[0], order = label, slices.Insert(order, 0, value.FromText(label).Ranked(), order[0])
			}
			byID[id], names[id] = &band{order: order, peak: noExtent.high}, strings.Join(labels, " ")
		}
		return byID[id]
	}
	calendar := noExtent
	for i, e := range entries {
		var values []value.Value
		for _, d := range groups {
			values = append(values, d.values[i])
		}
		b, steps := bandFor(values, e.label), noExtent
		steps.add(e.steps...)
		b.entries, b.peak = append(b.entries, i), max(b.peak, steps.high)
		if n, ok := groups[0].calendarValue(values[0]); ok && len(groups) == 1 {
			calendar.add(Step{Value: float64(n)})
		}
	}
	for n := calendar.low; n < calendar.high; n++ { // an hour without results stays in its place
		bandFor([]value.Value{value.Int(int64(n))}, "")
	}
	tellApart(names)
	for _, id := range slices.Sorted(maps.Keys(byID)) {
		byID[id].label = strings.ReplaceAll(names[id], "\x00", " ")
		bands = append(bands, *byID[id])
	}
	slices.SortStableFunc(bands, inOrder)
	return bands
}

func inOrder(a, b band) int { return slices.CompareFunc(a.order, b.order, value.Ranked.Compare) }

// highest keeps the bands with the highest peaks, and says so if there are others.
func (h *heatMap) highest(bands []band, top int, noun string) []band {
	if len(bands) <= top {
		return bands
	}
	h.Notes = append(h.Notes, fmt.Sprintf("the top %d of %d %s, by peak", top, len(bands), noun))
	slices.SortStableFunc(bands, func(a, b band) int { return cmp.Compare(b.peak, a.peak) })
	slices.SortStableFunc(bands[:top], inOrder)
	return bands[:top]
}
