package nuplot

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

const (
	// mostSlots is the most columns that stand side by side. More overlap, so that each can be seen.
	mostSlots = 400
	// mostPoints are drawn even if they hide each other.
	mostPoints = 10_000
)

// A fieldPlot has a number or a date on its x axis. The records are columns if they are
// grouped by it, as in a histogram, or are spread along it as evenly. Otherwise they are points.
type fieldPlot struct {
	frame
	paths   []string
	records []placed // from the left
	xs      extent
	// pitch is the distance between the closest columns, or 0 for points.
	pitch float64
	zone  *time.Location // nil unless x is a date, in microseconds
}

type placed struct {
	entry
	at    float64
	xText string
}

// newFieldPlot fails unless x is always a number, or always a date. A top of 0 keeps all records.
func newFieldPlot(caption Caption, paths []string, entries []entry, x dimension, readsText bool, top int, zone *time.Location) (p *fieldPlot, ok bool) {
	p = &fieldPlot{frame: frame{Caption: caption, series: legendOf(paths), values: noExtent, xName: x.name}, paths: paths}
	dates := 0
	for i, v := range x.values {
		record := placed{entry: entries[i], xText: x.label(v)}
		if n, isNumeric := v.Numeric(); isNumeric {
			if record.at = n.Float64(); v.Kind() != value.Number && (!readsText || v.Kind() != value.String) || math.Abs(record.at) > largest {
				return nil, false
			}
		} else if t, isDate := dateOf(v, zone); isDate {
			record.at, p.zone = float64(t), zone
			dates++
		} else if textOf(v) == "" {
			continue
		} else {
			return nil, false
		}
		p.records = append(p.records, record)
	}
	if len(p.records) == 0 || dates > 0 && dates < len(p.records) {
		return nil, false
	}
	if missing := len(entries) - len(p.records); missing > 0 {
		p.Notes = append(p.Notes, fmt.Sprintf("left out: %s with no %s", fault.Count(missing, "record"), x.name))
	}
	if top > 0 && top < len(p.records) {
		p.Notes = append(p.Notes, fmt.Sprintf("the top %d of %d records, by %s", top, len(p.records), paths[0]))
		slices.SortStableFunc(p.records, func(a, b placed) int { return byValue(a.entry, b.entry) })
		p.records = p.records[:top]
	}
	p.layOut(x.isGroup)
	return p, true
}

func dateOf(v value.Value, zone *time.Location) (t stream.Time, ok bool) {
	if month, ok := clock.ParseYearOrMonth(textOf(v), zone); ok {
		return month, true
	}
	date, ok := v.Date(zone)
	return stream.TimeOf(date), ok
}

func (p *fieldPlot) layOut(isGroup bool) {
	slices.SortStableFunc(p.records, func(a, b placed) int { return cmp.Compare(a.at, b.at) })
	first, last := p.records[0].at, p.records[len(p.records)-1].at
	p.pitch = cmp.Or(last-first, max(1, math.Abs(first)/1e6))
	margin := p.pitch / 50
	for i, r := range p.records {
		p.values.add(r.steps...)
		if i > 0 {
			p.pitch = min(p.pitch, r.at-p.records[i-1].at)
		}
	}
	if isGroup || last-first < 2*p.pitch*float64(len(p.records)) {
		p.pitch = max(p.pitch, (last-first)/mostSlots)
		margin = p.pitch / 2
		p.values.add(Step{Value: 0})
	} else {
		p.pitch = 0
	}
	p.xs, p.xTicks = extent{first - margin, last + margin}, p.ticks
	if len(p.records) > mostPoints {
		p.thin()
	}
}

// thin drops the records whose points others all but cover.
func (p *fieldPlot) thin() {
	const across, up = 240, 120
	all, covered := len(p.records), map[[3]int]bool{}
	p.records = slices.DeleteFunc(p.records, func(r placed) bool {
		before := len(covered)
		for path, step := range r.steps {
			if !step.isGap() {
				covered[[3]int{path, int(p.xs.share(r.at) * across), int(p.values.share(step.Value) * up)}] = true
			}
		}
		return len(covered) == before
	})
	if len(p.records) < all {
		p.Notes = append(p.Notes, fmt.Sprintf("%d of %d records; the others lie under these", len(p.records), all))
	}
}

func (p *fieldPlot) slots() int {
	if p.pitch == 0 {
		return 1
	}
	return max(1, int(math.Round((p.xs.high-p.xs.low)/p.pitch)))
}

// ticks name each column if there is room, and else round numbers or times.
func (p *fieldPlot) ticks(most int) (ticks []tick) {
	longest := 0
	for _, r := range p.records {
		longest = max(longest, len(r.xText))
	}
	if p.pitch > 0 && p.slots()*(longest+1) <= most*tickWidth {
		for _, r := range p.records {
			ticks = append(ticks, tick{at: p.xs.share(r.at), label: r.xText})
		}
		return ticks
	}
	if p.zone != nil {
		window := Chart{From: stream.Time(p.xs.low), To: stream.Time(p.xs.high) + 1, Zone: p.zone}
		return window.timeTicks(most)
	}
	axis := p.xs.axis(most + 1)
	for _, t := range axis.ticks {
		if at := axis.low + t.at*(axis.high-axis.low); at >= p.xs.low && at <= p.xs.high {
			ticks = append(ticks, tick{at: p.xs.share(at), label: t.label})
		}
	}
	return ticks
}
