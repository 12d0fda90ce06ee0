package db

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/deltapipe/deltapipe/internal/base/bucket"
)

// A remote is a place whose files come by request, and what this process has fetched from it so far.
// That is a URL, or a directory into which another tool has copied a bucket's objects.
type remote struct {
	place string
	store bucket.Store
	// trusted is set once the server has been seen to heed a condition.
	trusted atomic.Bool

	mutex  sync.Mutex
	texts  map[string]func() (*text, error) // by object
	ranges map[string]*fetched              // by object or file
	held   int64                            // bytes in ranges
}

// connect is replaced by tests.
var connect = bucket.Connect

var remotes = struct {
	sync.Mutex
	byPlace map[string]*remote
}{byPlace: map[string]*remote{}}

// remoteAt gives all the views and tasks of a process the same remote, so that they fetch nothing twice.
func remoteAt(place string) *remote {
	remotes.Lock()
	defer remotes.Unlock()
	if remotes.byPlace[place] == nil {
		store := bucket.Store(directory(place).serve)
		if bucket.IsURL(place) {
			store = connect(place)
		}
		remotes.byPlace[place] = &remote{place: place, store: store, texts: map[string]func() (*text, error){}, ranges: map[string]*fetched{}}
	}
	return remotes.byPlace[place]
}

// serve answers a Get from a directory.
func (d directory) serve(r bucket.Request) (bucket.Reply, error) {
	file, err := d.Open(r.Name)
	if err != nil {
		return bucket.Reply{}, err
	}
	from, to := r.Range.Within(file.Size())
	data, err := io.ReadAll(io.NewSectionReader(file, from, to-from))
	return bucket.Reply{Data: data, Offset: from, Size: file.Size()}, errors.Join(err, file.Close())
}

// within is filepath.Join, but keeps the two slashes of a URL.
func within(place string, names ...string) string {
	if bucket.IsURL(place) {
		return strings.TrimRight(place, "/") + "/" + strings.Join(names, "/")
	}
	return filepath.Join(place, filepath.Join(names...))
}

// readManifest also drops the texts that the manifest has no use for.
func (r *remote) readManifest() (*manifest, error) {
	if err := bucket.Check(r.place); err != nil {
		return nil, err
	}
	reply, err := r.store.Get(manifestFile, bucket.Whole)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, noDatabase(r.place)
	} else if err != nil {
		return nil, err
	}
	if !bucket.IsWritable(r.place) && strings.HasPrefix(strings.TrimSpace(string(reply.Data[:min(len(reply.Data), openingSize)])), "<") {
		return nil, fmt.Errorf("%s is a web page; give the address of the files themselves, which must need no login", within(r.place, manifestFile))
	}
	if json.Valid(reply.Data) && !bytes.Contains(reply.Data, []byte(`"crc":`)) {
		return nil, fmt.Errorf("%s belongs to another program; give a URL that is the database's alone", within(r.place, manifestFile))
	}
	m, err := parseManifest(reply.Data, r.place)
	if err != nil {
		return nil, err
	}
	if m.etag = reply.ETag; m.Objects != nil {
		used := m.Objects.inUse()
		r.mutex.Lock()
		defer r.mutex.Unlock()
		maps.DeleteFunc(r.texts, func(object string, _ func() (*text, error)) bool { return !used[object] })
	}
	return m, nil
}

// sourceOf returns what reads the files of one manifest.
func sourceOf(place string, m *manifest) Source {
	switch {
	case m.Objects != nil:
		return objects{remoteAt(place), m.Objects}
	case bucket.IsURL(place):
		return published{remoteAt(place), m}
	}
	return directory(place)
}

// opening returns the first bytes of the manifest as it is now.
func opening(place string) ([]byte, error) {
	if !bucket.IsURL(place) {
		return readFile(directory(place), manifestFile, openingSize)
	}
	reply, err := remoteAt(place).store.Get(manifestFile, bucket.Range{Length: openingSize})
	return reply.Data[:min(len(reply.Data), openingSize)], err
}

// objects is the Source of a database that was written to a bucket.
type objects struct {
	*remote
	inventory *inventory
}

func (o objects) Open(name string) (File, error) {
	pieces, ok := o.inventory.Files[name]
	if !ok {
		return nil, fs.ErrNotExist
	}
	return o.openPieces(o.store, name, pieces, nil)
}

func (o objects) List(dir string) ([]string, error) { return filesIn(o.inventory.Files, dir), nil }

// published is the Source of a database's directory that was copied to a server as it is.
type published struct {
	*remote
	manifest *manifest
}

func (p published) Open(name string) (File, error) {
	version := p.manifest.Commits // an open segment grows, whereas only a repair replaces a sealed one
	if isSealedName(name) {
		version = p.manifest.Repairs
	}
	return p.openRanged(p.store, name, name, fmt.Sprint(name, " ", version))
}

func (p published) List(string) ([]string, error) {
	return nil, fmt.Errorf("the manifest of %s does not list its segments, as one of format 1 does not; run deltapipe convert on the original, and publish it again", p.place)
}
