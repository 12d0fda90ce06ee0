package replicate

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/deltapipe/deltapipe/internal/base/disksort"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/internal/store/client"
	"github.com/deltapipe/deltapipe/stream"
)

// The sources of what Verify sorts. Each starts its data.
const (
	fromStream = iota
	fromState
	fromStore
	fromStoreUnreadable
)

// A verifier sorts all that the stream, the state and the store say by key, on disk, and compares one key at a time.
type verifier struct {
	*run
	sorter    disksort.By[string]
	decoder   stream.Decoder
	buffer    []byte
	report    Differences
	differing int

	key    string
	stored *store.Block
}

// Verify reports how the store differs from the stream's end, or from the first tick of a live
// one, and fails if it does. With a State it leaves out the records that only other writers have.
func Verify(ctx context.Context, c *client.Client, o Options, feed Feed, report Differences) error {
	v := &verifier{run: newRun(c, o), report: report}
	defer v.sorter.Close()
	if err := untilWhole(feed, v.addEvent); err != nil {
		return err
	}
	if err := v.addState(); err != nil {
		return err
	}
	classes := v.covered(o)
	if len(classes) == 0 && o.State == nil {
		return errors.New("the stream has no record, so there is nothing to compare; name the classes with --class")
	}
	for _, class := range classes {
		if err := c.Scan(ctx, class, v.addBlock); err != nil {
			return err
		}
	}
	if err := v.sorter.Each(func(key string, data []byte) error { return v.visit(ctx, key, data) }); err != nil {
		return err
	}
	if err := v.finishKey(); err != nil {
		return err
	}
	stale, err := v.staleRankings(ctx, classes, false)
	isWhole := err == nil
	if v.differing > 0 {
		err = errors.Join(err, fmt.Errorf("%s differs from the stream in %s", c.Name, fault.Count(v.differing, "record")))
	}
	if len(stale) > 0 {
		err = errors.Join(err, fmt.Errorf("found %s out of step with the records, first %s; the next apply mends that", fault.Count(len(stale), "ranking"), stale[0]))
	}
	if err != nil && isWhole {
		return fault.Finding(err)
	}
	return err
}

func (v *verifier) addEvent(e *stream.Event) (whole bool, err error) {
	if e.Op == stream.Begin {
		return false, v.readBegin(e, v.Options)
	}
	if class := classOf(e.Key); e.Op.HasKey() && v.Covers(class) {
		v.classes[class] = true
		if v.buffer, err = stream.AppendLine(append(v.buffer[:0], fromStream), e.Verbatim()); err == nil {
			err = v.sorter.Add(e.Key, v.buffer)
		}
	}
	return v.endsSnapshot(e), err
}

func (v *verifier) addState() error {
	if v.State == nil {
		return nil
	}
	for _, table := range []string{deletedTable, recordsTable} { // the later row counts
		_, err := v.State.each(table, func(key []byte, last writeEntry) error {
			class := classOf(string(key))
			if !v.Covers(class) {
				return nil
			}
			v.classes[class] = true
			return v.sorter.Add(string(key), append([]byte{fromState}, last.encode()...))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (v *verifier) addBlock(b *store.Block) error {
	if errors.Is(b.Err, store.ErrNoRecord) || !stream.ValidKey(b.Key) {
		return nil
	} else if b.Err != nil {
		return v.sorter.Add(b.Key, []byte{fromStoreUnreadable})
	}
	v.buffer = binary.BigEndian.AppendUint64(append(v.buffer[:0], fromStore, 0), uint64(b.Version))
	if b.AllText {
		v.buffer[1] = 1
	}
	v.buffer = pack(v.buffer, b.Attrs())
	return v.sorter.Add(b.Key, v.buffer)
}

func (v *verifier) visit(ctx context.Context, key string, data []byte) (err error) {
	if key != v.key {
		if err := v.finishKey(); err != nil {
			return err
		}
		v.key = key
	}
	switch source, data := data[0], data[1:]; {
	case source == fromStream:
		e, err := v.decoder.Decode(bytes.TrimSuffix(data, []byte("\n")))
		if err != nil {
			return err
		}
		v.take(e, v.Options)
	case source == fromState:
		v.entry(key).last, err = decodeWriteEntry(data)
	case source == fromStoreUnreadable || v.stored != nil:
		v.stored, err = readOne(ctx, v.Client, key)
	default:
		packed := entry{key: key, packed: string(data[9:]), exists: true}
		v.stored = &store.Block{Record: packed.record(), AllText: data[0] == 1, Version: int64(binary.BigEndian.Uint64(data[1:]))}
	}
	return err
}

// readOne settles what a scan has left unclear, as when it gave a key twice.
func readOne(ctx context.Context, c *client.Client, key string) (*store.Block, error) {
	blocks, err := c.Read(ctx, key)
	if err != nil {
		return nil, err
	}
	return blocks[0], nil
}

func (v *verifier) finishKey() error {
	e, stored := v.entry(v.key), v.stored
	v.remove(e)
	v.stored = nil
	if stored != nil && !e.exists && v.State != nil {
		if ours, err := v.isOurs(e, stored); err != nil || !ours || e.last.kind == none {
			return err
		}
	}
	if stored != nil && stored.Err != nil {
		return stored.Err
	}
	was, now, err := v.compare(stored, e.record())
	if err != nil || value.Equal(was, now) {
		return err
	}
	v.differing++
	return v.report(e.key, was, now)
}
