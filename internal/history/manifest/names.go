package manifest

import (
	"fmt"
	"strconv"
	"strings"
)

// A Series is the files that are named after commits, such as notes-17.json.
type Series string

// The series.
const (
	NotesFiles Series = "notes-"
	Receipts   Series = "commit-"
)

// Name returns that of a commit's file.
func (s Series) Name(commit int64) string { return fmt.Sprintf("%s%d.json", s, commit) }

// Commit undoes Name.
func (s Series) Commit(name string) (commit int64, ok bool) {
	commit, err := strconv.ParseInt(strings.TrimSuffix(strings.TrimPrefix(name, string(s)), ".json"), 10, 64)
	return commit, err == nil && name == s.Name(commit)
}

// RevisedDir names a class's directory after the commit that rewrote it, so no name comes twice.
func RevisedDir(dir string, commit int64) string { return fmt.Sprintf("%s.r%d", Origin(dir), commit) }

// ParseDir undoes RevisedDir. The commit is 0 for a class's first directory, its origin.
func ParseDir(dir string) (origin string, commit int64) {
	origin, digits, _ := strings.Cut(dir, ".r")
	commit, err := strconv.ParseInt(digits, 10, 64)
	if err != nil {
		return dir, 0
	}
	return origin, commit
}

// Origin returns the first directory of the class that has, or had, the given one.
func Origin(dir string) string {
	origin, _ := ParseDir(dir)
	return origin
}

// NewClass picks a directory that differs from the others even where letter case does not count.
func (m *Manifest) NewClass(name string) *Class {
	base := strings.ToValidUTF8(name[:min(len(name), 100)], "")
	taken := map[string]bool{}
	for _, other := range m.Classes {
		taken[strings.ToLower(Origin(other.Dir))] = true
	}
	dir := base
	for n := 2; taken[strings.ToLower(dir)]; n++ {
		dir = fmt.Sprintf("%s.%d", base, n)
	}
	if commit, ok := m.Erased[dir]; ok {
		dir = RevisedDir(dir, commit)
	}
	return &Class{Dir: dir, Oldest: 1, Next: 1}
}
