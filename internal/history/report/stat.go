package report

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/deltapipe/deltapipe/internal/history/column"
	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/history/segment"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/stream"
)

// A Stat sums up a database. Its JSON form is the output of stat --json.
type Stat struct {
	Format segment.Format `json:"format"`
	Totals
	Classes []ClassStat `json:"classes"`
	// Failures may name a class that has never had a poll stored.
	Failures []Failure `json:"failures,omitempty"`
}

// Totals are the figures that a class and the whole database both have.
type Totals struct {
	First         string `json:"first,omitempty"`
	Last          string `json:"last,omitempty"`
	LastPoll      string `json:"last_poll,omitempty"`
	Records       int    `json:"records"`
	Deltas        int64  `json:"deltas"`
	BytesOnDisk   int64  `json:"bytes_on_disk"`
	BytesIngested int64  `json:"bytes_ingested"`
}

// A ClassStat sums up one class.
type ClassStat struct {
	Class string `json:"class"`
	Totals
	Polls    int64           `json:"polls"`
	Segments int             `json:"segments"`
	Shard    string          `json:"share,omitempty"`
	Rules    []string        `json:"rules,omitempty"`
	Settings ledger.Settings `json:"settings,omitempty"`
	Updates  int64           `json:"updates"`
	// Busiest lists the attributes in the most updates, with positions as [*].
	Busiest []Busy `json:"busiest"`
	Gaps    []Gap  `json:"gaps,omitempty"`
}

// A Busy is an attribute with the number of updates that it was in.
type Busy struct {
	Attribute string `json:"attribute"`
	Updates   int64  `json:"updates"`
}

// A Gap is a time whose changes were lost to damage.
type Gap struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// NewStat reads the whole history of the given classes.
func NewStat(view *db.View, classes []string, zone *time.Location) (*Stat, error) {
	s := &Stat{Format: view.Manifest.Format, Classes: []ClassStat{}}
	format := func(t stream.Time) string { return clock.Format(t, zone) }
	first, last, lastPoll := stream.MaxTime, stream.MinTime, stream.MinTime
	for _, name := range classes {
		info := view.Class(name)
		start := info.First
		if info.Pruned != nil {
			start = info.Pruned.Through + 1
		}
		c := ClassStat{Class: name, Polls: info.Polls.Count, Segments: info.Segments(), Shard: info.Shard.String(), Rules: info.Rules, Settings: info.Settings}
		c.First, c.Last, c.BytesIngested = format(min(start, info.Clock)), format(info.Clock), info.Ingested
		first, last = min(first, start, info.Clock), max(last, info.Clock)
		s.First, s.Last = format(first), format(last)
		if t, polled := info.Polls.Last(); polled {
			lastPoll = max(lastPoll, t)
			c.LastPoll, s.LastPoll = format(t), format(lastPoll)
		}
		for _, gap := range info.Gaps {
			c.Gaps = append(c.Gaps, Gap{format(gap.From), format(min(gap.To, info.Clock))})
		}
		var err error
		if c.BytesOnDisk, err = view.Size(name); err != nil {
			return nil, err
		}
		if err := c.scan(view, start); err != nil {
			return nil, err
		}
		s.Records, s.Deltas = s.Records+c.Records, s.Deltas+c.Deltas
		s.BytesOnDisk, s.BytesIngested = s.BytesOnDisk+c.BytesOnDisk, s.BytesIngested+c.BytesIngested
		s.Classes = append(s.Classes, c)
	}
	return s, nil
}

func (c *ClassStat) scan(view *db.View, from stream.Time) error {
	cursor, state, err := view.Seek(c.Class, from, &db.Scan{Selection: column.Selection{NoValues: true}, Ahead: 2})
	if err != nil {
		return err
	}
	c.Records = state.Len()
	tally := attributeTally{}
	for {
		if next, _, err := cursor.Peek(); next == db.NoMore {
			c.Busiest = tally.busiest(10)
			return err
		}
		e, err := cursor.Next()
		if err != nil {
			return err
		} else if e == nil {
			continue
		}
		if e.Op.HasKey() {
			c.Deltas++
		}
		switch e.Op {
		case stream.Create: // a database never creates a live key
			c.Records++
		case stream.Delete:
			c.Records--
		case stream.Update:
			c.Updates++
			for _, attr := range e.Set {
				tally.add(attr.Name, c.Updates)
			}
			for _, name := range e.Unset {
				tally.add(name, c.Updates)
			}
		}
	}
}

type attributeTally map[string]*attributeCount

type attributeCount struct{ updates, lastUpdate int64 }

func (t attributeTally) add(name string, update int64) {
	if strings.IndexByte(name, '[') >= 0 {
		path, _ := stream.ParsePath(name)
		for i := range path {
			if path[i].Position > 0 {
				path[i].Position = stream.AnyPosition
			}
		}
		name = path.String()
	}
	count := t[name]
	if count == nil {
		const mostNames = 100_000 // names can be ids, without end
		if len(t) == mostNames {
			return
		}
		count = &attributeCount{}
		t[name] = count
	}
	if count.lastUpdate != update {
		count.updates, count.lastUpdate = count.updates+1, update
	}
}

func (t attributeTally) busiest(n int) []Busy {
	busy := []Busy{}
	for name, count := range t {
		busy = append(busy, Busy{name, count.updates})
	}
	slices.SortFunc(busy, func(a, b Busy) int {
		return cmp.Or(cmp.Compare(b.Updates, a.Updates), strings.Compare(a.Attribute, b.Attribute))
	})
	return busy[:min(n, len(busy))]
}
