// Package buckettest has a bucket in memory, and serves it as S3 does.
package buckettest

import (
	"bytes"
	"cmp"
	"crypto/md5"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/deltapipe/deltapipe/internal/base/bucket"
)

// Memory holds objects. The zero value is an empty bucket.
type Memory struct {
	// Page is the most names in one listing; 0 means 1000.
	Page int

	mutex   sync.Mutex
	objects map[string][]byte
}

func etagOf(data []byte) string { return fmt.Sprintf(`"%x"`, md5.Sum(data)) }

// Do is a bucket.Store.
func (m *Memory) Do(r bucket.Request) (reply bucket.Reply, err error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	data, exists := m.objects[r.Name]
	switch r.Verb {
	case bucket.Get:
		if !exists {
			return reply, fs.ErrNotExist
		}
		from, to := r.Range.Within(int64(len(data)))
		return bucket.Reply{Data: bytes.Clone(data[from:to]), Offset: from, Size: int64(len(data)), ETag: etagOf(data)}, nil
	case bucket.Put:
		if r.If == bucket.Absent && exists || r.If != bucket.Absent && r.If != "" && (!exists || r.If != etagOf(data)) {
			return reply, bucket.ErrCondition
		}
		if m.objects == nil {
			m.objects = map[string][]byte{}
		}
		m.objects[r.Name] = bytes.Clone(r.Data)
	case bucket.Delete:
		delete(m.objects, r.Name)
	case bucket.List:
		names := slices.DeleteFunc(slices.Sorted(maps.Keys(m.objects)), func(name string) bool { return name < r.Page || !strings.HasPrefix(name, r.Name) })
		reply.Names = names[:min(len(names), cmp.Or(m.Page, 1000))]
		if len(reply.Names) < len(names) {
			reply.Next = names[len(reply.Names)]
		}
	}
	return reply, nil
}

// Objects returns all that the bucket holds, by name.
func (m *Memory) Objects() map[string][]byte {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return maps.Clone(m.objects)
}
