package db

import (
	"errors"
	"io"
)

// copyText writes an open segment's committed text from an offset on, even if it has been sealed since.
func (w *Writer) copyText(source *openedSegment, path string, from int64) error {
	err := source.eachText(from, source.Length, func(offset int64, text []byte) error { return w.disk.WriteAt(path, offset, text) })
	if err != nil {
		return err
	}
	return w.disk.Sync(path)
}

// eachText gives the verified text from one offset up to another, block by block.
func (s *openedSegment) eachText(from, to int64, take func(offset int64, text []byte) error) error {
	var scratch buffer
	for _, b := range s.placedBlocks() {
		start, end := max(from, b.offset), min(to, b.offset+b.Text)
		if start >= end {
			continue
		}
		text, err := s.read(b, &scratch)
		if err == nil {
			err = take(start, text[start-b.offset:end-b.offset])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// copySealed verifies each block on the way. The index was verified when the file was opened.
func (w *Writer) copySealed(source *openedSegment, path string) error {
	var scratch buffer
	var end int64
	for _, b := range source.placedBlocks() {
		if err := source.fetch(b, &scratch); err != nil {
			return err
		}
		if err := w.disk.WriteAt(path, b.position, scratch.stored); err != nil {
			return err
		}
		end = b.position + b.Packed
	}
	index, err := io.ReadAll(io.NewSectionReader(source.file, end, source.file.Size()-end))
	if err == nil {
		err = w.disk.WriteAt(path, end, index)
	}
	if err != nil {
		return err
	}
	return w.disk.Sync(path)
}

func (w *Writer) copyFile(source io.ReaderAt, path string) error {
	chunk := make([]byte, 1<<20)
	for offset := int64(0); ; {
		n, readErr := source.ReadAt(chunk, offset)
		if readErr != nil && !errors.Is(readErr, io.EOF) {
			return readErr
		}
		if err := w.disk.WriteAt(path, offset, chunk[:n]); err != nil {
			return err
		}
		offset += int64(n)
		if readErr != nil {
			return w.disk.Sync(path)
		}
	}
}
