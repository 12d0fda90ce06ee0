package cassandra

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/stream"
)

const (
	maxKey = 65535 // for a partition's key, and for a map's
	// MaxWrite is the default limit both of a request and of the cells that it stores.
	MaxWrite = 16 << 20
	// The overheads are on the safe side. A conditional write also stores the id and a ballot in system.paxos.
	cellOverhead, writeOverhead = 16, 1024
)

// CheckKey explains why no row can have this key, or returns nil.
func CheckKey(key string) error {
	if _, id := stream.SplitKey(key); len(id) > maxKey {
		return fmt.Errorf("its id takes %d bytes, over Cassandra's limit of %d; choose a shorter one", len(id), maxKey)
	}
	return nil
}

// CheckRow explains why r's attributes do not fit in a row, or returns nil.
func CheckRow(r *record.Record) error {
	size := writeOverhead + 2*len(r.Key)
	for _, attr := range r.Attrs() {
		name := store.Field(attr.Name)
		if len(name) > maxKey {
			return fmt.Errorf("the name %.80s takes %d bytes, over Cassandra's limit of %d; choose a shorter one", name, len(name), maxKey)
		}
		size += len(name) + len(store.Bare(attr.Value)) + cellOverhead
	}
	return CheckWrite(size)
}

// CheckWrite refuses a write of too many bytes.
func CheckWrite(size int) error {
	if size > MaxWrite {
		return fmt.Errorf("writing it takes %d bytes, over Cassandra's default limit of 16 MiB a write; "+store.ExtractHint, size)
	}
	return nil
}

// Check explains why r does not fit, or returns nil.
func (s *Store) Check(r *record.Record) error {
	class, _ := stream.SplitKey(r.Key)
	if err := cmp.Or(CheckClass(class), CheckKey(r.Key), CheckRow(r)); err != nil {
		return fmt.Errorf("%.200s does not fit: %w", r.Key, err)
	}
	return nil
}

// cells returns some attributes of a change, and its version, as entries of the map.
func cells(change store.Change, attrs []stream.Attr, field func(attr string) string) map[string]string {
	entries := make(map[string]string, len(attrs)+1)
	for _, attr := range attrs {
		entries[field(attr.Name)] = string(store.Bare(attr.Value))
	}
	if version := change.After.Version; version != store.Unversioned {
		entries[store.VersionField] = strconv.FormatInt(version, 10)
	} else if len(change.After.Attrs()) == 0 { // a row with no entry would be gone
		entries[store.VersionField] = strconv.Itoa(store.Unversioned)
	}
	return entries
}

// sizeOf returns the bytes that entries take in a request.
func sizeOf(entries map[string]string) (size int) {
	for name, text := range entries {
		size += len(name) + len(text) + cellOverhead
	}
	return size
}

// A row is the column attributes as it was read.
type row struct {
	entries map[string]string
	// lives has the seconds that each entry has left, or 0 if it stays. Before Cassandra 5, it is empty.
	lives []int
}

// using returns the part of an update that lets its entries last as long as the rest of the row, whatever the table's default.
func (r row) using() clause {
	switch {
	case len(r.lives) == 0:
		return clause{}
	case slices.Contains(r.lives, 0):
		return clause{` USING TTL 0`, nil}
	}
	return clause{` USING TTL ?`, []any{slices.Max(r.lives)}}
}

func blockOf(key string, stored row) *store.Block {
	fields := make([]stream.Attr, 0, len(stored.entries))
	for name, text := range stored.entries {
		v, err := store.FromBare(text)
		if err != nil {
			return store.Unreadable(key, fmt.Errorf("%.200s, at %.80s: %w", key, name, err))
		}
		fields = append(fields, stream.Attr{Name: name, Value: v})
	}
	block := store.NewBlock(key, fields)
	block.Stored = stored
	if slices.ContainsFunc(stored.lives, func(seconds int) bool { return seconds > 0 }) {
		block.Lacks = "its expiry"
	}
	return block
}
