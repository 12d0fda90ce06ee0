package replicate

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/deltapipe/deltapipe/internal/store/client"
	"github.com/deltapipe/deltapipe/stream"
)

// Differences hears of each record that differs, in key order. A value is nil on the side
// that lacks the record. The two are equal if the record would only be laid out anew.
type Differences func(key string, stored, wanted []byte) error

var errEnough = errors.New("the snapshot is whole")

// untilWhole feeds a stream to take, up to its end or the first tick of a live one.
func untilWhole(feed Feed, take func(*stream.Event) (whole bool, err error)) error {
	err := feed(stream.SinkFunc(func(e *stream.Event) error {
		whole, err := take(e)
		if whole {
			return errEnough
		}
		return err
	}))
	if errors.Is(err, errEnough) {
		return nil
	}
	return cmp.Or(err, stream.ErrCutShort)
}

// DryRun reports every record that Apply would write or delete, up to the first tick
// if the stream is live, and then fails if Apply would. The State must be read-only.
func DryRun(ctx context.Context, c *client.Client, o Options, feed Feed, report Differences) error {
	r := newRun(c, o)
	if err := untilWhole(feed, r.takeSnapshot); err != nil {
		return err
	}
	p, err := r.firstPlan(ctx)
	if err != nil {
		return err
	}
	changed := slices.Concat(p.deletes, p.writes)
	slices.SortFunc(changed, byKey)
	for some := range slices.Chunk(changed, batchRecords) {
		blocks, err := r.Read(ctx, keysOf(some)...)
		if err != nil {
			return err
		}
		for i, e := range some {
			if blocks[i] != nil && blocks[i].Err != nil {
				r.Warn.Printf("apply would destroy a value that the table cannot show: %v", blocks[i].Err)
			}
			was, now, err := r.compare(blocks[i], e.record())
			if err == nil && (was != nil || now != nil) {
				err = report(e.key, was, now)
			}
			if err != nil {
				return err
			}
		}
	}
	return cmp.Or(p.refusal, r.conflict())
}
