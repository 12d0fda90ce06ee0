package sigma

import (
	"github.com/deltapipe/deltapipe/internal/base/spool"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/stream"
)

// lifelong is --always and --ever. A life lasts from a key's creation to its
// deletion. The first pass spools the stream and leaves one bit per life, and
// the second writes the lives that were kept.
type lifelong struct {
	*judge
	ever bool
	out  stream.Sink

	spool   spool.Spool
	spooler *stream.Writer
	lives   lives
	// A bit is set once its life is decided: by a match for --ever, by a miss for --always.
	decided []uint64
}

type life struct {
	record.Record
	number int
}

// lives numbers the lives of a stream, alike on both passes.
type lives struct {
	live  map[string]*life
	count int
}

func (l *lives) of(e *stream.Event) *life {
	current := l.live[e.Key]
	if current == nil && e.Op.IsWhole() {
		current = &life{record.Record{Key: e.Key}, l.count}
		l.live[e.Key] = current
		l.count++
	} else if e.Op == stream.Delete {
		delete(l.live, e.Key)
	}
	return current
}

func newLifelong(j *judge, ever bool, out stream.Sink) *lifelong {
	l := &lifelong{judge: j, ever: ever, out: out, lives: lives{live: map[string]*life{}}}
	l.spooler = stream.NewWriter(&l.spool)
	return l
}

func (l *lifelong) isDecided(of *life) bool { return l.decided[of.number/64]>>(of.number%64)&1 != 0 }

func (l *lifelong) Write(e *stream.Event) error {
	if err := l.clock.Next(e, l.judgeAll); err != nil {
		return err
	}
	if err := l.spooler.Write(e.Verbatim()); err != nil {
		return err
	}
	if err := l.check(e); err != nil {
		return err
	}
	if e.Op == stream.End {
		return l.replay()
	}
	current := l.lives.of(e)
	if current == nil || e.Op == stream.Delete {
		return nil
	}
	if current.number/64 == len(l.decided) {
		l.decided = append(l.decided, 0)
	}
	if narrowed := l.watch.Narrow(e); narrowed != nil {
		current.Apply(narrowed)
	} else if !l.clock.Timed {
		return nil
	}
	return l.decide(current)
}

func (l *lifelong) decide(current *life) error {
	holds, err := l.conditions.Holds(&current.Record)
	if holds == l.ever {
		l.decided[current.number/64] |= 1 << (current.number % 64)
	}
	return err
}

func (l *lifelong) replay() error {
	defer l.spool.Close()
	l.lives = lives{live: map[string]*life{}}
	return stream.Copy(stream.SinkFunc(func(e *stream.Event) error {
		if current := l.lives.of(e); e.Op.HasKey() && (current == nil || l.isDecided(current) != l.ever) {
			return nil
		}
		return l.out.Write(e.Verbatim())
	}), stream.NewReader(l.spool.Reader()))
}
