package replicate

import (
	"context"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/stream"
)

// Dump writes the records of some classes as a checkpoint, in key order.
func (c Replica) Dump(ctx context.Context, classes []string, now stream.Time, out stream.Sink) error {
	var all []*store.Block
	for _, class := range slices.Compact(slices.Sorted(slices.Values(classes))) {
		blocks, err := c.export(ctx, class)
		if err != nil {
			return err
		}
		if len(blocks) == 0 {
			c.Warn.Printf("%s has no record of the class %s", c.Name, class)
		}
		all = append(all, blocks...)
	}
	slices.SortFunc(all, func(a, b *store.Block) int { return strings.Compare(a.Key, b.Key) })
	if err := out.Write(stream.NewBegin(now, "", false)); err != nil {
		return err
	}
	for _, block := range all {
		if err := out.Write(&stream.Event{Time: now, Op: stream.State, Key: block.Key, Set: block.Attrs()}); err != nil {
			return err
		}
	}
	return out.Write(&stream.Event{Time: now, Op: stream.End})
}

// export returns the blocks of a class, and warns of what a copy of them would lack.
func (c Replica) export(ctx context.Context, class string) (blocks []*store.Block, err error) {
	exporter, ok := c.Store.(store.Exporter)
	if !ok {
		return c.scan(ctx, class)
	}
	var leftOut []string
	err = c.Retry(ctx, func() (err error) {
		blocks, leftOut, err = exporter.Export(ctx, class)
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, what := range leftOut {
		c.Warn.Printf("the dump leaves out %s", what)
	}
	return blocks, nil
}
