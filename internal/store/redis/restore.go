package redis

import (
	"context"
	"encoding/binary"
	"hash/crc64"
	"math"
	"slices"
	"strconv"
	"unsafe"

	goredis "github.com/redis/go-redis/v9"

	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/stream"
)

// A load makes its hashes with RESTORE. That fails by itself if the key exists, so it needs
// no WATCH and no transaction, which cost the server half as much again.

// create makes new hashes, and returns the keys that another writer had taken. If the
// server refuses RESTORE, as an ACL or Redis 6 may, it does not ask again and reports every key.
func (s *Store) create(ctx context.Context, changes []store.Change) (collided []string, _ error) {
	pipe, payloads := s.client.Pipeline(), make([]byte, 0, 256*len(changes))
	var texts [][]byte
	for i := range changes {
		start := len(payloads)
		texts = s.appendFields(texts[:0], changes[i].After)
		payloads = appendPayload(payloads, texts)
		pipe.Do(ctx, "restore", &changes[i].Key, "0", payloads[start:])
	}
	replies, err := pipe.Exec(ctx)
	if err != nil && !isRefusal(err) {
		return nil, err
	}
	for i, reply := range replies {
		if reply.Err() != nil {
			collided = append(collided, changes[i].Key)
			s.cannotRestore.CompareAndSwap(false, !goredis.HasErrorPrefix(reply.Err(), "BUSYKEY"))
		}
	}
	return collided, nil
}

// isLoad reports whether some changes are many, and only make hashes that no ranking has.
func (s *Store) isLoad(changes []store.Change, kept schema) bool {
	return len(changes) == transactionRecords && !s.cannotRestore.Load() && !slices.ContainsFunc(changes, func(c store.Change) bool {
		class, _ := stream.SplitKey(c.Key)
		return c.Before != nil || kept.strings[class] != nil ||
			slices.ContainsFunc(kept.ranks, func(r *Rank) bool { return r.class == class || r.keys.owns(c.Key) })
	})
}

// appendFields appends the names and values of a new hash in turn.
func (s *Store) appendFields(texts [][]byte, b *store.Block) [][]byte {
	spell, asText := toField, s.isTextCopy(b)
	if asText {
		spell = value.Text
	}
	if !asText || len(b.Attrs()) == 0 {
		texts = append(texts, versionField, strconv.AppendInt(nil, b.Version, 10))
	}
	for _, attr := range b.Attrs() {
		name := store.Field(attr.Name)
		texts = append(texts, unsafe.Slice(unsafe.StringData(name), len(name)), spell(attr.Value)) // which are only read
	}
	return texts
}

var versionField = []byte(store.VersionField)

// jones is the table of the checksum that ends a payload.
var jones = crc64.MakeTable(0x95ac9329ac4bc9b5)

// appendPayload spells a hash, given as names and values in turn, as DUMP does in Redis 7.
func appendPayload(dst []byte, texts [][]byte) []byte {
	const plainHash, packedHash, formatVersion = 4, 16, 10
	start := len(dst)
	if size, fits := packedSize(texts); fits {
		dst = appendPacked(appendLength(append(dst, packedHash), size), size, texts)
	} else {
		dst = appendLength(append(dst, plainHash), len(texts)/2)
		for _, text := range texts {
			dst = append(appendLength(dst, len(text)), text...)
		}
	}
	dst = binary.LittleEndian.AppendUint16(dst, formatVersion)
	// Go inverts the checksum before and after, and Redis does not.
	return binary.LittleEndian.AppendUint64(dst, ^crc64.Update(math.MaxUint64, jones, dst[start:]))
}

// packedSize returns the bytes of a listpack, if the server would by default keep the hash as one.
// It takes that over as it is, in half the time that it needs to build one.
func packedSize(texts [][]byte) (size int, fits bool) {
	const frame, mostFields, longest = 7, 128, 63
	for _, text := range texts {
		if len(text) > longest {
			return 0, false
		}
		size += len(text) + 2
	}
	return size + frame, len(texts) <= 2*mostFields
}

// appendPacked spells a listpack of short strings. Each has its length on both sides.
func appendPacked(dst []byte, size int, texts [][]byte) []byte {
	const shortString, end = 0x80, 0xFF
	dst = binary.LittleEndian.AppendUint16(binary.LittleEndian.AppendUint32(dst, uint32(size)), uint16(len(texts)))
	for _, text := range texts {
		dst = append(append(append(dst, shortString|byte(len(text))), text...), byte(len(text)+1))
	}
	return append(dst, end)
}

func appendLength(dst []byte, n int) []byte {
	if n < 1<<6 {
		return append(dst, byte(n))
	}
	return binary.BigEndian.AppendUint32(append(dst, 0x80), uint32(n))
}
