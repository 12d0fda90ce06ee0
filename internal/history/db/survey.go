package db

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// A survey is what a database's directory holds beyond what one manifest names.
type survey struct {
	// unknown was written after that manifest, by a torn commit or by whole ones.
	unknown []leftover
	// superseded are the files that a commit up to that manifest's replaced or pruned.
	superseded []string
	// strays are other files of segments whose own sealed file is damaged. They may be the better copy.
	strays []string
	// former are the files from before a revision. They may hold what was erased, and are never set aside.
	former []string
	// proof is set if no single torn commit could have left the directory like this.
	proof string
	// ofBackup tells that all that is unknown comes from a backup into the directory that was not finished.
	ofBackup bool
}

// A leftover is a file, from an offset on.
type leftover struct {
	path string
	from int64
}

// classDirName matches the names that newClass and revisedDir give.
var classDirName = regexp.MustCompile(`^[^.]+(\.\d+)?(\.r\d+)?$`)

// unknownClasses returns the directories that could be a class's, and are not in the manifest.
func (v *View) unknownClasses(siblings []sibling) (dirs []string, err error) {
	known := map[string]bool{}
	for _, other := range siblings {
		known[strings.ToLower(other.dir)] = true
	}
	for _, info := range v.manifest.Classes {
		known[strings.ToLower(info.Dir)] = true // not every file system tells the cases apart
	}
	entries, err := os.ReadDir(v.dir)
	for _, entry := range entries {
		if name := entry.Name(); !known[strings.ToLower(name)] && classDirName.MatchString(name) {
			if files, _ := listSegments(filepath.Join(v.dir, name)); len(files) > 0 {
				dirs = append(dirs, name)
			}
		}
	}
	return dirs, err
}

// survey needs the lock, since a live writer looks just like a dead one.
func (v *View) survey() (*survey, error) {
	s := &survey{}
	for _, class := range v.Classes() {
		if err := s.addClass(v, class, v.Class(class)); err != nil {
			return nil, err
		}
	}
	siblings, err := v.siblings()
	if err != nil {
		return nil, err
	}
	for _, other := range siblings {
		s.addSibling(v, other)
	}
	dirs, err := v.unknownClasses(siblings)
	for _, dir := range dirs {
		if err := s.addClass(v, "", &ClassInfo{Dir: dir}); err != nil {
			return nil, err
		}
	}
	if next, err := readManifestFile(filepath.Join(v.dir, markerFile)); err == nil && next.Commits > v.manifest.Commits+1 {
		s.proof = fmt.Sprintf("%s is of commit %d", markerFile, next.Commits)
	}
	if s.ofBackup = !isMissing(filepath.Join(v.dir, unfinishedFile)); s.ofBackup {
		s.proof = ""
	}
	return s, err
}

func (s *survey) addClass(v *View, class string, info *ClassInfo) error {
	dir := filepath.Join(v.dir, info.Dir)
	entries, err := os.ReadDir(dir)
	if os.IsNotExist(err) {
		return nil // damage, which whoever reads the class reports
	}
	for _, entry := range entries {
		name, path := entry.Name(), filepath.Join(dir, entry.Name())
		if file, ok := parseSegmentName(name); ok {
			if err := s.addSegment(v, class, info, file); err != nil {
				return err
			}
		} else if commit, ok := commitIn(name, notesPrefix); ok {
			s.addNotes(v, info, path, commit)
		} else if _, ok := parseSegmentName(strings.TrimSuffix(name, tempSuffix)); ok {
			s.superseded = append(s.superseded, path) // the draft of an interrupted repair or conversion
		}
	}
	return err
}

func (s *survey) addSegment(v *View, class string, info *ClassInfo, file segmentFile) error {
	path := filepath.Join(v.dir, info.Dir, file.name)
	switch {
	case file.number < info.Oldest, info.isOpenRevised(file):
		s.superseded = append(s.superseded, path)
	case file.number < info.Next && file.sealed && v.isSealedFile(class, file):
	case file.number < info.Next && v.isWhole(class, file.number):
		s.superseded = append(s.superseded, path)
	case file.number < info.Next:
		s.strays = append(s.strays, path)
	case file.name == info.openName():
		stat, err := os.Stat(path)
		if err == nil && stat.Size() > info.Open.Length {
			s.unknown = append(s.unknown, leftover{path, info.Open.Length})
		}
		return err
	default:
		s.unknown = append(s.unknown, leftover{path: path})
		// A writer removes the open segment only after it has committed the seal.
		if info.Open != nil && isMissing(filepath.Join(v.dir, info.Dir, info.Open.name(openSuffix))) {
			s.proof = fmt.Sprintf("%s has replaced the open segment", path)
		}
	}
	return nil
}

func (s *survey) addNotes(v *View, info *ClassInfo, path string, commit int64) {
	switch {
	case info.Notes != nil && info.Notes.File == filepath.Base(path):
	case commit <= v.manifest.Commits:
		s.superseded = append(s.superseded, path)
	default:
		s.unknown = append(s.unknown, leftover{path: path})
		if commit > v.manifest.Commits+1 || info.Notes != nil && isMissing(filepath.Join(filepath.Dir(path), info.Notes.File)) {
			s.proof = fmt.Sprintf("%s is of a later commit", path)
		}
	}
}

func (v *View) isWhole(class string, number int) bool {
	opened, err := v.openAsCommitted(class, number)
	if err != nil {
		return false
	}
	defer opened.close()
	return opened.verify() == nil
}

func isMissing(path string) bool {
	_, err := os.Lstat(path)
	return os.IsNotExist(err)
}

// isTorn reports whether all that is unknown surely comes from one transaction that never committed.
// The marker shows that the last one did not, and the receipt that it started from this manifest.
func (s *survey) isTorn(v *View, known receipts) bool {
	return s.ofBackup || s.proof == "" && known.last() == v.manifest.Commits && !isMissing(filepath.Join(v.dir, markerFile))
}
