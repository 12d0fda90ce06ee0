package ingest

import (
	"cmp"
	"context"
	"slices"
	"time"
)

// Events from a pipe are sorted and committed together until it pauses, or the batch is old or large.
const (
	pipePause  = 100 * time.Millisecond
	batchSize  = 100_000
	batchBytes = 32 << 20
)

// storePipe takes events until the input closes or ctx is done.
func (l *eventLog) storePipe(ctx context.Context, origins []Origin) error {
	arrivals := make(chan arrival, 1024)
	go func() {
		defer close(arrivals)
		for a := range l.arrivals(origins, true) {
			arrivals <- a
		}
	}()
	for open := true; open; {
		var batch []arrival
		batch, open = gather(ctx, arrivals)
		if err := l.storeBatch(batch); err != nil {
			return err
		}
	}
	return nil
}

// gather returns the next batch.
func gather(ctx context.Context, arrivals <-chan arrival) (batch []arrival, open bool) {
	pause := time.NewTimer(pipePause)
	pause.Stop()
	for began, size := time.Now(), 0; ; {
		select {
		case a, open := <-arrivals:
			if !open {
				return batch, false
			}
			if len(batch) == 0 {
				began = time.Now()
			}
			if len(batch) == 0 || !batch[len(batch)-1].absorb(&a) {
				batch, size = append(batch, a), size+len(a.place.value)
			}
			if pause.Reset(pipePause); len(batch) >= batchSize || size >= batchBytes || time.Since(began) > commitEvery/2 {
				return batch, true
			}
		case <-pause.C:
			return batch, true
		case <-ctx.Done():
			for range len(arrivals) {
				batch = append(batch, <-arrivals)
			}
			return batch, false
		}
	}
}

// storeBatch keeps what a pipe gave before a bad line, since that cannot be read again.
func (l *eventLog) storeBatch(batch []arrival) error {
	var stop *arrival
	good := batch[:0]
	for _, a := range batch {
		if a.err == nil {
			good = append(good, a)
		} else if !l.SkipBad {
			stop = &a
			break
		} else if err := l.refuse(a.origin, a.err); err != nil {
			return err
		}
	}
	slices.SortStableFunc(good, func(a, b arrival) int { return cmp.Compare(a.time, b.time) })
	err := l.retryBatch(func() error {
		var a arrival // a copy, since storing changes it
		for _, a = range good {
			if err := l.storeArrival(&a); err != nil {
				return err
			}
		}
		return l.endBatch()
	})
	if err != nil || stop == nil {
		return err
	}
	return l.refuse(stop.origin, stop.err)
}
