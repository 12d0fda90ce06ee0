package vfs

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"sync"

	"github.com/deltapipe/deltapipe/internal/base/spool"
)

// An Overlay is an FS whose changes never reach the Source beneath it. They are gone once it is closed.
type Overlay struct {
	Source

	mutex sync.RWMutex
	// changed has the files that differ from the Source's, with nil for one that is removed.
	changed map[string]*spliced
	written spool.Spool
	opened  []File
}

// A spliced is a file that starts like one of the Source's, and goes on with extents of what was written.
type spliced struct {
	base    File
	kept    int64 // of base
	extents []extent
	size    int64
}

// An extent is the bytes of a file from start up to end, which the spool has at offset.
type extent struct{ start, end, offset int64 }

// NewOverlay returns one without changes.
func NewOverlay(source Source) *Overlay {
	return &Overlay{Source: source, changed: map[string]*spliced{}}
}

// Open returns the file as it is now.
func (o *Overlay) Open(name string) (File, error) {
	o.mutex.RLock()
	defer o.mutex.RUnlock()
	if _, isChanged := o.changed[name]; !isChanged {
		return o.Source.Open(name)
	}
	file, err := o.find(name)
	if err != nil {
		return nil, err
	}
	return overlaid{*file, o, name}, nil
}

// find keeps a file of the Source open, so that it stays as it is if a writer replaces it.
func (o *Overlay) find(name string) (*spliced, error) {
	if file, isChanged := o.changed[name]; file != nil {
		return file, nil
	} else if isChanged {
		return nil, &fs.PathError{Op: "open", Path: o.Path(name), Err: fs.ErrNotExist}
	}
	base, err := o.Source.Open(name)
	if err != nil {
		return nil, err
	}
	o.opened = append(o.opened, base)
	return &spliced{base: base, kept: base.Size(), size: base.Size()}, nil
}

// List implements Source.
func (o *Overlay) List(dir string) ([]string, error) {
	o.mutex.RLock()
	defer o.mutex.RUnlock()
	names, err := o.Source.List(dir)
	for name, file := range o.changed {
		if path.Dir(name) != dir {
			continue
		}
		names = slices.DeleteFunc(names, func(listed string) bool { return listed == path.Base(name) })
		if file != nil {
			names = append(names, path.Base(name))
		}
	}
	slices.Sort(names)
	return names, err
}

// WriteAt implements Disk.
func (o *Overlay) WriteAt(name string, offset int64, data []byte) (err error) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	old := &spliced{}
	if offset > 0 {
		if old, err = o.find(name); err != nil {
			return err
		}
	}
	if offset > old.size {
		return fmt.Errorf("%s has %d bytes, and its manifest says %d; run deltapipe check", o.Path(name), old.size, offset)
	}
	extents := old.extents
	if offset < old.size { // a reader may have the old ones
		extents = slices.DeleteFunc(slices.Clone(extents), func(e extent) bool { return e.start >= offset })
		for i := range extents {
			extents[i].end = min(extents[i].end, offset)
		}
	}
	end := offset + int64(len(data))
	o.changed[name] = &spliced{old.base, min(old.kept, offset), append(extents, extent{offset, end, o.written.Size()}), end}
	_, err = o.written.Write(data)
	return err
}

// Link implements Disk.
func (o *Overlay) Link(from, to string) error {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	file, err := o.find(from)
	if err == nil {
		o.changed[to] = &spliced{file.base, file.kept, slices.Clone(file.extents), file.size}
	}
	return err
}

// Rename implements Disk.
func (o *Overlay) Rename(from, to string) error {
	if err := o.Link(from, to); err != nil {
		return err
	}
	return o.Remove(from)
}

// Remove implements Disk.
func (o *Overlay) Remove(name string) error {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.changed[name] = nil
	return nil
}

// Sync has nothing to make durable.
func (*Overlay) Sync(string) error { return nil }

// Mkdir has nothing to make, since a file needs no directory here.
func (*Overlay) Mkdir(string) error { return nil }

// Close drops the changes.
func (o *Overlay) Close() (err error) {
	o.written.Close()
	for _, file := range o.opened {
		err = errors.Join(err, file.Close())
	}
	return err
}

// overlaid is a changed file that is open for reading.
type overlaid struct {
	spliced
	overlay *Overlay
	name    string
}

func (f overlaid) Name() string { return f.overlay.Path(f.name) }
func (f overlaid) Size() int64  { return f.size }
func (overlaid) Close() error   { return nil }

func (f overlaid) ReadAt(data []byte, start int64) (int, error) {
	f.overlay.mutex.RLock()
	defer f.overlay.mutex.RUnlock()
	end := start + int64(len(data))
	var parts []io.Reader
	if start < f.kept {
		parts = append(parts, io.NewSectionReader(f.base, start, f.kept-start))
	}
	for _, e := range f.extents {
		if from, to := max(e.start, start), min(e.end, end); from < to {
			parts = append(parts, f.overlay.written.Section(e.offset+from-e.start, e.offset+to-e.start))
		}
	}
	n, err := io.ReadFull(io.MultiReader(parts...), data)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = io.EOF
	}
	return n, err
}
