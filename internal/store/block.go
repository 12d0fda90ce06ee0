package store

import (
	"slices"
	"time"

	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/stream"
)

// The versions that no write gives.
const (
	Absent = 0
	// Unversioned is a block that another program made. It gets no version when we change it.
	Unversioned = 1
)

// NextVersion is the time in microseconds, so it does not start again when a key is deleted and comes back.
func NextVersion(last int64) int64 { return max(last+1, time.Now().UnixMicro()) }

// A Block is a record as a store has it.
type Block struct {
	*record.Record
	Version int64
	// Err tells why the key's value cannot be read. The record is then empty.
	Err error
	// Lacks names what the store has for the record and a stream cannot say, such as "its expiry".
	Lacks string
	// AllText is set if the block can hold only text, as another program's hash in Redis.
	AllText bool
	// Outdated is set if the driver would now keep the same record in another form.
	Outdated bool
	// Natives is set by Read, and Write writes those of After.
	Natives *Natives
	// Stored is whatever its driver needs in order to tell that the block has not changed.
	Stored any

	foreign map[string]string // by attribute, the fields whose names are no paths
}

// Unreadable returns the block of a key whose value cannot be read.
func Unreadable(key string, err error) *Block {
	return &Block{Record: &record.Record{Key: key}, Version: Unversioned, Err: err}
}

// IsReadable reports whether the block has its record.
func (b *Block) IsReadable() bool { return b.Err == nil }

// VersionOf returns the version of a block that may be nil.
func VersionOf(b *Block) int64 {
	if b == nil {
		return Absent
	}
	return b.Version
}

// SameBlock reports whether two readings of a key agree. Either may be nil.
func SameBlock(a, b *Block) bool {
	if a == nil || b == nil {
		return a == b
	}
	set, unset := a.Diff(b.Attrs(), nil)
	return a.Version == b.Version && len(set)+len(unset) == 0 && (a.Err == nil) == (b.Err == nil)
}

// A Change takes one block from Before to After.
type Change struct {
	Key string
	// Before is as Read returned it. It is nil if the block is absent, and After is nil if it is deleted.
	Before, After *Block
	// Set and Unset are the difference, if the change IsUpdate.
	Set   []stream.Attr
	Unset []string
	// Exact makes an update depend on the whole of Before, and not only on what it replaces.
	Exact bool
}

// NewChange returns the change that gives a key a record, or deletes it if that
// is nil. A record that another program made stays without a version.
func NewChange(key string, before *Block, after *record.Record, version int64) Change {
	change := Change{Key: key, Before: before}
	if after != nil {
		change.After = &Block{Record: after, Version: version}
	}
	if change.IsUpdate() {
		change.Set, change.Unset = before.Diff(after.Attrs(), nil)
		if before.Version == Unversioned {
			change.After.Version = Unversioned
		}
	}
	return change
}

// IsUpdate reports whether Set and Unset describe the change.
func (c *Change) IsUpdate() bool { return c.Before != nil && c.After != nil && c.Before.Err == nil }

// IsBlind reports whether the change replaces what could not be read, and so compares nothing.
func (c *Change) IsBlind() bool { return c.Before != nil && c.Before.Err != nil }

// Compares returns the fields that must be as in Before, whether it has them or
// not. An update leaves the others alone, so no other writer's change to them is lost.
func (c *Change) Compares() []string {
	fields := []string{VersionField}
	for _, attr := range c.Set {
		fields = append(fields, c.Before.Field(attr.Name))
	}
	for _, name := range c.Unset {
		fields = append(fields, c.Before.Field(name))
	}
	if c.Exact || c.After == nil {
		for _, attr := range c.Before.Attrs() {
			fields = append(fields, c.Before.Field(attr.Name))
		}
	}
	slices.Sort(fields[1:])
	return slices.Compact(fields)
}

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

// KeysOf returns the key of each change.
func KeysOf(changes []Change) []string {
	keys := make([]string, len(changes))
	for i := range changes {
		keys[i] = changes[i].Key
	}
	return keys
}
