// Package store says what the driver of a NoSQL store must do, and holds what
// the drivers share. A driver knows one store's layout and limits, and tries
// each request once.
//
// The rules are above the drivers: package replicate keeps a store in step with
// a stream, edit works on one record, and client outlasts transient faults.
package store

import (
	"context"
	"errors"
	"time"

	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/stream"
)

// A Store is one server's layout. Its methods try once.
type Store interface {
	// Write makes each change atomically, whatever the store holds. It may send
	// only Set and Unset where the store has Before's version. The keys are
	// distinct. With no changes it may check that the server answers.
	Write(ctx context.Context, changes []Change) error
	// Swap makes the change if the store has Before, and returns ErrCollision if not.
	Swap(ctx context.Context, change Change) error
	// Read returns a block, or nil if there is none.
	Read(ctx context.Context, key string) (*Block, error)
	// Version returns a block's version, or Absent.
	Version(ctx context.Context, key string) (int64, error)
	// Scan returns the blocks of a class, each once, in any order.
	Scan(ctx context.Context, class string) ([]*Block, error)
	// Keys returns the keys of a class, in any order.
	Keys(ctx context.Context, class string) ([]string, error)
	// Epoch returns text that changes when the server restarts, is replaced or
	// is flushed, and never because a record is written or deleted.
	Epoch(ctx context.Context) (string, error)
	// Dropped reports whether the place that held a class's records is itself gone.
	Dropped(ctx context.Context, class string) (bool, error)
	// IsTransient reports whether trying again may cure err.
	IsTransient(err error) bool
	Close() error
}

// Limited is a Store that cannot hold every record.
type Limited interface {
	// Check explains why r does not fit, or returns nil.
	Check(r *record.Record) error
}

// ExtractHint ends the message about a record that is too large.
const ExtractHint = "move parts of it to records of their own with noam-link extract"

// Durable is a Store that never goes back in time, short of a loss that its
// Write notices. It need not be read before each write to find out.
type Durable interface {
	NoticesLoss()
}

// Unordered is a Store that may lose any of its recent writes and keep later
// ones, since it takes them side by side or on several nodes.
type Unordered interface {
	WritesInAnyOrder()
}

// Keyspace is a Store that keeps more than records: other programs' values of
// any type, and rankings, in which a record's place may outlast the record.
type Keyspace interface {
	// Occupied returns those keys that hold anything at all.
	Occupied(ctx context.Context, keys []string) ([]string, error)
	// Vet writes nothing, and tells why Write would refuse these keys or its own settings.
	Vet(ctx context.Context, keys []string) error
}

// ErrNoRecord is wrapped by a Keyspace's Read of a key that holds something else.
var ErrNoRecord = errors.New("it is no record")

// ErrLost means that writes which the store acknowledged are gone.
var ErrLost = errors.New("the store has lost writes")

// PasswordVariable holds the password that a URL leaves out.
const PasswordVariable = "DELTAPIPE_STORE_PASSWORD"

// ErrCollision means that another writer got to a block first.
var ErrCollision = errors.New("other writers keep changing the record; try again")

// The versions that no write gives.
const (
	Absent      = 0
	Unversioned = 1 // a block that another program made
)

// NextVersion is the time in microseconds. Unlike a count it needs no read
// before a write, and does not start again when a key is deleted and comes back.
func NextVersion(last int64) int64 { return max(last+1, time.Now().UnixMicro()) }

// A Block is a record as a store has it.
type Block struct {
	*record.Record
	Version int64
	// Natives is set by Read, and Swap writes those of After.
	Natives *Natives

	foreign map[string]string // by attribute, the fields whose names are no paths
}

// VersionOf returns the version of a block that may be nil.
func VersionOf(b *Block) int64 {
	if b == nil {
		return Absent
	}
	return b.Version
}

// A Change takes one block from Before to After.
type Change struct {
	Key string
	// Before is nil if the block is absent or unknown, and After if it is deleted.
	Before, After *Block
	// Set and Unset are the difference, if there are both.
	Set   []stream.Attr
	Unset []string
}

// NewChange returns the change that gives a key a record, or deletes it if that is nil.
func NewChange(key string, before *Block, after *record.Record, version int64) Change {
	change := Change{Key: key, Before: before}
	if after != nil {
		change.After = &Block{Record: after, Version: version}
	}
	if change.IsUpdate() {
		change.Set, change.Unset = before.Diff(after.Attrs(), nil)
	}
	return change
}

// IsUpdate reports whether Set and Unset describe the change.
func (c *Change) IsUpdate() bool { return c.Before != nil && c.After != nil }

// NewRecord returns a record with a copy of attrs.
func NewRecord(key string, attrs []stream.Attr) *record.Record {
	r := &record.Record{Key: key}
	r.Replace(attrs)
	return r
}

// ByClass groups changes by the class of their keys.
func ByClass(changes []Change) map[string][]Change {
	groups := map[string][]Change{}
	for _, change := range changes {
		class, _ := stream.SplitKey(change.Key)
		groups[class] = append(groups[class], change)
	}
	return groups
}

// KeysOf returns the key of each block.
func KeysOf(blocks []*Block) []string {
	keys := make([]string, len(blocks))
	for i, block := range blocks {
		keys[i] = block.Key
	}
	return keys
}
