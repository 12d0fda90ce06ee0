package db

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/deltapipe/deltapipe/internal/base/bucket"
)

// SegmentText returns what can be read of a segment's file, and nothing for any other file.
func SegmentText(path string) []byte {
	file, ok := parseSegmentName(filepath.Base(path))
	if !ok {
		return nil
	}
	text, _, _ := readUnlisted(filepath.Dir(path), file)
	return text
}

var (
	mounted sync.Map
	mounts  atomic.Int64
)

func init() {
	firstPause = 0
	connect = func(url string) bucket.Store {
		store, _ := mounted.Load(url)
		return store.(bucket.Store)
	}
}

// Mount returns a new URL for a store. Whoever uses it has fetched nothing yet, as if in a process of its own.
func Mount(scheme string, store bucket.Store) string {
	url := fmt.Sprintf("%s://test/%d", scheme, mounts.Add(1))
	mounted.Store(url, store)
	return url
}

// GraceWrites is how many commits a retired object outlasts.
const GraceWrites = graceWrites

// Unlisted returns the objects that a bucket's manifest neither uses nor has retired.
func Unlisted(url string, names []string) (unlisted []string, err error) {
	m, err := readManifest(url)
	if err != nil {
		return nil, err
	}
	kept := m.Objects.kept()
	return slices.DeleteFunc(names, func(name string) bool {
		object, isObject := strings.CutPrefix(name, objectsDir)
		return !isObject || kept[object]
	}), nil
}

// DropAncestry leaves a database as the first release would have.
func DropAncestry(dir string) error {
	m, err := readManifest(dir)
	if err != nil {
		return err
	}
	m.Ancestry = ancestry{}
	_, err = m.write(RealDisk{}, dir, draftFile)
	return err
}
