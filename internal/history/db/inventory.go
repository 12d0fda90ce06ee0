package db

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
)

// In a bucket nothing can be appended to, renamed or locked. Each file of the database is therefore
// kept in objects that never change, and whose names no other writer can choose.
const objectsDir = "objects.d/"

// An inventory is the part of a bucket's manifest that says which objects hold each file.
type inventory struct {
	// Writes counts the times that the manifest was replaced. Each object is named after the write that it is meant for.
	Writes int64 `json:"writes"`
	// Tokens are the random names of the last writes, in order. By them a writer that got no reply learns what became of its own.
	Tokens []string           `json:"tokens"`
	Files  map[string][]piece `json:"files"`
	// Retired are the objects that only readers of an earlier manifest need, oldest first.
	Retired []retirement `json:"retired,omitempty"`
	// Unfinished marks the empty manifest that a first backup starts with, which must not pass for the copy.
	Unfinished bool `json:"unfinished,omitempty"`
}

// A piece is an object with a run of a file's bytes. A sealed segment is one piece, as it is. Any other is packed with zstd.
type piece struct {
	Object string `json:"object"`
	Size   int64  `json:"size"`
	Packed int64  `json:"packed,omitempty"`
}

// A retirement is the objects that one write left without a file.
type retirement struct {
	Write   int64    `json:"write"`
	Time    int64    `json:"time"` // in seconds
	Objects []string `json:"objects"`
}

// isStoredAsIs reports whether a file is sealed, or is a draft of one that is.
func isStoredAsIs(name string) bool { return isSealedName(strings.TrimSuffix(name, tempSuffix)) }

func objectName(write int64, token string, n int, file string) string {
	suffix := path.Ext(file) + ".zst"
	if isStoredAsIs(file) {
		suffix = sealedAs(strings.TrimSuffix(file, tempSuffix)).suffix()
	}
	return fmt.Sprintf("%d-%s-%d%s", write, token, n, suffix)
}

// writeOf returns the write that a listed object was meant for. ok is false for a name that is not ours.
func writeOf(listed string) (write int64, ok bool) {
	parts := strings.Split(strings.TrimPrefix(listed, objectsDir), "-")
	if len(parts) != 3 || len(parts[1]) != tokenLength || strings.Contains(parts[1], "/") {
		return 0, false
	}
	suffix := strings.TrimLeft(parts[2], "0123456789")
	write, err := strconv.ParseInt(parts[0], 10, 64)
	return write, err == nil && slices.Contains([]string{ColumnFormat.suffix(), RowFormat.suffix(), openSuffix + ".zst", ".json.zst", ".bin.zst"}, suffix)
}

func isOurs(listed string) bool {
	_, ok := writeOf(listed)
	return ok
}

// inUse returns the objects that hold a file.
func (i *inventory) inUse() map[string]bool {
	used := map[string]bool{}
	for _, pieces := range i.Files {
		for _, p := range pieces {
			used[p.Object] = true
		}
	}
	return used
}

// kept returns the objects that are in use or retired.
func (i *inventory) kept() map[string]bool {
	kept := i.inUse()
	for _, r := range i.Retired {
		for _, object := range r.Objects {
			kept[object] = true
		}
	}
	return kept
}

// tokenOf returns the token of a write, or "" if that is too long ago or yet to come.
func (i *inventory) tokenOf(write int64) string {
	if at := int64(len(i.Tokens)) - 1 - (i.Writes - write); at >= 0 && write <= i.Writes {
		return i.Tokens[at]
	}
	return ""
}

// filesIn returns the names of the files in a class's directory, in order.
func filesIn[T any](files map[string]T, dir string) (names []string) {
	for name := range maps.Keys(files) {
		if name, ok := strings.CutPrefix(name, dir+"/"); ok {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// storedSize returns the bytes that the objects of a class's files take.
func (i *inventory) storedSize(dir string) (size int64) {
	for _, name := range filesIn(i.Files, dir) {
		for _, p := range i.Files[dir+"/"+name] {
			size += cmp.Or(p.Packed, p.Size)
		}
	}
	return size
}

// committedFiles returns the name, with its directory, of each file that the view's manifest stands for.
func (v *View) committedFiles() (names []string, err error) {
	if v.manifest.Ancestry.Filed > 0 {
		names = append(names, ancestryFile)
	}
	for _, class := range v.Classes() {
		info := v.Class(class)
		sealed, err := v.sealedFiles(class)
		if err != nil {
			return nil, err
		}
		for _, file := range sealed {
			names = append(names, info.Dir+"/"+file.name)
		}
		if info.Open != nil {
			names = append(names, info.Dir+"/"+info.openName())
		}
		if info.Notes != nil {
			names = append(names, info.Dir+"/"+info.Notes.File)
		}
	}
	return names, nil
}
