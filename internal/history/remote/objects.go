package remote

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/base/bucket"
	"github.com/deltapipe/deltapipe/internal/history/vfs"
)

// objects is the Source of a database that was written to a bucket.
type objects struct {
	*remote
	get   bucket.Store
	files map[string][]piece
	tails map[string]*text // what a transaction has written to each file, and not yet uploaded
}

// Open fetches a file whole unless it is sealed, since its objects are replaced often and its reader may be slow.
func (o *objects) Open(name string) (vfs.File, error) {
	pieces, tail := o.files[name], o.tails[name]
	if pieces == nil && tail == nil {
		return nil, fs.ErrNotExist
	}
	file, err := o.openPieces(name, pieces, tail)
	if !errors.Is(err, fs.ErrNotExist) {
		return file, err
	}
	var names []string
	for _, p := range pieces {
		names = append(names, objectsDir+p.Object)
	}
	return nil, vfs.MissingObject(strings.Join(names, " and "))
}

func (o *objects) openPieces(name string, pieces []piece, tail *text) (vfs.File, error) {
	if len(pieces) == 1 && pieces[0].Packed == 0 {
		return o.openRanged(o.get, name, objectsDir+pieces[0].Object, pieces[0].Object)
	}
	texts, err := o.textsOf(o.get, pieces)
	if tail != nil {
		texts = append(texts, tail)
	}
	return joined{o.Path(name), texts}, err
}

// OpenStart opens a file up to the first of its objects that is missing.
func OpenStart(files vfs.Source, name string) (vfs.File, error) {
	file, err := files.Open(name)
	if o, ok := files.(*objects); ok {
		for n := len(o.files[name]) - 1; errors.Is(err, fs.ErrNotExist) && n > 0; n-- {
			file, err = o.openPieces(name, o.files[name][:n], nil)
		}
	}
	return file, err
}

func (o *objects) List(dir string) (names []string, err error) {
	for name := range o.files {
		if name, ok := strings.CutPrefix(name, dir+"/"); ok {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, nil
}

func (o *objects) Size(dir string) (size int64, err error) {
	names, err := o.List(dir)
	for _, name := range names {
		for _, p := range o.files[dir+"/"+name] {
			size += cmp.Or(p.Packed, p.Size)
		}
	}
	return size, err
}
