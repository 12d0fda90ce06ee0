package db

import (
	"crypto/sha256"
	"fmt"
	"path"
	"path/filepath"
)

// Convert rewrites the sealed segments in another format, in a transaction of its own.
// Each new file has the same text as the old one, so everything else that the manifest
// knows stays true, and readers go on across the switch. progress counts segments.
func (w *Writer) Convert(to Format, progress func(done, total int)) error {
	return w.Retry(func() error { return w.convert(to, progress) })
}

func (w *Writer) convert(to Format, progress func(done, total int)) error {
	if err := w.Begin(); err != nil {
		return err
	}
	defer w.Abort() // which removes the files of whichever format the manifest does not name
	view, done, total := w.view(), 0, 0
	for _, info := range w.manifest.Classes {
		total += info.Next - info.Oldest
	}
	for _, class := range view.Classes() {
		info := view.Class(class)
		for number := info.Oldest; number < info.Next; number++ {
			if err := w.convertSegment(view, class, number, to); err != nil {
				return w.explain(err)
			}
			done++
			progress(done, total)
		}
		if err := w.disk.Sync(view.classDir(class)); err != nil {
			return err
		}
		info.Changed = w.manifest.Commits + 1
	}
	w.manifest.Format = to
	w.manifest.forgetListings()
	return w.explain(w.commit())
}

// convertSegment gives the new file its name only once it has been read back.
func (w *Writer) convertSegment(view *View, class string, number int, to Format) error {
	source, err := view.open(class, number)
	if err != nil {
		return err
	}
	defer source.close()
	if sealedAs(source.file.Name()) == to {
		return nil
	}
	name := path.Join(view.Class(class).Dir, source.name(to.suffix()))
	target := filepath.Join(w.dir, name)
	if err := newSealer(w.disk, to, target+tempSuffix, class, source.Number, source.Begin).copy(source); err != nil {
		return err
	}
	written, err := openIndexed(view.source, name+tempSuffix)
	if err != nil {
		return fmt.Errorf("%s %w", within(w.dir, name+tempSuffix), err)
	}
	defer written.close()
	want, err := source.digest()
	if err != nil {
		return err
	}
	if got, err := written.digest(); err != nil && !isDamage(err) {
		return err
	} else if err != nil || got != want {
		return fmt.Errorf("%s did not read back as it was written, so the database is left as it was; check the disk", within(w.dir, name+tempSuffix))
	}
	return w.disk.Rename(target+tempSuffix, target)
}

// digest hashes all that a reader can learn from a sealed segment.
func (s *openedSegment) digest() (sum [sha256.Size]byte, err error) {
	hash := sha256.New()
	hash.Write(fmt.Append(nil, s.Number, s.Begin, s.Last, s.Checkpoint, s.Length))
	err = s.eachBlock(func(_ blockAt, text []byte) error {
		hash.Write(text)
		return nil
	})
	return [sha256.Size]byte(hash.Sum(nil)), err
}
