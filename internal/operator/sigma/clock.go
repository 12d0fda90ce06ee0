package sigma

import (
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/stream"
)

// judgeAll writes the records whose verdict changed only because the clock moved on to now.
func (d *dynamic) judgeAll(now stream.Time) error {
	var turned []*judged
	for r := range d.live.All() {
		matches, err := d.conditions.Holds(d.columns.Watched(&r.Lazy))
		if err != nil {
			return err
		}
		if matches != r.matches {
			r.matches, turned = matches, append(turned, r)
		}
	}
	slices.SortFunc(turned, func(a, b *judged) int { return strings.Compare(a.Key(), b.Key()) })
	for _, r := range turned {
		e := stream.Event{Time: now, Op: stream.Delete, Key: r.Key()}
		if r.matches {
			e.Op, e.Set = stream.Create, d.columns.Whole(&r.Lazy).Attrs()
		}
		if err := d.out.Write(&e); err != nil {
			return err
		}
	}
	return nil
}

func (l *lifelong) judgeAll(stream.Time) error {
	for _, current := range l.lives.live {
		if err := l.decide(current); err != nil {
			return err
		}
	}
	return nil
}
