package remote

import (
	"bytes"
	"errors"
	"io"
	"sync"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/sync/errgroup"

	"github.com/deltapipe/deltapipe/internal/base/bucket"
	"github.com/deltapipe/deltapipe/internal/base/spool"
)

// A text is the bytes of a piece once they are unpacked. Readers may share it, so none closes it; the garbage collector does.
type text = spool.Spool

func (r *remote) textsOf(store bucket.Store, pieces []piece) ([]*text, error) {
	texts := make([]*text, len(pieces))
	var group errgroup.Group
	for i, p := range pieces {
		group.Go(func() (err error) {
			texts[i], err = r.textOf(store, p)
			return err
		})
	}
	return texts, group.Wait()
}

func (r *remote) textOf(store bucket.Store, p piece) (*text, error) {
	r.mutex.Lock()
	fetch := r.texts[p.Object]
	if fetch == nil {
		fetch = sync.OnceValues(func() (*text, error) { return fetchText(store, p) })
		r.texts[p.Object] = fetch
	}
	r.mutex.Unlock()
	t, err := fetch()
	if err != nil {
		r.mutex.Lock()
		defer r.mutex.Unlock()
		delete(r.texts, p.Object)
	}
	return t, err
}

// remember keeps the text of an object that this process has written.
func (r *remote) remember(object string, t *text) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.texts[object] = func() (*text, error) { return t, nil }
}

func fetchText(store bucket.Store, p piece) (*text, error) {
	reply, err := store.Get(objectsDir+p.Object, bucket.Whole)
	if err != nil {
		return nil, err
	}
	return unpackPiece(reply.Data, p.Size)
}

// unpackPiece gives zeros for what cannot be unpacked. The file's own checksums then tell which times are damaged.
func unpackPiece(packed []byte, size int64) (*text, error) {
	decoder, err := zstd.NewReader(bytes.NewReader(packed), zstd.WithDecoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	defer decoder.Close()
	t, chunk := &text{}, make([]byte, min(size, frameText))
	for t.Size() < size {
		chunk = chunk[:min(size-t.Size(), frameText)]
		n, _ := io.ReadFull(decoder, chunk)
		clear(chunk[n:])
		if _, err := t.Write(chunk); err != nil {
			return nil, err
		}
	}
	return t, nil
}

// frameText is the text in one zstd frame.
const frameText = 1 << 20

var packer = sync.OnceValues(func() (*zstd.Encoder, error) {
	return zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedBetterCompression), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(2*frameText))
})

func packPiece(t *text) (packed []byte, err error) {
	encoder, err := packer()
	chunk := make([]byte, min(t.Size(), frameText))
	for from := int64(0); from < t.Size() && err == nil; from += frameText {
		chunk = chunk[:min(t.Size()-from, frameText)]
		_, err = io.ReadFull(t.Section(from, from+int64(len(chunk))), chunk)
		packed = encoder.EncodeAll(chunk, packed)
	}
	return packed, err
}

// A joined is a File of texts, one after another.
type joined struct {
	name  string
	texts []*text
}

func (j joined) Name() string { return j.name }

func (j joined) Close() error { return nil }

func (j joined) Size() (size int64) {
	for _, t := range j.texts {
		size += t.Size()
	}
	return size
}

func (j joined) ReadAt(data []byte, offset int64) (int, error) {
	var rest []io.Reader
	for _, t := range j.texts {
		rest, offset = append(rest, t.Section(min(offset, t.Size()), t.Size())), max(0, offset-t.Size())
	}
	n, err := io.ReadFull(io.MultiReader(rest...), data)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = io.EOF
	}
	return n, err
}
