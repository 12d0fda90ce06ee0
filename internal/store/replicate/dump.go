package replicate

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/deltapipe/deltapipe/internal/base/disksort"
	"github.com/deltapipe/deltapipe/internal/model/header"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/internal/store/client"
	"github.com/deltapipe/deltapipe/stream"
)

// A Dump writes the records of some classes as a checkpoint, in key order.
// It sorts them on disk, and writes nothing unless it has read them all.
type Dump struct {
	*client.Client
	Classes []string
	// Lossy accepts that a copy would lack something, such as expiries.
	Lossy bool
}

// WriteTo dates the checkpoint now.
func (d Dump) WriteTo(ctx context.Context, out *stream.Writer, now stream.Time) error {
	var sorter disksort.By[string]
	defer sorter.Close()
	var empty []string
	described := map[string]json.RawMessage{}
	for _, class := range slices.Compact(slices.Sorted(slices.Values(d.Classes))) {
		records, foreign, err := d.scan(ctx, class, now, &sorter)
		if err == nil && records == 0 {
			empty, err = append(empty, class), d.CheckExists(ctx, class)
		}
		if err == nil {
			err = d.describe(ctx, class, foreign, described)
		}
		if err != nil {
			return err
		}
	}
	begin := stream.NewBegin(now, "", false)
	if err := cmp.Or(header.Add(begin, header.Empty, empty), header.Add(begin, header.Described, described)); err != nil {
		return err
	}
	if err := out.Write(begin); err != nil {
		return err
	}
	last := ""
	err := sorter.Each(func(key string, line []byte) error {
		if key != last {
			last = key
			return out.WriteLines(line)
		}
		// A scan may repeat a record, but two records may also have the one key.
		block, err := readOne(ctx, d.Client, key)
		if block != nil {
			return block.Err
		}
		return err
	})
	if err != nil {
		return err
	}
	return out.Write(&stream.Event{Time: now, Op: stream.End})
}

// scan adds a line for each record, and tells whether another program made any.
func (d Dump) scan(ctx context.Context, class string, now stream.Time, to *disksort.By[string]) (records int, foreign bool, _ error) {
	var line []byte
	err := d.Scan(ctx, class, func(b *store.Block) (err error) {
		switch {
		case !b.IsReadable() && d.Lossy:
			return nil
		case b.Err != nil:
			return fmt.Errorf("%w; or add --lossy to leave it out", b.Err)
		}
		if err := d.accept(b.Key, b.Lacks); err != nil {
			return err
		}
		records, foreign = records+1, foreign || b.Version == store.Unversioned
		if line, err = stream.AppendLine(line[:0], &stream.Event{Time: now, Op: stream.State, Key: b.Key, Set: b.Attrs()}); err != nil {
			return err
		}
		return to.Add(b.Key, line)
	})
	return records, foreign, err
}

func (d Dump) describe(ctx context.Context, class string, foreign bool, into map[string]json.RawMessage) error {
	describer, ok := d.Store.(store.Describer)
	if !ok {
		return nil
	}
	err := d.Retry(ctx, func() error {
		description, err := describer.Describe(ctx, d.Names.Of(class), foreign)
		if description != nil {
			into[class] = description
		}
		return err
	})
	lacks, isLoss := errors.AsType[store.Lacking](err)
	if !isLoss {
		return err
	}
	return d.accept("the class "+class, string(lacks))
}

// accept refuses a loss, unless the dump is Lossy.
func (d Dump) accept(of, lacks string) error {
	if d.Lossy || lacks == "" {
		return nil
	}
	return fmt.Errorf("a copy of %.200s would lack %s; add --lossy to accept that", of, lacks)
}
