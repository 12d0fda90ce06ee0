package source

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
)

// A folder is the files below a directory in git, or those that match a pattern, as they change from commit to commit.
type folder struct {
	// changes has those of each version, the oldest first.
	changes [][]Commit
	// blobs are the files, once the first few versions have been applied.
	blobs   map[string]string
	applied int
	// contents has those of the files that have been read, and have not changed since.
	contents map[string][]byte
}

// openFolder makes a version of each first-parent commit that changed one of the files.
func (r *Repository) openFolder(name, pathspec string) error {
	log, err := r.output(slices.Concat(logFlags, []string{"--no-renames", "HEAD", "--", pathspec})...)
	if err != nil {
		return err
	}
	changes, err := parseLog(log)
	if err != nil {
		return err
	}
	prefix, err := r.output("rev-parse", "--show-prefix")
	name = path.Join(strings.TrimSuffix(prefix, "\n"), name)
	r.folder, r.commits = &folder{}, nil
	for _, c := range slices.Backward(changes) {
		if !c.isFile || !holdsRecords(strings.TrimPrefix(c.File, folderOf(name+"/"))) {
			continue
		}
		if n := len(r.commits); n == 0 || r.commits[n-1].Hash != c.Hash {
			r.commits = append(r.commits, Commit{Hash: c.Hash, File: name + "/", Time: c.Time})
			r.folder.changes = append(r.folder.changes, nil)
		}
		last := &r.folder.changes[len(r.commits)-1]
		*last = append(*last, c)
	}
	return err
}

// holdsRecords is false for what is hidden, and for the notes that people keep beside their data.
func holdsRecords(file string) bool {
	name := strings.ToUpper(path.Base(file))
	return !strings.Contains("/"+file, "/.") && path.Ext(name) != ".MD" && !slices.Contains([]string{"README", "README.TXT", "LICENSE"}, name)
}

// readFolder passes each file of a version to use.
func (r *Repository) readFolder(version int, use func(io.Reader) error) error {
	f := r.folder
	if f.blobs == nil || f.applied > version+1 {
		f.blobs, f.contents, f.applied = map[string]string{}, map[string][]byte{}, 0
	}
	for ; f.applied <= version; f.applied++ {
		for _, c := range f.changes[f.applied] {
			delete(f.contents, c.File)
			if c.status == 'D' {
				delete(f.blobs, c.File)
			} else {
				f.blobs[c.File] = c.blob
			}
		}
	}
	for _, file := range slices.Sorted(maps.Keys(f.blobs)) {
		name := strings.TrimPrefix(file, folderOf(r.commits[version].File))
		var err error
		if f.contents[file] == nil {
			err = r.read(f.blobs[file], func(in io.Reader) (err error) {
				f.contents[file], err = io.ReadAll(in)
				return err
			})
		}
		if err == nil {
			err = use(Part{bytes.NewReader(f.contents[file]), name, f.blobs[file]})
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// folderOf returns a directory as it is, and of a pattern the directories before its first wildcard.
func folderOf(pattern string) string {
	fixed, _, _ := strings.Cut(pattern, "*")
	return fixed[:strings.LastIndexByte(fixed, '/')+1]
}
