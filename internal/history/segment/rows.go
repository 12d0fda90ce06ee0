package segment

import (
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/deltapipe/deltapipe/stream"
)

// The frames' own checksums are for Salvage; a Reader has a faster one.
var unpacker = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.IgnoreChecksum(true), zstd.WithDecoderLowmem(false))
})

// unpackRows appends the text of a block of format 1.
func unpackRows(frame, text []byte, size int64) ([]byte, error) {
	decoder, err := unpacker()
	if err != nil {
		return nil, err
	}
	const overrun = 64 // room that lets the decoder copy in whole words
	return decoder.DecodeAll(frame, slices.Grow(text, int(size)+overrun))
}

// wholeFrames decodes a file of format 1 without its index, up to the first frame that fails its own checksum.
func wholeFrames(data []byte) (text []byte) {
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(4*stream.MaxLine))
	if err != nil {
		return nil
	}
	defer decoder.Close()
	for {
		size := frameSize(data)
		frame, err := decoder.DecodeAll(data[:size], nil)
		if size == 0 || err != nil {
			return text
		}
		text, data = append(text, frame...), data[size:]
	}
}

// frameSize walks the blocks of the zstd frame at the start of data (RFC 8878). It returns 0 if there is none.
func frameSize(data []byte) int {
	const blockHeader, checksum = 3, 4
	var header zstd.Header
	if header.Decode(data) != nil || header.Skippable || !header.HasCheckSum {
		return 0
	}
	for at := header.HeaderSize; at+blockHeader <= len(data); {
		bits := int(data[at]) | int(data[at+1])<<8 | int(data[at+2])<<16
		last, repeated, size := bits&1 == 1, bits>>1&3 == 1, bits>>3
		if repeated {
			size = 1
		}
		at += blockHeader + size
		if last && at+checksum <= len(data) {
			return at + checksum
		} else if last {
			break
		}
	}
	return 0
}
