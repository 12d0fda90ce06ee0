package db

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// unrevisedFile is in a revision's directory until that holds the whole log.
const unrevisedFile = "revision.unfinished"

// revisedDir names a class's directory after the commit that changed its past, so no name comes twice.
func revisedDir(origin string, commit int64) string { return fmt.Sprintf("%s.r%d", origin, commit) }

// parseClassDir undoes revisedDir. The commit is 0 for a class's first directory.
func parseClassDir(dir string) (origin string, commit int64) {
	origin, digits, _ := strings.Cut(dir, ".r")
	commit, err := strconv.ParseInt(digits, 10, 64)
	if err != nil {
		return dir, 0
	}
	return origin, commit
}

// A sibling is a directory that a class had before a revision, or got by one that the manifest does not know.
type sibling struct {
	class, dir string // no class, if that was erased
	commit     int64
	later      bool
}

// siblings returns those of every class.
func (v *View) siblings() (found []sibling, err error) {
	classes, current := map[string]string{}, map[string]bool{}
	for class, info := range v.manifest.Classes {
		origin, _ := parseClassDir(info.Dir)
		classes[origin], current[strings.ToLower(info.Dir)] = class, true
	}
	entries, err := os.ReadDir(v.dir)
	for _, entry := range entries {
		origin, commit := parseClassDir(entry.Name())
		switch class := classes[origin]; {
		case current[strings.ToLower(entry.Name())]:
		case commit < v.manifest.Erased[origin]:
			found = append(found, sibling{dir: entry.Name()})
		case class != "":
			_, own := parseClassDir(v.Class(class).Dir)
			found = append(found, sibling{class, entry.Name(), commit, commit > own})
		}
	}
	return found, err
}

// ownFiles returns the paths in a class's directory that a writer may have made. unrevisedFile comes last.
func ownFiles(dir string) (paths []string) {
	entries, _ := os.ReadDir(dir) // what is no directory holds nothing
	for _, entry := range entries {
		name := entry.Name()
		_, isSegment := parseSegmentName(strings.TrimSuffix(name, tempSuffix))
		if _, isNotes := commitIn(name, notesPrefix); isSegment || isNotes || name == unrevisedFile {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths
}

func (s *survey) addSibling(v *View, other sibling) {
	dir := filepath.Join(v.dir, other.dir)
	paths := ownFiles(dir)
	inPlace := other.class == "" || len(ownFiles(v.classDir(other.class))) > 0
	switch {
	case isEmptyDir(dir):
		s.former = append(s.former, dir)
	case !other.later && inPlace:
		s.former = append(s.former, paths...)
	case !other.later:
		s.strays = append(s.strays, paths...)
	case len(paths) > 0:
		for _, path := range paths {
			s.unknown = append(s.unknown, leftover{path: path})
		}
		// A writer removes the former directory only after it has committed the revision.
		if isMissing(filepath.Join(dir, unrevisedFile)) && (other.commit > v.manifest.Commits+1 || !inPlace) {
			s.proof = fmt.Sprintf("%s is of a later commit", dir)
		}
	}
}

// removeFormer deletes the directories that revisions have replaced.
func (w *Writer) removeFormer() error {
	s, err := w.view().survey()
	if err != nil {
		return err
	}
	if err := w.remove(s.former); err != nil {
		return err
	}
	return w.syncRemovals(s.former)
}

// isStale reports whether a sealed file is from before the revision that last rewrote its segment.
func (v *View) isStale(class string, file segmentFile) bool {
	info := v.Class(class)
	if info.Revised.Segments[file.number] == 0 {
		return false
	}
	opened, err := openIndexed(v.source, info.Dir+"/"+file.name)
	if err != nil {
		return false
	}
	defer opened.close()
	return opened.Revision < info.Revised.Segments[file.number]
}

// staleReason is that of the Damage for such a file.
const staleReason = "is from before --late or erase changed it"

// chooseDirs takes directories with data that the manifest does not list, and returns those to recover:
// of each class the newest one that is whole. A class that the manifest has elsewhere starts again there.
func (r *repair) chooseDirs(dirs []string) (chosen []string, err error) {
	newest := map[string]int64{}
	for _, dir := range dirs {
		if origin, commit := parseClassDir(dir); isMissing(filepath.Join(r.dir, dir, unrevisedFile)) {
			newest[origin] = max(newest[origin], commit)
		}
	}
	for _, dir := range dirs {
		origin, commit := parseClassDir(dir)
		if whole, ok := newest[origin]; ok && commit == whole {
			chosen, r.manifest.Commits = append(chosen, dir), max(r.manifest.Commits, commit)
			continue
		}
		for _, path := range ownFiles(filepath.Join(r.dir, dir)) {
			if err := r.keep(path); err != nil {
				return nil, err
			}
		}
	}
	siblings, err := r.view().siblings()
	for _, other := range siblings {
		if origin, _ := parseClassDir(other.dir); !other.later || other.commit != newest[origin] {
			continue
		}
		old := r.manifest.Classes[other.class]
		for _, path := range ownFiles(filepath.Join(r.dir, old.Dir)) {
			if err := r.keep(path); err != nil {
				return nil, err
			}
		}
		info := &ClassInfo{Meta: old.Meta, Dir: other.dir, Oldest: old.Oldest, Pruned: old.Pruned, Gaps: old.Gaps}
		info.Started, info.Revised.Versions = old.Pruned != nil, old.Revised.Versions
		r.manifest.Classes[other.class] = info
	}
	return chosen, err
}

// isOpenRevised reports whether a file is the open segment from before a revision gave that another beginning.
func (info *ClassInfo) isOpenRevised(file segmentFile) bool {
	return file.number == info.Next && info.Open != nil && info.Open.Revision > 0 && !strings.HasPrefix(file.name, info.Open.name(""))
}

// CheckPast fails if a revision has changed one of some classes since the view was taken. None means all.
func (v *View) CheckPast(classes []string) error {
	newer, err := v.Newer()
	if newer == nil {
		return err
	}
	for _, class := range v.Classes() {
		if len(classes) == 0 || slices.Contains(classes, class) {
			err = cmp.Or(err, v.checkKept(newer, class, math.MaxInt))
		}
	}
	return err
}
