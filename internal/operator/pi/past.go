package pi

import (
	"bytes"

	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// past answers prev(PATH) for the live records. It counts in steps, which are
// the stream's instants or, after phi, its spans. A value that a path held only
// in the middle of a step is never its previous one.
type past struct {
	selectors []*record.Selector
	trails    map[string][]trail // by key, one for each selector

	step    int
	time    stream.Time
	spanned bool
}

// A trail is the latest values of one path of one record. Null and absent are both nil.
type trail struct {
	step int // of the latest change
	// current is the value now, opening the one before that step, and older the one that opening replaced.
	current, opening, older []byte
}

func (p *past) isRead() bool { return len(p.selectors) > 0 }

// track returns what reads the earlier value of a path for a key.
func (p *past) track(s *record.Selector) func(key string) []byte {
	i := len(p.selectors)
	p.selectors, p.trails = append(p.selectors, s), map[string][]trail{}
	return func(key string) []byte {
		switch t := &p.trails[key][i]; {
		case p.spanned && t.step != p.step:
			return t.current
		case p.spanned || !value.Equal(t.current, t.opening):
			return t.opening
		default:
			return t.older
		}
	}
}

// mark takes in an event that is about no record.
func (p *past) mark(e *stream.Event) {
	if p.spanned = p.spanned || e.Op == stream.Span; e.Op == stream.Span || !p.spanned {
		p.step++
	}
}

// observe takes in an event about r, which r already shows.
func (p *past) observe(e *stream.Event, r *record.Record) error {
	if e.Time != p.time && !p.spanned {
		p.time, p.step = e.Time, p.step+1
	}
	if e.Op == stream.Delete {
		delete(p.trails, e.Key)
		return nil
	}
	if p.trails[e.Key] == nil {
		p.trails[e.Key] = make([]trail, len(p.selectors))
	}
	for i, s := range p.selectors {
		v, err := s.Read(r)
		if err != nil {
			return err
		}
		if value.IsMissing(v) {
			v = nil
		}
		t := &p.trails[e.Key][i]
		if t.take(v, p.step); e.Op == stream.State {
			t.opening = t.current
		}
	}
	return nil
}

func (t *trail) take(v []byte, step int) {
	if value.Equal(v, t.current) {
		return
	}
	if t.step != step && !value.Equal(t.current, t.opening) {
		t.older, t.opening = t.opening, t.current
	}
	t.step, t.current = step, bytes.Clone(v)
}
