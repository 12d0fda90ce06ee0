package db

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/deltapipe/deltapipe/internal/base/bucket"
)

const (
	tokenLength = 10
	mostUploads = 8
)

// A stage is the Disk and the Source of one transaction in a bucket. It holds what is written
// to a file until that is synced, and then uploads it under a name that no manifest has yet.
type stage struct {
	*remote
	// base is the inventory that the transaction started from, and etag and opening are of that manifest.
	base          *inventory
	etag, opening string
	token         string

	files   map[string]stagedFile
	uploads errgroup.Group
	// uploaded are the objects to delete, unless the transaction commits or may have.
	uploaded []string
}

type stagedFile struct {
	pieces []piece
	tail   *text // nil if all is uploaded
}

func (f stagedFile) size() (size int64) {
	for _, p := range f.pieces {
		size += p.Size
	}
	if f.tail != nil {
		size += f.tail.Size()
	}
	return size
}

func newStage(r *remote, m *manifest) *stage {
	s := &stage{remote: r, base: m.Objects, etag: m.etag, opening: m.opening, token: strings.ToLower(rand.Text()[:tokenLength]), files: map[string]stagedFile{}}
	s.uploads.SetLimit(mostUploads)
	for name, pieces := range m.Objects.Files {
		s.files[name] = stagedFile{pieces: slices.Clip(pieces)}
	}
	return s
}

// nameOf takes a path as the writer joins it.
func (s *stage) nameOf(path string) string {
	return strings.TrimPrefix(filepath.Clean(path), filepath.Clean(s.place)+"/")
}

// read takes a missing object for a lost race, if another writer has committed and so may have deleted it.
func (s *stage) read(r bucket.Request) (bucket.Reply, error) {
	reply, err := s.store(r)
	if errors.Is(err, fs.ErrNotExist) {
		if now, err := opening(s.place); err != nil {
			return reply, errors.New(err.Error())
		} else if string(now) != s.opening {
			return reply, ErrLost
		}
	}
	return reply, err
}

func (s *stage) Open(name string) (File, error) {
	file, ok := s.files[name]
	if !ok {
		return nil, fs.ErrNotExist
	}
	if err := s.uploads.Wait(); err != nil {
		return nil, err
	}
	return s.openPieces(s.read, name, file.pieces, file.tail)
}

func (s *stage) List(dir string) ([]string, error) { return filesIn(s.files, dir), nil }

func (s *stage) WriteAt(path string, offset int64, data []byte) error {
	file := s.files[s.nameOf(path)]
	if offset == 0 {
		file = stagedFile{}
	} else if offset != file.size() {
		return fmt.Errorf("%s has %d bytes, and its manifest says %d; run deltapipe check", within(s.place, s.nameOf(path)), file.size(), offset)
	}
	if file.tail == nil {
		file.tail = &text{}
	}
	s.files[s.nameOf(path)] = file
	_, err := file.tail.Write(data)
	return err
}

// Sync starts the upload, for which the commit waits.
func (s *stage) Sync(path string) error {
	name := s.nameOf(path)
	file := s.files[name]
	if file.tail == nil || file.tail.Size() == 0 {
		return nil
	}
	p := piece{Object: objectName(s.base.Writes+1, s.token, len(s.uploaded)+1, name)}
	var data []byte
	var err error
	if isStoredAsIs(name) {
		data, err = io.ReadAll(file.tail.Reader())
		file.tail.Close()
		p.Size = int64(len(data))
	} else if file, err = s.merged(file); err == nil {
		data, err = packPiece(file.tail)
		p.Size, p.Packed = file.tail.Size(), int64(len(data))
		s.remember(p.Object, file.tail)
	}
	if err != nil {
		return err
	}
	s.files[name], s.uploaded = stagedFile{pieces: append(file.pieces, p)}, append(s.uploaded, p.Object)
	s.uploads.Go(func() error { return s.store.Put(objectsDir+p.Object, data, "") })
	return nil
}

// Each piece of an open segment but the last has at least leastPiece bytes, and pieceRatio times as many as the next.
// So a segment of 8 MiB is at most five requests, and a commit seldom uploads much more than it adds.
const (
	leastPiece = 64 << 10
	pieceRatio = 4
)

// merged moves a file's last pieces into its tail, until those that are left are long enough.
func (s *stage) merged(file stagedFile) (stagedFile, error) {
	kept, size := len(file.pieces), file.tail.Size()
	for ; kept > 0 && file.pieces[kept-1].Size < max(leastPiece, pieceRatio*size); kept-- {
		size += file.pieces[kept-1].Size
	}
	if kept == len(file.pieces) {
		return file, nil
	}
	texts, err := s.textsOf(s.read, file.pieces[kept:])
	if err != nil {
		return file, err
	}
	defer file.tail.Close()
	tail := &text{}
	_, err = io.Copy(tail, io.NewSectionReader(joined{texts: append(texts, file.tail)}, 0, size))
	return stagedFile{slices.Clip(file.pieces[:kept]), tail}, err
}

func (s *stage) Rename(from, to string) error {
	s.files[s.nameOf(to)] = s.files[s.nameOf(from)]
	delete(s.files, s.nameOf(from))
	return nil
}

func (s *stage) Link(from, to string) error {
	s.files[s.nameOf(to)] = stagedFile{pieces: s.files[s.nameOf(from)].pieces}
	return nil
}

func (s *stage) Remove(path string) error {
	if tail := s.files[s.nameOf(path)].tail; tail != nil {
		tail.Close()
	}
	delete(s.files, s.nameOf(path))
	return nil
}

func (s *stage) Mkdir(string) error { return nil }

// discard takes back what a transaction has uploaded. A later sweep finds whatever it cannot delete.
func (s *stage) discard() {
	if s.uploads.Wait() == nil { // otherwise each request would likely wait in vain
		_ = s.deleteAll(s.uploaded)
	}
	s.uploaded = nil
}
