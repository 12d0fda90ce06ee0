package sigma

import (
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// lifelong is --always and --ever. A life lasts from a key's creation to its
// deletion. The first pass records the stream and leaves one bit per life, and
// the second writes the lives that were kept.
type lifelong struct {
	*judge
	ever bool

	tape  flow.Tape
	lives lives
	// A bit is set once its life is decided: by a match for --ever, by a miss for --always.
	decided []uint64
}

// lives numbers the lives of a stream from 1, alike on both passes.
type lives struct {
	numbers flow.ByID[int]
	count   int
}

func (l *lives) of(e *flow.Event) int {
	slot := l.numbers.At(e.ID)
	if *slot == 0 {
		l.count++
		*slot = l.count
	}
	life := *slot
	if e.Op == stream.Delete {
		*slot = 0
	}
	return life
}

// Horizon is nil, since the output has yet to see the begin line, and so cannot be asked.
func (l *lifelong) Horizon() flow.Horizon { return nil }

func (l *lifelong) isDecided(life int) bool { return l.decided[life/64]>>(life%64)&1 != 0 }

func (l *lifelong) Take(e *flow.Event) error {
	if err := l.clock.Next(e, l.judgeAll); err != nil {
		return err
	}
	if err := l.tape.Take(passed(e)); err != nil {
		return err
	}
	if !e.Op.HasKey() {
		if err := l.check(e); err != nil || e.Op != stream.End {
			return err
		}
		return l.replay()
	}
	life := l.lives.of(e)
	if life/64 == len(l.decided) {
		l.decided = append(l.decided, 0)
	}
	if e.Op == stream.Delete {
		l.table.Drop(e.ID)
		return nil
	}
	r, err := l.table.Take(e)
	if err != nil || !l.table.Touched() && !l.clock.Timed && e.Op == stream.Update {
		return err
	}
	return l.decide(life, r.Key, l.table.Values(r))
}

func (l *lifelong) decide(life int, key string, values []value.Value) error {
	holds, err := l.conditions.Test(key, values)
	if holds == l.ever {
		l.decided[life/64] |= 1 << (life % 64)
	}
	return err
}

func (l *lifelong) judgeAll(stream.Time) error {
	for id, r := range l.table.All() {
		if err := l.decide(l.lives.numbers[id], r.Key, l.table.Values(r)); err != nil {
			return err
		}
	}
	return nil
}

func (l *lifelong) replay() error {
	defer l.tape.Close()
	l.lives = lives{}
	return l.tape.Play().Copy(flow.SinkFunc(func(e *flow.Event) error {
		if e.Op.HasKey() && l.isDecided(l.lives.of(e)) != l.ever {
			return nil
		}
		return l.out.Take(e)
	}))
}
