package column

import (
	"encoding/binary"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// ErrCorrupt is wrapped by every error that is about a block's bytes, and not about reading them.
var ErrCorrupt = errors.New("the block is corrupt")

func corrupt(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrCorrupt, fmt.Sprintf(format, args...))
}

// The parts have checksums of their own, so the frames have none.
var (
	packer = sync.OnceValue(func() *zstd.Encoder {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedBetterCompression), zstd.WithEncoderCRC(false),
			zstd.WithAllLitEntropyCompression(true), zstd.WithEncoderConcurrency(min(runtime.GOMAXPROCS(0), 4)), zstd.WithWindowSize(2<<20), zstd.WithSingleSegment(true)) // fails only for bad options
		return encoder
	})
	unpacker = sync.OnceValue(func() *zstd.Decoder {
		decoder, _ := zstd.NewReader(nil, zstd.WithDecoderLowmem(false), zstd.WithDecodeAllCapLimit(true)) // likewise
		return decoder
	})
)

// appendPacked appends data's size, its stored size, and then data as a zstd frame, or as it is if that is no larger.
func appendPacked(dst, data []byte) []byte {
	const worthTrying = 24
	stored := data
	if len(data) >= worthTrying {
		if frame := packer().EncodeAll(data, nil); len(frame) < len(data) {
			stored = frame
		}
	}
	return append(appendCount(appendCount(dst, len(data)), len(stored)), stored...)
}

func appendCount(dst []byte, n int) []byte { return binary.AppendUvarint(dst, uint64(n)) }

// A reader takes bytes that may be lies. After its first error it returns zeros, so callers check err once.
type reader struct {
	rest []byte
	err  error
}

func (r *reader) fail(format string, args ...any) {
	if r.rest = nil; r.err == nil {
		r.err = corrupt(format, args...)
	}
}

func (r *reader) unsigned() uint64 {
	n, size := binary.Uvarint(r.rest)
	if size <= 0 {
		r.fail("a number is cut short")
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

// count reads a number that may be at most limit.
func (r *reader) count(limit int) int {
	n := r.unsigned()
	if n > uint64(max(limit, 0)) {
		r.fail("it counts %d where at most %d fit", n, limit)
		return 0
	}
	return int(n)
}

// index reads a number that must be below length.
func (r *reader) index(length int) int {
	if length == 0 {
		r.fail("it refers to an empty table")
	}
	return r.count(length - 1)
}

func (r *reader) take(n int) []byte {
	if n > len(r.rest) {
		r.fail("a part is cut short")
		return nil
	}
	taken := r.rest[:n:n]
	r.rest = r.rest[n:]
	return taken
}

// packed reads what appendPacked wrote into buffer, which it replaces if that is too small.
func (r *reader) packed(buffer *[]byte, limit int) []byte {
	const (
		bestRatio = 128 << 10 / 4 // a zstd block of four bytes repeats one for 128 KiB
		overrun   = 64            // room that lets the decoder copy in whole words
	)
	size := r.count(limit)
	stored := r.take(r.count(size))
	if r.err != nil || len(stored) == size {
		*buffer = append((*buffer)[:0], stored...)
		return *buffer
	}
	var frame zstd.Header
	if size > len(stored)*bestRatio || frame.Decode(stored) != nil || frame.HasFCS && frame.FrameContentSize != uint64(size) {
		r.fail("%d bytes cannot unpack to %d", len(stored), size)
		return nil
	}
	data, err := unpacker().DecodeAll(stored, slices.Grow((*buffer)[:0], size+overrun))
	if err != nil || len(data) != size {
		r.fail("%d bytes do not unpack to %d", len(stored), size)
		return nil
	}
	*buffer = data
	return data
}

// resized returns a slice of n elements, in s's memory if that has room. They may hold anything.
func resized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// doubled makes room for one more. append alone grows a long slice by a quarter, which leaves four times the garbage.
func doubled[T any](s []T) []T {
	if len(s) < cap(s) {
		return s
	}
	return slices.Grow(s, len(s))
}
