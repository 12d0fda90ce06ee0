package ledger

import (
	"github.com/deltapipe/deltapipe/stream"
)

// A Printed holds classes that start empty, and writes their deltas as one stream.
type Printed struct {
	out     *stream.Writer
	begin   *stream.Event // until it is written
	clock   stream.Time
	ticking bool // a tick is owed
	classes map[string]*Class
	feeds   map[string]*Feed
}

// NewPrinted returns one whose stream has begin's fields, and the time of its first line.
func NewPrinted(begin *stream.Event, out *stream.Writer) *Printed {
	return &Printed{out: out, begin: begin, classes: map[string]*Class{}, feeds: map[string]*Feed{}}
}

// Update runs a change, and commits it. Nothing is taken back if it fails: the missing end line tells readers of that.
func (p *Printed) Update(change func(Tx) error) error {
	if err := change(p); err != nil {
		return err
	}
	return p.Commit()
}

// MayRepeat reports false, since there is no other writer.
func (p *Printed) MayRepeat() bool { return false }

// Committed returns nothing, since there was no earlier run.
func (p *Printed) Committed() (map[string]*Feed, map[string]*Meta) { return nil, nil }

// Class returns the named class.
func (p *Printed) Class(name string) (c *Class, err error) {
	if p.classes[name] == nil {
		p.classes[name], err = NewClass(name, &Meta{}, stream.SinkFunc(p.write))
	}
	return p.classes[name], err
}

// Feed returns the named feed.
func (p *Printed) Feed(name string) *Feed {
	if p.feeds[name] == nil {
		p.feeds[name] = &Feed{}
	}
	return p.feeds[name]
}

// write joins the classes' clocks into one, and their ticks at one time into one.
func (p *Printed) write(e *stream.Event) error {
	if p.begin != nil {
		p.begin.Time, p.clock = e.Time, e.Time
		if err := p.out.Write(p.begin); err != nil {
			return err
		}
		p.begin = nil
	}
	if e.Time > p.clock {
		if err := p.tick(); err != nil {
			return err
		}
		p.clock = e.Time
	}
	if e.Op == stream.Tick {
		p.ticking = true
		return nil
	}
	stamped := *e
	stamped.Time = p.clock
	return p.out.Write(&stamped)
}

func (p *Printed) tick() error {
	if !p.ticking {
		return nil
	}
	p.ticking = false
	return p.out.Write(&stream.Event{Time: p.clock, Op: stream.Tick})
}

// Commit ends the instant and flushes.
func (p *Printed) Commit() error {
	for _, c := range p.classes {
		if err := c.Settle(); err != nil {
			return err
		}
	}
	return p.tick()
}

// End closes the stream. One without any line is dated now.
func (p *Printed) End(now stream.Time) error {
	if p.begin != nil {
		if err := p.write(&stream.Event{Time: now, Op: stream.Tick}); err != nil {
			return err
		}
	}
	return p.out.Write(&stream.Event{Time: p.clock, Op: stream.End})
}
