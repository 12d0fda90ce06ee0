package remote

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/deltapipe/deltapipe/internal/base/bucket"
	"github.com/deltapipe/deltapipe/internal/history/vfs"
)

const (
	tokenLength = 10
	mostUploads = 8
)

// A transaction is a vfs.FS. It holds what is written to a file until
// that is synced, and then uploads it under a name that no manifest has yet.
type transaction struct {
	objects
	base  version
	token string

	uploads errgroup.Group
	// uploaded are the objects to delete, unless the transaction commits or may have.
	uploaded []string
}

func newTransaction(r *remote, base version) *transaction {
	t := &transaction{base: base, token: strings.ToLower(rand.Text()[:tokenLength])}
	t.objects = objects{r, t.getOrLose, map[string][]piece{}, map[string]*text{}}
	maps.Copy(t.files, base.objects.Files)
	t.uploads.SetLimit(mostUploads)
	return t
}

// getOrLose takes a missing object for a lost race, if another writer has committed and so may have deleted it.
func (t *transaction) getOrLose(r bucket.Request) (bucket.Reply, error) {
	reply, err := t.store(r)
	if errors.Is(err, fs.ErrNotExist) {
		if now, err := Opening(t.place); err != nil {
			return reply, errors.New(err.Error())
		} else if string(now) != t.base.Opening {
			return reply, errLost
		}
	}
	return reply, err
}

func (t *transaction) Open(name string) (vfs.File, error) {
	if err := t.uploads.Wait(); err != nil {
		return nil, err
	}
	return t.objects.Open(name)
}

// Present returns which files of a transaction a listing shows to be there. It has no word on any other Source.
func Present(files vfs.Source) (map[string]bool, error) {
	t, ok := files.(*transaction)
	if !ok {
		return nil, nil
	}
	listed, err := t.listAll()
	slices.Sort(listed)
	present := map[string]bool{}
	for name, pieces := range t.files {
		present[name] = !slices.ContainsFunc(pieces, func(p piece) bool {
			_, found := slices.BinarySearch(listed, objectsDir+p.Object)
			return !found
		})
	}
	return present, err
}

func (t *transaction) WriteAt(name string, offset int64, data []byte) error {
	if offset == 0 {
		_ = t.Remove(name) // it cannot fail
	}
	if t.tails[name] == nil {
		t.tails[name] = &text{}
	}
	size := t.tails[name].Size()
	for _, p := range t.files[name] {
		size += p.Size
	}
	if offset != size {
		return fmt.Errorf("%s has %d bytes, and its manifest says %d; run deltapipe check", t.Path(name), size, offset)
	}
	_, err := t.tails[name].Write(data)
	return err
}

// Sync starts the upload, for which the commit waits.
func (t *transaction) Sync(name string) (err error) {
	pieces, tail := t.files[name], t.tails[name]
	if tail == nil || tail.Size() == 0 {
		return nil
	}
	p := piece{Object: objectName(t.base.objects.Writes+1, t.token, len(t.uploaded)+1, name)}
	var data []byte
	if isStoredAsIs(name) {
		data, err = io.ReadAll(tail.Reader())
		tail.Close()
		p.Size = int64(len(data))
	} else if pieces, tail, err = t.merged(pieces, tail); err == nil {
		data, err = packPiece(tail)
		p.Size, p.Packed = tail.Size(), int64(len(data))
		t.remember(p.Object, tail)
	}
	if err != nil {
		return err
	}
	delete(t.tails, name)
	t.files[name], t.uploaded = append(slices.Clip(pieces), p), append(t.uploaded, p.Object)
	t.uploads.Go(func() error { return t.store.Put(objectsDir+p.Object, data, "") })
	return nil
}

// Each piece of an open segment but the last has at least leastPiece bytes, and pieceRatio times as many as the next.
// So a segment of 8 MiB is at most five requests, and a commit seldom uploads much more than it adds.
const (
	leastPiece = 64 << 10
	pieceRatio = 4
)

// merged moves a file's last pieces into its tail, until those that are left are long enough.
func (t *transaction) merged(pieces []piece, tail *text) ([]piece, *text, error) {
	kept, size := len(pieces), tail.Size()
	for ; kept > 0 && pieces[kept-1].Size < max(leastPiece, pieceRatio*size); kept-- {
		size += pieces[kept-1].Size
	}
	if kept == len(pieces) {
		return pieces, tail, nil
	}
	texts, err := t.textsOf(t.get, pieces[kept:])
	if err != nil {
		return nil, nil, err
	}
	defer tail.Close()
	longer := &text{}
	_, err = io.Copy(longer, io.NewSectionReader(joined{texts: append(texts, tail)}, 0, size))
	return pieces[:kept], longer, err
}

func (t *transaction) Rename(from, to string) error {
	return errors.Join(t.Link(from, to), t.Remove(from))
}

func (t *transaction) Link(from, to string) error {
	t.files[to] = t.files[from]
	return nil
}

func (t *transaction) Remove(name string) error {
	if tail := t.tails[name]; tail != nil {
		tail.Close()
	}
	delete(t.tails, name)
	delete(t.files, name)
	return nil
}

func (*transaction) Mkdir(string) error { return nil }
