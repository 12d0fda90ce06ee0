package edit

import (
	"context"
	"fmt"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/stream"
)

// read returns a block, or nil if there is none.
func (c Editor) read(ctx context.Context, key string) (*store.Block, error) {
	blocks, err := c.Read(ctx, key)
	if err != nil || blocks[0] == nil {
		return nil, err
	} else if blocks[0].Err != nil {
		return nil, blocks[0].Err
	}
	return blocks[0], nil
}

// Get returns a block that must exist.
func (c Editor) Get(ctx context.Context, key string) (*store.Block, error) {
	block, err := c.read(ctx, key)
	if err == nil && block == nil {
		err = c.noRecord(key)
	}
	return block, err
}

func (c Editor) noRecord(key string) error {
	class, _ := stream.SplitKey(key)
	return fmt.Errorf("%s has no record %.200s; dump --class %s shows those it has", c.Name, key, class)
}

// Resolve returns the blocks that a lookup record names in ref or refs.
func (c Editor) Resolve(ctx context.Context, lookup *store.Block) ([]*store.Block, error) {
	whole, err := lookup.Value()
	if err != nil {
		return nil, err
	}
	refs := value.Members(value.Field(whole, "refs"))
	if ref := value.Field(whole, "ref"); ref != nil {
		refs = []value.Member{{Value: ref}}
	}
	if len(refs) == 0 {
		return nil, fmt.Errorf("%s has no ref or refs, so it is no lookup; leave out --resolve", lookup.Key)
	}
	var blocks []*store.Block
	var dangling []string
	for _, ref := range refs {
		key, ok := keyIn(ref.Value)
		if !ok {
			return nil, fmt.Errorf("%s refers to %s, which is not a key; leave out --resolve", lookup.Key, value.Preview(ref.Value))
		}
		block, err := c.read(ctx, key)
		if err != nil {
			return nil, err
		} else if block == nil {
			dangling = append(dangling, key)
		} else {
			blocks = append(blocks, block)
		}
	}
	if len(blocks) == 0 {
		return nil, fmt.Errorf("%s is a dangling reference: %w", lookup.Key, c.noRecord(dangling[0]))
	}
	c.warnDangling(dangling)
	return blocks, nil
}

// keyIn returns the key that a value refers to, if it is a reference.
func keyIn(v []byte) (key string, ok bool) {
	if value.KindOf(v) != value.String {
		return "", false
	}
	key = string(value.Text(v))
	return key, stream.ValidKey(key)
}

// warnDangling counts, in one warning, the references that led to no record.
func (c Editor) warnDangling(keys []string) {
	if len(keys) > 0 {
		c.Warn.Printf("%s led to no record, first %s", fault.Count(len(keys), "dangling reference"), keys[0])
	}
}
