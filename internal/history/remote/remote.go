// Package remote reads a database at a URL, and is the txn.Backend of one in a bucket.
//
// In a bucket nothing can be appended to, renamed or locked. Each file is therefore kept in objects that never
// change, and whose names no other writer can choose. A transaction uploads its objects, and commits only if
// the manifest is still the one that it started from. Otherwise it has lost, and is made again.
package remote

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"sync"
	"sync/atomic"

	"github.com/deltapipe/deltapipe/internal/base/bucket"
	"github.com/deltapipe/deltapipe/internal/history/manifest"
	"github.com/deltapipe/deltapipe/internal/history/migrate"
	"github.com/deltapipe/deltapipe/internal/history/vfs"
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

// Connect gives the store at a URL. Tests replace it.
var Connect = bucket.Connect

var remotes sync.Map // by place

// remoteAt gives all the views and tasks of a process the same remote, so that they fetch nothing twice.
func remoteAt(place string) *remote {
	get, _ := remotes.LoadOrStore(place, sync.OnceValue(func() *remote {
		store := serve(vfs.Dir{Root: place})
		if bucket.IsURL(place) {
			store = Connect(place)
		}
		return &remote{place: place, store: store, texts: map[string]func() (*text, error){}, ranges: map[string]*fetched{}}
	}))
	return get.(func() *remote)()
}

// serve answers each Get from a directory.
func serve(dir vfs.Dir) bucket.Store {
	return func(r bucket.Request) (bucket.Reply, error) {
		file, err := dir.Open(r.Name)
		if err != nil {
			return bucket.Reply{}, err
		}
		from, to := r.Range.Within(file.Size())
		data, err := io.ReadAll(io.NewSectionReader(file, from, to-from))
		return bucket.Reply{Data: data, Offset: from, Size: file.Size()}, errors.Join(err, file.Close())
	}
}

func (r *remote) Path(name string) string { return vfs.Join(r.place, name) }

// A version is one manifest, as it was fetched.
type version struct {
	*manifest.Manifest
	objects *inventory // nil in a directory that was published as it is
	etag    string
}

// fetchManifest also drops the texts that the manifest has no use for.
func (r *remote) fetchManifest() (v version, err error) {
	reply, err := r.store.Get(vfs.ManifestFile, bucket.Whole)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return v, manifest.NoDatabase(r.place)
	case err != nil:
		return v, err
	case !bucket.IsWritable(r.place) && bytes.HasPrefix(bytes.TrimSpace(reply.Data), []byte("<")):
		return v, fmt.Errorf("%s is a web page; give the address of the files themselves, which must need no login", r.Path(vfs.ManifestFile))
	case json.Valid(reply.Data) && !bytes.Contains(reply.Data, []byte(`"crc":`)):
		return v, fmt.Errorf("%s belongs to another program; give a URL that is the database's alone", r.Path(vfs.ManifestFile))
	}
	v.etag = reply.ETag
	if v.Manifest, err = manifest.Decode(reply.Data, r.place); err != nil || v.Objects == nil {
		return v, err
	}
	v.objects = &inventory{}
	if err := json.Unmarshal(v.Objects, v.objects); err != nil {
		return v, fmt.Errorf("%s: %w", r.Path(vfs.ManifestFile), err)
	}
	used := v.objects.inUse()
	r.mutex.Lock()
	defer r.mutex.Unlock()
	maps.DeleteFunc(r.texts, func(object string, _ func() (*text, error)) bool { return !used[object] })
	return v, nil
}

// Read returns the last commit at a place, and its files.
func Read(place string) (*manifest.Manifest, vfs.Source, error) {
	if err := bucket.Check(place); err != nil {
		return nil, nil, err
	}
	r := remoteAt(place)
	v, err := r.fetchManifest()
	if err != nil {
		return nil, nil, err
	}
	var files vfs.Source = published{r, v.Manifest}
	if v.objects != nil && v.objects.Unfinished {
		return nil, nil, fmt.Errorf("%s %w", place, manifest.ErrUnfinished)
	} else if v.objects != nil {
		files = &objects{remote: r, get: r.store, files: v.objects.Files}
	}
	return v.Manifest, files, migrate.Complete(files, v.Manifest)
}

// Opening returns the first bytes of the manifest at a URL.
func Opening(place string) ([]byte, error) {
	reply, err := remoteAt(place).store.Get(vfs.ManifestFile, bucket.Range{Length: manifest.OpeningSize})
	return reply.Data[:min(len(reply.Data), manifest.OpeningSize)], err
}

// published is the Source of a database's directory that was copied to a server as it is.
type published struct {
	*remote
	manifest *manifest.Manifest
}

func (p published) Open(name string) (vfs.File, error) {
	version := p.manifest.Commits // an open segment grows, whereas only a repair replaces a sealed one
	if isStoredAsIs(name) {
		version = p.manifest.Repairs
	}
	return p.openRanged(p.store, name, name, fmt.Sprint(name, " ", version))
}

func (published) List(string) ([]string, error) { return nil, errors.ErrUnsupported }

// Size counts the segments, as far as the manifest tells.
func (p published) Size(dir string) (size int64, err error) {
	for _, c := range p.manifest.Classes {
		if c.Dir != dir {
			continue
		}
		for _, l := range c.Sealed {
			size += l.Size()
		}
		if c.Open != nil {
			size += c.Open.Length
		}
	}
	return size, nil
}
