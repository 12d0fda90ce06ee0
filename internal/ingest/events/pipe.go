package events

import (
	"cmp"
	"context"
	"iter"
	"time"

	"github.com/deltapipe/deltapipe/internal/ingest/extract"
)

// Events from a pipe are sorted and committed together until it pauses, or the batch is old or large.
const (
	pipePause  = 100 * time.Millisecond
	batchAge   = 500 * time.Millisecond
	batchSize  = 100_000
	batchBytes = 32 << 20
)

type arrival struct {
	from int
	extract.Result
}

// storePipe takes events until the input closes or ctx is done. It keeps what came before a bad line, since that cannot be read again.
func (l *log) storePipe(ctx context.Context, results iter.Seq2[int, extract.Result]) error {
	arrivals := make(chan arrival, 1024)
	go func() {
		defer close(arrivals)
		for from, result := range results {
			arrivals <- arrival{from, result}
		}
	}()
	for {
		events := &sorted{}
		open, refusal := l.gather(ctx, arrivals, events)
		err := cmp.Or(l.commit(context.WithoutCancel(ctx), events), refusal)
		events.Close()
		if err != nil || !open {
			return err
		}
	}
}

// gather adds the next batch to events.
func (l *log) gather(ctx context.Context, arrivals <-chan arrival, events *sorted) (open bool, err error) {
	pause := time.NewTimer(pipePause)
	pause.Stop()
	var began time.Time
	for {
		select {
		case a, open := <-arrivals:
			if !open {
				return false, nil
			}
			if events.count == 0 {
				began = time.Now()
			}
			pause.Reset(pipePause)
			if err := l.add(events, a.from, &a.Result); err != nil || events.count >= batchSize || events.size >= batchBytes || time.Since(began) > batchAge {
				return true, err
			}
		case <-pause.C:
			return true, nil
		case <-ctx.Done():
			for n := len(arrivals); n > 0 && err == nil; n-- {
				a := <-arrivals
				err = l.add(events, a.from, &a.Result)
			}
			return false, err
		}
	}
}
