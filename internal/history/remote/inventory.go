package remote

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/deltapipe/deltapipe/internal/history/segment"
)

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

func isStoredAsIs(name string) bool { return segment.FormatOf(name) != segment.Open }

func objectName(write int64, token string, n int, file string) string {
	suffix := path.Ext(file) + ".zst"
	if isStoredAsIs(file) {
		suffix = segment.FormatOf(file).Suffix()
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
	return write, err == nil && slices.Contains([]string{".cols", ".jsonl.zst", ".json.zst", ".bin.zst"}, suffix)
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
