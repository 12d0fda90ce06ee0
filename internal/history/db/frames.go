package db

import (
	"bytes"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/zstd"

	"github.com/deltapipe/deltapipe/internal/history/column"
	"github.com/deltapipe/deltapipe/stream"
)

// readUnlisted returns the text of a segment's file without the manifest's help, as far as it can be read.
// It is whole if the file is sealed and has no damage. No other part of a repair knows how text is packed.
func readUnlisted(dir string, file segmentFile) (text []byte, whole bool, err error) {
	if file.sealed {
		if text, err := readByIndex(dir, file.name); err == nil {
			return text, true, nil
		}
	}
	switch text, err = os.ReadFile(filepath.Join(dir, file.name)); sealedAs(file.name) {
	case RowFormat:
		text = wholeFrames(text)
	case ColumnFormat:
		text = wholeBlocks(text)
	}
	return text, false, err
}

func readByIndex(dir, name string) (text []byte, err error) {
	opened, err := openIndexed(directory(dir), name)
	if err != nil {
		return nil, err
	}
	defer opened.close()
	err = opened.eachBlock(func(_ blockAt, lines []byte) error {
		text = append(text, lines...)
		return nil
	})
	return text, err
}

// wholeBlocks decodes a file of format 2 without its index, up to the first block that fails its own checksums.
func wholeBlocks(data []byte) (text []byte) {
	for size := column.Size(data); size > 0; size = column.Size(data) {
		more, err := column.Text(text, bytes.NewReader(data[:size]))
		if err != nil {
			break
		}
		text, data = more, data[size:]
	}
	return text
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
	var header zstd.Header
	if header.Decode(data) != nil || header.Skippable || !header.HasCheckSum {
		return 0
	}
	for at := header.HeaderSize; at+3 <= len(data); {
		bits := int(data[at]) | int(data[at+1])<<8 | int(data[at+2])<<16
		last, repeated, size := bits&1 == 1, bits>>1&3 == 1, bits>>3
		if repeated {
			size = 1
		}
		if at += 3 + size; last && at+4 <= len(data) {
			return at + 4
		} else if last {
			break
		}
	}
	return 0
}
