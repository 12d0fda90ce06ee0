package local

import (
	"fmt"
	"os"
	"path"
	"regexp"
	"strings"

	"github.com/deltapipe/deltapipe/internal/history/classlog"
	"github.com/deltapipe/deltapipe/internal/history/manifest"
	"github.com/deltapipe/deltapipe/internal/history/segment"
	"github.com/deltapipe/deltapipe/internal/history/vfs"
)

// Uncommitted is what a database's directory holds beyond what one manifest names.
type Uncommitted struct {
	// Later was written after that manifest, by a torn commit or by whole ones.
	Later []Leftover
	// Replaced are the files that a commit up to that manifest's replaced or pruned.
	Replaced []string
	// Strays are other files of segments whose own sealed file is damaged. They may be the better copy.
	Strays []string
	// Former are the files from before a revision. They may hold what was erased, and are never set aside.
	Former []string
	// Torn tells that all of Later surely comes from one transaction that never committed.
	Torn bool
	// Proof is set if no single torn commit could have left the directory like this.
	Proof string

	dir vfs.Dir
	m   *manifest.Manifest
}

// A Leftover is a file, from an offset on.
type Leftover struct {
	Name string
	From int64
}

// classDirName matches the names that a manifest gives.
var classDirName = regexp.MustCompile(`^[^.]+(\.\d+)?(\.r\d+)?$`)

// FindUncommitted needs the lock, since a live writer looks just like a dead one.
func FindUncommitted(dir vfs.Dir, m *manifest.Manifest, receipts Receipts) (*Uncommitted, error) {
	u := &Uncommitted{dir: dir, m: m}
	current, byOrigin := map[string]bool{}, map[string]*manifest.Class{}
	for _, name := range m.Names() {
		log := classlog.Of(dir, m, name)
		current[strings.ToLower(log.Dir)] = true // not every file system tells the cases apart
		byOrigin[manifest.Origin(log.Dir)] = log.Class
		if err := u.addClass(log); err != nil {
			return nil, err
		}
	}
	names, err := dir.List(".")
	for _, name := range names {
		switch origin, commit := manifest.ParseDir(name); {
		case err != nil || current[strings.ToLower(name)]:
		case commit < m.Erased[origin]:
			u.addFormer(name)
		case byOrigin[origin] != nil:
			u.addSibling(name, byOrigin[origin])
		case classDirName.MatchString(name) && holdsSegments(dir, name):
			err = u.addClass(classlog.Log{Class: &manifest.Class{Dir: name}})
		}
	}
	if next, err := ReadCopy(dir, MarkerFile); err == nil && next.Commits > m.Commits+1 {
		u.Proof = fmt.Sprintf("%s is of commit %d", MarkerFile, next.Commits)
	}
	// The marker shows that the last transaction did not commit, and the receipt that it started from this manifest.
	u.Torn = u.Proof == "" && receipts.Last() == m.Commits && dir.Has(MarkerFile)
	if dir.Has(UnfinishedFile) {
		u.Torn, u.Proof = true, ""
	}
	return u, err
}

func (u *Uncommitted) addClass(log classlog.Log) error {
	names, err := u.dir.List(log.Dir)
	for _, base := range names {
		name := log.File(base)
		if file, ok := segment.ParseName(base); ok {
			u.addSegment(log, name, file)
		} else if commit, ok := manifest.NotesFiles.Commit(base); ok {
			u.addNotes(log.Class, name, commit)
		} else if _, ok := segment.ParseName(strings.TrimSuffix(base, segment.DraftSuffix)); ok {
			u.Replaced = append(u.Replaced, name)
		}
	}
	return err
}

func (u *Uncommitted) addSegment(log classlog.Log, name string, file segment.Name) {
	switch isOwn := name == log.SegmentFile(file.Number); {
	case file.Number < log.Oldest, log.IsOpenRevised(file):
		u.Replaced = append(u.Replaced, name)
	case file.Number < log.Next && isOwn:
	case file.Number < log.Next && log.With(file.Number, (*segment.Reader).Verify) == nil:
		u.Replaced = append(u.Replaced, name)
	case file.Number < log.Next:
		u.Strays = append(u.Strays, name)
	case isOwn:
		if info, err := os.Stat(u.dir.Path(name)); err == nil && info.Size() > log.Open.Length {
			u.Later = append(u.Later, Leftover{name, log.Open.Length})
		}
	default:
		u.Later = append(u.Later, Leftover{Name: name})
		// A writer removes the open segment only after it has committed the seal.
		if log.Open != nil && !u.dir.Has(log.SegmentFile(log.Next)) {
			u.Proof = fmt.Sprintf("%s has replaced the open segment", u.dir.Path(name))
		}
	}
}

func (u *Uncommitted) addNotes(c *manifest.Class, name string, commit int64) {
	switch {
	case c.Notes != nil && name == c.File(c.Notes.File):
	case commit <= u.m.Commits:
		u.Replaced = append(u.Replaced, name)
	default:
		u.Later = append(u.Later, Leftover{Name: name})
		if commit > u.m.Commits+1 || c.Notes != nil && !u.dir.Has(c.File(c.Notes.File)) {
			u.Proof = fmt.Sprintf("%s is of a later commit", u.dir.Path(name))
		}
	}
}

func (u *Uncommitted) addFormer(dir string) {
	if u.dir.IsEmpty(dir) {
		u.Former = append(u.Former, dir)
	}
	u.Former = append(u.Former, OwnFiles(u.dir, dir)...)
}

// addSibling takes a directory that a class had before a revision, or got by one that the manifest does not know.
func (u *Uncommitted) addSibling(dir string, class *manifest.Class) {
	_, commit := manifest.ParseDir(dir)
	_, own := manifest.ParseDir(class.Dir)
	names, inPlace := OwnFiles(u.dir, dir), len(OwnFiles(u.dir, class.Dir)) > 0
	switch {
	case len(names) == 0, commit <= own && inPlace:
		u.addFormer(dir)
	case commit <= own:
		u.Strays = append(u.Strays, names...)
	default:
		for _, name := range names {
			u.Later = append(u.Later, Leftover{Name: name})
		}
		// A writer removes the former directory only after it has committed the revision.
		if !u.dir.Has(path.Join(dir, classlog.UnfinishedFile)) && (commit > u.m.Commits+1 || !inPlace) {
			u.Proof = fmt.Sprintf("%s is of a later commit", u.dir.Path(dir))
		}
	}
}

// OwnFiles returns the files in a class's directory that a writer may have made. classlog.UnfinishedFile comes last.
func OwnFiles(dir vfs.Dir, classDir string) (names []string) {
	all, _ := dir.List(classDir) // what is no directory holds nothing
	for _, name := range all {
		_, isSegment := segment.ParseName(strings.TrimSuffix(name, segment.DraftSuffix))
		_, isNotes := manifest.NotesFiles.Commit(name)
		if isSegment || isNotes || name == classlog.UnfinishedFile {
			names = append(names, path.Join(classDir, name))
		}
	}
	return names
}
