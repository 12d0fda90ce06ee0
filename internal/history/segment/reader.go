package segment

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/deltapipe/deltapipe/internal/history/column"
	"github.com/deltapipe/deltapipe/internal/history/vfs"
	"github.com/deltapipe/deltapipe/stream"
)

// A Reader reads the blocks of one file.
type Reader struct {
	Info
	File vfs.File
	// Class is the one that a sealed file says it belongs to.
	Class string
}

// Close closes the file, which was only read.
func (r *Reader) Close() { _ = r.File.Close() }

// Format returns that of the file.
func (r *Reader) Format() Format { return FormatOf(r.File.Name()) }

func (r *Reader) damage(reason string, args ...any) *Damage {
	return &Damage{File: r.File.Name(), Reason: fmt.Sprintf(reason, args...), From: r.Begin, To: r.Last}
}

// A Buffer holds one block, and is reused for later ones.
type Buffer struct{ stored, text []byte }

// fetch reads a block's stored bytes and verifies them.
func (r *Reader) fetch(b Placed, into *Buffer) error {
	if size := int(b.stored()); size > cap(into.stored) {
		into.stored = make([]byte, max(size, 2*cap(into.stored))) // each block of an open segment is a little larger than the last
	}
	into.stored = into.stored[:b.stored()]
	if _, err := r.File.ReadAt(into.stored, b.Position); errors.Is(err, io.EOF) {
		return r.damage("is cut short")
	} else if err != nil {
		return err // which may pass, and so is no damage
	}
	if Checksum(into.stored) != b.CRC {
		return r.damage("fails its checksum in bytes %d to %d", b.Position, b.Position+b.stored())
	}
	return nil
}

// Verify checks every byte.
func (r *Reader) Verify() error {
	var scratch Buffer
	for _, b := range r.Placed() {
		if err := r.fetch(b, &scratch); err != nil {
			return err
		}
	}
	return nil
}

// Read returns the verified text of a block.
func (r *Reader) Read(b Placed, into *Buffer) ([]byte, error) {
	err := r.fetch(b, into)
	switch {
	case err != nil || b.Packed == 0:
		return into.stored, err
	case b.Encoding == "":
		into.text, err = unpackRows(into.stored, into.text[:0], b.Text)
	default:
		into.text, err = column.Text(into.text[:0], bytes.NewReader(into.stored))
	}
	if err == nil && int64(len(into.text)) != b.Text {
		err = fmt.Errorf("%w: it has %d bytes of text for %d", column.ErrCorrupt, len(into.text), b.Text)
	}
	return into.text, r.asDamage(b, err)
}

// EachText gives the verified text from one offset up to another, block by block.
func (r *Reader) EachText(from, to int64, take func(offset int64, text []byte) error) error {
	var scratch Buffer
	for _, b := range r.Placed() {
		start, end := max(from, b.Offset), min(to, b.Offset+b.Text)
		if start >= end {
			continue
		}
		text, err := r.Read(b, &scratch)
		if err == nil {
			err = take(start, text[start-b.Offset:end-b.Offset])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// WriteText writes the text from one offset up to another.
func (r *Reader) WriteText(out io.Writer, from, to int64) error {
	return r.EachText(from, to, func(_ int64, text []byte) error {
		_, err := out.Write(text)
		return err
	})
}

// Replay gives the lines from one offset up to another.
func (r *Reader) Replay(from, to int64, take func(*stream.Event)) error {
	return r.EachText(from, to, func(_ int64, text []byte) error { return ReplayText(text, take) })
}

// Decoders holds *stream.Decoder, which is large.
var Decoders = sync.Pool{New: func() any { return &stream.Decoder{} }}

// ReplayText gives the lines of a segment's text.
func ReplayText(text []byte, take func(*stream.Event)) error {
	decoder := Decoders.Get().(*stream.Decoder)
	defer Decoders.Put(decoder)
	for len(text) > 0 {
		e, rest, err := decoder.DecodeFirst(text)
		if err != nil {
			return badLine(err)
		}
		take(e)
		text = rest
	}
	return nil
}

func badLine(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the database holds a bad line: %w", err)
}

// HasColumns reports whether all of the text is in blocks of columns.
func (s *Info) HasColumns() bool {
	return !slices.ContainsFunc(s.Placed(), func(b Placed) bool { return b.Offset < s.Length && b.Encoding != column.Columns })
}

// A distant file can fetch the parts of a block side by side.
type distant interface {
	Section(position, size int64) column.Source
}

// Decode reads and verifies what a selection needs of a block of columns.
func (r *Reader) Decode(b Placed, selection column.Selection, into *column.Batch) error {
	if file, ok := r.File.(distant); ok {
		return r.asDamage(b, into.Decode(file.Section(b.Position, b.Packed), selection))
	}
	return r.asDamage(b, into.Decode(io.NewSectionReader(r.File, b.Position, b.Packed), selection))
}

func (r *Reader) asDamage(b Placed, err error) error {
	if errors.Is(err, column.ErrCorrupt) {
		return r.damage("cannot be decoded in bytes %d to %d (%v)", b.Position, b.Position+b.Packed, err)
	}
	return err
}

// CopyText writes the text from an offset on to an open segment's file, even if the segment has been sealed since.
func (r *Reader) CopyText(to vfs.Disk, name string, from int64) error {
	if err := r.EachText(from, r.Length, func(offset int64, text []byte) error { return to.WriteAt(name, offset, text) }); err != nil {
		return err
	}
	return to.Sync(name)
}

// CopySealed copies a sealed file, verifies it on the way, and returns the copy's size.
// The index is made anew from Info, whose Number and Revision may have been changed.
func (r *Reader) CopySealed(to vfs.Disk, name string) (size int64, err error) {
	var scratch Buffer
	for _, b := range r.Placed() {
		if err := r.fetch(b, &scratch); err != nil {
			return 0, err
		}
		if err := to.WriteAt(name, b.Position, scratch.stored); err != nil {
			return 0, err
		}
		size += b.Packed
	}
	return writeIndex(to, name, size, r.Class, r.Info)
}
