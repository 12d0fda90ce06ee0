package encoding

import (
	"encoding/binary"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// ErrCorrupt is wrapped by every error of a Reader.
var ErrCorrupt = errors.New("the block is corrupt")

// Corrupt returns an error that wraps ErrCorrupt.
func Corrupt(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrCorrupt, fmt.Sprintf(format, args...))
}

// The parts have checksums of their own, so the frames have none.
var (
	packer      = newPacker(zstd.SpeedBetterCompression)
	quickPacker = newPacker(zstd.SpeedFastest)
	unpacker    = sync.OnceValue(func() *zstd.Decoder {
		decoder, _ := zstd.NewReader(nil, zstd.WithDecoderLowmem(false), zstd.WithDecodeAllCapLimit(true)) // likewise
		return decoder
	})
)

func newPacker(level zstd.EncoderLevel) func() *zstd.Encoder {
	return sync.OnceValue(func() *zstd.Encoder {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(level), zstd.WithEncoderCRC(false),
			zstd.WithAllLitEntropyCompression(true), zstd.WithEncoderConcurrency(min(runtime.GOMAXPROCS(0), 4)), zstd.WithWindowSize(2<<20), zstd.WithSingleSegment(true)) // fails only for bad options
		return encoder
	})
}

// AppendPacked appends data's size, its stored size, and then data as a zstd frame, or as it is if that is no larger.
func AppendPacked(dst, data []byte) []byte { return appendPacked(dst, data, packer) }

// AppendTexts is AppendPacked for so many texts, joined. A longer search for matches gains nothing on short ones, such as keys.
func AppendTexts(dst, texts []byte, count int) []byte {
	const short = 24
	if len(texts) < short*count {
		return appendPacked(dst, texts, quickPacker)
	}
	return AppendPacked(dst, texts)
}

func appendPacked(dst, data []byte, packer func() *zstd.Encoder) []byte {
	const worthTrying = 24
	stored := data
	if len(data) >= worthTrying {
		if frame := packer().EncodeAll(data, nil); len(frame) < len(data) {
			stored = frame
		}
	}
	return append(AppendCount(AppendCount(dst, len(data)), len(stored)), stored...)
}

// AppendCount appends n as a varint.
func AppendCount(dst []byte, n int) []byte { return binary.AppendUvarint(dst, uint64(n)) }

// A Reader takes bytes that may be lies. After its first error it returns zeros, so callers check err once.
type Reader struct {
	Rest []byte
	Err  error
}

// Fail ends the reading, and keeps the first error.
func (r *Reader) Fail(format string, args ...any) {
	r.Rest = nil
	if r.Err == nil {
		r.Err = Corrupt(format, args...)
	}
}

// Unsigned reads a varint.
func (r *Reader) Unsigned() uint64 {
	n, size := binary.Uvarint(r.Rest)
	if size <= 0 {
		r.Fail("a number is cut short")
		return 0
	}
	r.Rest = r.Rest[size:]
	return n
}

// Count reads a number that may be at most limit.
func (r *Reader) Count(limit int) int {
	n := r.Unsigned()
	if n > uint64(max(limit, 0)) {
		r.Fail("it counts %d where at most %d fit", n, limit)
		return 0
	}
	return int(n)
}

// Index reads a number that must be below length.
func (r *Reader) Index(length int) int {
	if length == 0 {
		r.Fail("it refers to an empty table")
	}
	return r.Count(length - 1)
}

// Take reads n bytes.
func (r *Reader) Take(n int) []byte {
	if n > len(r.Rest) {
		r.Fail("a part is cut short")
		return nil
	}
	taken := r.Rest[:n:n]
	r.Rest = r.Rest[n:]
	return taken
}

// Packed reads what AppendPacked wrote into buffer, which it replaces if that is too small.
func (r *Reader) Packed(buffer *[]byte, limit int) []byte {
	const (
		bestRatio = 128 << 10 / 4 // a zstd block of four bytes repeats one for 128 KiB
		overrun   = 64            // room that lets the decoder copy in whole words
	)
	size := r.Count(limit)
	stored := r.Take(r.Count(size))
	if r.Err != nil || len(stored) == size {
		*buffer = append((*buffer)[:0], stored...)
		return *buffer
	}
	var frame zstd.Header
	if size > len(stored)*bestRatio || frame.Decode(stored) != nil || frame.HasFCS && frame.FrameContentSize != uint64(size) {
		r.Fail("%d bytes cannot unpack to %d", len(stored), size)
		return nil
	}
	data, err := unpacker().DecodeAll(stored, slices.Grow((*buffer)[:0], size+overrun))
	if err != nil || len(data) != size {
		r.Fail("%d bytes do not unpack to %d", len(stored), size)
		return nil
	}
	*buffer = data
	return data
}

// Resized returns a slice of n elements, in s's memory if that has room. They may hold anything.
func Resized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// WithRoom returns all of dst's memory, which has its first n bytes and that many more.
func WithRoom(dst []byte, n, room int) []byte {
	if cap(dst)-n < room {
		dst = slices.Grow(dst[:n], room)
	}
	return dst[:cap(dst)]
}

// A Scratch is memory that readers reuse.
type Scratch struct {
	Plane                  []byte
	Lengths, Starts, Spare []int64
}
