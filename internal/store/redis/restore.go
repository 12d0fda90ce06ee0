package redis

import (
	"context"
	"encoding/binary"
	"hash/crc64"
	"math"
	"slices"
	"strconv"

	goredis "github.com/redis/go-redis/v9"

	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/stream"
)

// A load makes its hashes with RESTORE. That fails by itself if the key exists, so it needs
// no WATCH and no transaction, which cost the server half as much again.

// create makes new hashes, and returns the keys that another writer had taken. If the
// server refuses RESTORE, as an ACL may, it does not ask again and reports every key.
func (s *Store) create(ctx context.Context, changes []store.Change) (collided []string, _ error) {
	pipe, payloads := s.client.Pipeline(), make([]byte, 0, 256*len(changes))
	for i := range changes {
		start := len(payloads)
		payloads = appendPayload(payloads, changes[i].After, s.isTextCopy(changes[i].After))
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

// jones is the table of the checksum that ends a payload.
var jones = crc64.MakeTable(0x95ac9329ac4bc9b5)

// appendPayload spells a hash as DUMP did in version 6 of the RDB format, which every later server reads.
func appendPayload(dst []byte, b *store.Block, asText bool) []byte {
	const hashType, formatVersion = 4, 6
	start, attrs := len(dst), b.Attrs()
	dst = append(dst, hashType)
	if asText && len(attrs) > 0 {
		dst = appendLength(dst, len(attrs))
	} else {
		dst = appendText(appendLength(dst, len(attrs)+1), store.VersionField)
		dst = appendText(dst, strconv.AppendInt(make([]byte, 0, 20), b.Version, 10))
	}
	spell := toField
	if asText {
		spell = value.Text
	}
	for _, attr := range attrs {
		dst = appendText(appendText(dst, store.Field(attr.Name)), spell(attr.Value))
	}
	dst = binary.LittleEndian.AppendUint16(dst, formatVersion)
	// Go inverts the checksum before and after, and Redis does not.
	return binary.LittleEndian.AppendUint64(dst, ^crc64.Update(math.MaxUint64, jones, dst[start:]))
}

func appendText[Text string | []byte](dst []byte, text Text) []byte {
	return append(appendLength(dst, len(text)), text...)
}

func appendLength(dst []byte, n int) []byte {
	if n < 1<<6 {
		return append(dst, byte(n))
	}
	return binary.BigEndian.AppendUint32(append(dst, 0x80), uint32(n))
}
