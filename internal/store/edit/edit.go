// Package edit reads and changes single records of a store, atomically.
package edit

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/partition"
	"github.com/deltapipe/deltapipe/internal/model/patch"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/internal/store/client"
	"github.com/deltapipe/deltapipe/stream"
)

// An Editor works on the records of one store.
type Editor struct {
	*client.Client
	// Preview, if set, is given each change in place of the store. A record that does not exist is nil.
	Preview func(key string, old, edited []byte) error
}

// AnyVersion is the IfVersion of an edit that has no condition.
const AnyVersion = -1

// An Edit names the record to change, and the place that Put, Delete or Incr changes.
type Edit struct {
	Key string
	// Path is nil for the whole record.
	Path *record.Selector
	// Rules split the result. Without them, an edit of a path keeps the
	// record's partition, and a whole record is split by ETF.
	Rules partition.Rules
	// IfVersion is the version that the block must have, as Version gives it, or AnyVersion.
	IfVersion int64

	isSum bool
}

// Version returns a number that any writer's change to a block changes, or store.Absent.
// Another program leaves the block's own version as it is, so this is a hash of the content too.
func Version(b *store.Block) int64 {
	if b == nil {
		return store.Absent
	}
	hash := xxhash.New()
	for _, attr := range b.Attrs() {
		_, _ = fmt.Fprintf(hash, "%q%s", attr.Name, attr.Value) // a hash takes any bytes
	}
	const exactInJSON = 1<<53 - 1
	return max(2, (int64(hash.Sum64())+b.Version)&exactInJSON)
}

// Put writes a value, and creates the record if need be.
func (c Editor) Put(ctx context.Context, e Edit, v []byte) error {
	return c.Change(ctx, e, patch.Set(e.Path, v))
}

// Change makes any edit, and creates the record if need be.
func (c Editor) Change(ctx context.Context, e Edit, edit patch.Edit) error {
	_, err := c.edit(ctx, e, edit)
	return err
}

// Delete removes a record, or a path from it.
func (c Editor) Delete(ctx context.Context, e Edit) error {
	_, err := c.edit(ctx, e, func(key string, whole []byte) (patch.Result, error) {
		if whole == nil {
			return patch.Result{}, c.noRecord(key)
		}
		return patch.Remove(e.Path)(key, whole)
	})
	return err
}

// Incr adds to a number, which starts at 0, and returns the sum as JSON.
func (c Editor) Incr(ctx context.Context, e Edit, amount number.Number) (sum []byte, err error) {
	e.isSum = true
	result, err := c.edit(ctx, e, patch.Add(e.Path, amount))
	return result.Value, err
}

// edit reads the value, changes it, and writes it back unless another writer
// came between; then it starts again.
func (c Editor) edit(ctx context.Context, e Edit, edit patch.Edit) (result patch.Result, err error) {
	err = c.RetryCollisions(ctx, func() (err error) {
		result, err = c.tryEdit(ctx, e, edit)
		return err
	})
	return result, err
}

func (c Editor) tryEdit(ctx context.Context, e Edit, edit patch.Edit) (result patch.Result, err error) {
	before, err := c.read(ctx, e.Key)
	if err != nil {
		return result, err
	}
	if err := e.checkVersion(Version(before)); err != nil {
		return result, err
	}
	var whole []byte
	if before != nil {
		if whole, err = before.Value(); err != nil {
			return result, err
		}
	}
	if result, err = edit(e.Key, whole); err != nil {
		return result, err
	}
	after, err := e.split(before, result)
	if err != nil {
		return result, err
	}
	if after != nil {
		if err := c.Check(after); err != nil {
			return result, err
		}
	}
	change := store.NewChange(e.Key, before, after, store.NextVersion(store.VersionOf(before)))
	if err := change.KeepNatives(result); err != nil {
		return result, err
	}
	if types, typed := c.Store.(store.Retyper); typed && e.isSum {
		change.KeepNumberType(result, types)
	}
	if c.Preview != nil {
		return result, c.Preview(e.Key, whole, result.Whole)
	}
	change.Exact = e.IfVersion != AnyVersion
	if store.VersionOf(change.After) == store.Unversioned && len(change.Set)+len(change.Unset) == 0 {
		return result, nil
	}
	return result, c.swap(ctx, change)
}

func (e Edit) checkVersion(version int64) error {
	const hint = "nothing was written; read it again with get --show-version"
	switch {
	case e.IfVersion == AnyVersion || e.IfVersion == version:
		return nil
	case version == store.Absent:
		return fault.Conflict("%s does not exist, so it is not at version %d; nothing was written", e.Key, e.IfVersion)
	case e.IfVersion == store.Absent:
		return fault.Conflict("%s already exists, at version %d; %s", e.Key, version, hint)
	}
	return fault.Conflict("%s is at version %d, not %d; %s", e.Key, version, e.IfVersion, hint)
}

// split returns the record that takes before's place, or nil if it is deleted.
func (e Edit) split(before *store.Block, edited patch.Result) (_ *record.Record, err error) {
	if edited.Whole == nil {
		return nil, nil
	}
	rules := e.Rules
	if before != nil && len(edited.Path) > 0 && len(rules) == 0 {
		if rules, err = RulesOf(before.Record); err != nil {
			return nil, err
		}
	}
	attrs, err := rules.Split(e.Key, edited.Whole)
	return store.NewRecord(e.Key, attrs), err
}

// RulesOf returns rules that split a value the way r is split, and a new
// element of an array like its neighbours.
func RulesOf(r *record.Record) (partition.Rules, error) {
	hasRest := r.Attr("") != nil
	var patterns []stream.Path
	seen := map[string]bool{}
	for _, attr := range r.Attrs() {
		if !hasRest && record.IsField(attr.Name) {
			continue
		}
		pattern, err := stream.ParsePath(attr.Name)
		if err != nil {
			return nil, err
		}
		for i := range pattern {
			if pattern[i].Position > 0 {
				pattern[i].Position = stream.AnyPosition
			}
		}
		if name := pattern.String(); !seen[name] {
			seen[name], patterns = true, append(patterns, pattern)
		}
	}
	slices.SortStableFunc(patterns, func(a, b stream.Path) int { return len(b) - len(a) })
	var texts []string
	for _, pattern := range patterns {
		texts = append(texts, partition.RuleFor("*", pattern))
	}
	return partition.Parse(append(texts, "ETF")...)
}

// swap is Write with retries. A try whose answer was lost may have taken
// effect, and must not be taken for another writer's, or incr would add twice.
func (c Editor) swap(ctx context.Context, change store.Change) error {
	unsure := false
	err := c.Retry(ctx, func() error {
		_, err := c.Write(ctx, c.Store.Write, []store.Change{change})
		if !unsure || !errors.Is(err, store.ErrCollision) {
			unsure = unsure || err != nil && c.Store.IsTransient(err)
			return err
		}
		now, err := c.read(ctx, change.Key)
		// Without a version, the same content could be another writer's doing.
		if ours := store.VersionOf(change.After); err == nil && (store.VersionOf(now) != ours || ours == store.Unversioned) {
			return fmt.Errorf("the connection to %s broke while another writer was at work", c.Name)
		}
		return err
	})
	if err != nil && unsure {
		return fmt.Errorf("%w\n%s may or may not have been changed; look with get before you try again", err, change.Key)
	}
	return err
}
