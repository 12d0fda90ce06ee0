package db

import (
	"slices"

	"github.com/deltapipe/deltapipe/stream"
)

// A listed is a sealed segment in a manifest of format 2, so that a reader need not list a
// directory. It is an array because every poll reads and writes them all.
type listed [4]int64

// The places in a listed.
const (
	listedFormat = iota
	listedSize
	listedBegin
	listedLast
)

func (l listed) file(number int) segmentFile {
	s := segment{Number: number, Begin: stream.Time(l[listedBegin])}
	return segmentFile{s.name(Format(l[listedFormat]).suffix()), number, s.Begin, true}
}

// isListed is false in format 1, in the middle of a transaction that seals, and if a file is missing.
func (info *ClassInfo) isListed() bool { return len(info.Sealed) == info.Next-info.Oldest }

// allowsSize reports whether a sealed segment is listed with that size, or with none.
func (info *ClassInfo) allowsSize(number int, size int64) bool {
	return !info.isListed() || slices.Contains([]int64{0, size}, info.Sealed[number-info.Oldest][listedSize])
}

// listedSize returns the bytes of a class's segments, as far as the manifest tells.
func (info *ClassInfo) listedSize() (size int64) {
	for _, l := range info.Sealed {
		size += l[listedSize]
	}
	if info.Open != nil {
		size += info.Open.Length
	}
	return size
}

// sealedFiles returns the committed sealed segments of a class, in order.
func (v *View) sealedFiles(class string) (files []segmentFile, err error) {
	if files, known := v.listings[class]; known {
		return files, nil
	}
	if info := v.Class(class); info.isListed() {
		for i, l := range info.Sealed {
			files = append(files, l.file(info.Oldest+i))
		}
	} else if files, err = v.findSealed(class); err != nil {
		return nil, err
	}
	v.listings[class] = files
	return files, nil
}

// findSealed looks in the directory. Around a conversion a segment has a file in
// each format, with the same text, and the one in the database's format counts.
func (v *View) findSealed(class string) (found []segmentFile, err error) {
	info := v.Class(class)
	files, err := segmentsIn(v.source, info.Dir)
	for _, file := range files {
		switch last := len(found) - 1; {
		case !file.sealed || file.number < info.Oldest || file.number >= info.Next:
		case last < 0 || found[last].number != file.number:
			found = append(found, file)
		case v.isStale(class, file):
		case sealedAs(file.name) == v.Format() || v.isStale(class, found[last]):
			found[last] = file
		}
	}
	return found, err
}

// isSealedFile reports whether a file is the one that counts for its segment.
func (v *View) isSealedFile(class string, file segmentFile) bool {
	files, _ := v.sealedFiles(class) // whoever reads the class reports the error
	i, found := slices.BinarySearchFunc(files, file.number, func(f segmentFile, number int) int { return f.number - number })
	return found && files[i].name == file.name
}

// completeListings adds to the manifest the sealed segments that it does not list yet.
func (w *Writer) completeListings() error {
	view := w.view()
	for class, info := range w.manifest.Classes {
		if w.manifest.Format == RowFormat || info.isListed() {
			continue
		}
		files, err := view.findSealed(class)
		if err != nil {
			return err
		}
		for _, file := range files {
			if file.number == info.Oldest+len(info.Sealed) {
				info.Sealed = append(info.Sealed, view.describe(class, file))
			}
		}
	}
	return nil
}

// describe goes by the name of a file that cannot be opened, and leaves it to readers to say why.
func (v *View) describe(class string, file segmentFile) listed {
	opened, err := v.openSealed(class, file, 0)
	if err != nil {
		return listed{int64(sealedAs(file.name)), 0, int64(file.begin), int64(file.begin)}
	}
	defer opened.close()
	return listed{int64(sealedAs(file.name)), opened.file.Size(), int64(opened.Begin), int64(opened.Last)}
}

// forgetListings makes the next views look in the directories.
func (m *manifest) forgetListings() {
	for _, info := range m.Classes {
		info.Sealed = nil
	}
}
