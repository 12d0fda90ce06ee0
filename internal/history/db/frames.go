package db

import (
	"os"
	"path/filepath"

	"github.com/klauspost/compress/zstd"

	"github.com/deltapipe/deltapipe/stream"
)

// readUnlisted returns the text of a segment's file without the manifest's help, as far as it can be read.
// It is whole if the file is sealed and has no damage. No other part of a repair knows how text is packed.
func readUnlisted(dir string, file segmentFile) (text []byte, whole bool, err error) {
	path := filepath.Join(dir, file.name)
	if file.sealed {
		if text, err := readByIndex(path); err == nil {
			return text, true, nil
		}
	}
	if text, err = os.ReadFile(path); file.sealed {
		text = wholeFrames(text)
	}
	return text, false, err
}

func readByIndex(path string) (text []byte, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	opened := &openedSegment{file: file}
	defer opened.close()
	index, err := readIndex(file)
	if err != nil {
		return nil, err
	}
	opened.segment = index.segment
	var scratch buffer
	for _, b := range opened.placedBlocks() {
		lines, err := opened.read(b, &scratch)
		if err != nil {
			return nil, err
		}
		text = append(text, lines...)
	}
	return text, nil
}

// wholeFrames decodes a sealed file without its index, up to the first frame that fails its own checksum.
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
