package db

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/deltapipe/deltapipe/internal/history/column"
)

// An openedSegment reads the blocks of one file.
type openedSegment struct {
	segment
	file File
}

func (s *openedSegment) damage(reason string) *Damage {
	return &Damage{File: s.file.Name(), Reason: reason, From: s.Begin, To: s.Last}
}

func (s *openedSegment) close() { _ = s.file.Close() } // it was only read

// A blockAt is a block with its offsets in the file and in the text.
type blockAt struct {
	block
	position, offset int64
}

func (s *segment) placedBlocks() []blockAt {
	placed := make([]blockAt, len(s.Blocks))
	var position, offset int64
	for i, b := range s.Blocks {
		placed[i] = blockAt{b, position, offset}
		position, offset = position+b.stored(), offset+b.Text
	}
	return placed
}

// A buffer holds one block, and is reused for later ones.
type buffer struct{ stored, text []byte }

// fetch reads a block's stored bytes and verifies them.
func (s *openedSegment) fetch(b blockAt, into *buffer) error {
	into.stored = slices.Grow(into.stored[:0], int(b.stored()))[:b.stored()]
	if _, err := s.file.ReadAt(into.stored, b.position); errors.Is(err, io.EOF) {
		return s.damage("is cut short")
	} else if err != nil {
		return err // which may pass, and so is no damage
	}
	if checksum(into.stored) != b.CRC {
		return s.damage(fmt.Sprintf("fails its checksum in bytes %d to %d", b.position, b.position+b.stored()))
	}
	return nil
}

// The frames' own checksums are for zstdcat and repair; fetch has a faster one.
var unpacker = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.IgnoreChecksum(true), zstd.WithDecoderLowmem(false))
})

// unpack returns the text of a block that was fetched.
func (into *buffer) unpack(b block) ([]byte, error) {
	if b.Packed == 0 {
		return into.stored, nil
	}
	if b.Encoding != "" {
		text, err := column.Text(into.text[:0], bytes.NewReader(into.stored))
		into.text = text
		return text, err
	}
	decoder, err := unpacker()
	if err != nil {
		return nil, err
	}
	const overrun = 64 // room that lets the decoder copy in whole words
	into.text, err = decoder.DecodeAll(into.stored, slices.Grow(into.text[:0], int(b.Text)+overrun))
	return into.text, err
}

// read returns the verified text of a block.
func (s *openedSegment) read(b blockAt, into *buffer) ([]byte, error) {
	if err := s.fetch(b, into); err != nil {
		return nil, err
	}
	text, err := into.unpack(b.block)
	if err == nil && int64(len(text)) != b.Text {
		err = fmt.Errorf("%w: it has %d bytes of text for %d", column.ErrCorrupt, len(text), b.Text)
	}
	return text, s.asDamage(b, err)
}

// eachBlock gives the verified text of each block in turn.
func (s *openedSegment) eachBlock(take func(b blockAt, text []byte) error) error {
	var scratch buffer
	for _, b := range s.placedBlocks() {
		text, err := s.read(b, &scratch)
		if err == nil {
			err = take(b, text)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// hasColumns reports whether all of the segment's text is in blocks of columns.
func (s *segment) hasColumns() bool {
	return !slices.ContainsFunc(s.placedBlocks(), func(b blockAt) bool { return b.offset < s.Length && b.Encoding != column.Columns })
}

// decode reads and verifies what a selection needs of a block of columns.
func (s *openedSegment) decode(b blockAt, selection column.Selection, into *column.Batch) error {
	return s.asDamage(b, into.Decode(sectionOf(s.file, b.position, b.Packed), selection))
}

func (s *openedSegment) asDamage(b blockAt, err error) error {
	if errors.Is(err, column.ErrCorrupt) {
		return s.damage(fmt.Sprintf("cannot be decoded in bytes %d to %d (%v)", b.position, b.position+b.Packed, err))
	}
	return err
}
