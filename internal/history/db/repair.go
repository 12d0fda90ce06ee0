package db

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/deltapipe/deltapipe/internal/base/bucket"
)

// A repair rewrites damaged segments so that each log is continuous again. The
// good deltas before the damage stay, and new ones lead from there to the next
// checkpoint. The time between goes on record as a gap.
type repair struct {
	*Writer
	aside  *aside
	report func(format string, args ...any)
	// replacements maps each new segment, written under a temporary name, to the file that it replaces.
	replacements map[string]string
	reopened     []*ClassInfo // the classes whose open segment is replaced by a sealed one
	resized      []*listed    // the sealed segments that are replaced
	changed      bool
	rebuilt      bool // no manifest was left to start from
}

// Repair mends all damage, in a transaction of its own. It deletes no damaged
// file without keeping a copy, and reports each thing that it does.
func (w *Writer) Repair(report func(format string, args ...any)) error {
	if w.Races() {
		return cmp.Or(bucket.Check(w.dir), fmt.Errorf("%s cannot be repaired where it is; deltapipe repair --into DIR makes a repaired copy, which deltapipe backup can put under a new prefix", w.dir))
	}
	if err := w.acquire(); err != nil {
		return err
	}
	defer w.release()
	clear(w.logs)
	w.tidied = false
	r := &repair{Writer: w, aside: w.newAside(), report: report, replacements: map[string]string{}}
	if err := r.recoverManifest(); err != nil {
		return w.explain(err)
	}
	if err := r.relist(); err != nil {
		return err
	}
	for _, class := range w.view().Classes() {
		if err := r.class(class); err != nil {
			return w.explain(err)
		}
	}
	if !r.changed {
		return nil
	}
	return w.explain(r.finish())
}

// relist trusts the directories over the manifest, which may be from the other side of a conversion.
func (r *repair) relist() error {
	named := map[string][]listed{}
	for class, info := range r.manifest.Classes {
		named[class], info.Sealed = info.Sealed, nil
	}
	for class := range named {
		files, err := r.view().findSealed(class)
		if err != nil {
			return err
		}
		if r.manifest.Format == RowFormat && slices.ContainsFunc(files, func(f segmentFile) bool { return sealedAs(f.name) == ColumnFormat }) {
			r.manifest.Format, r.changed = ColumnFormat, true
		}
	}
	err := r.completeListings()
	for class, info := range r.manifest.Classes {
		for i, l := range named[class][:min(len(named[class]), len(info.Sealed))] {
			if l[listedSize] != 0 && l.file(0).name == info.Sealed[i].file(0).name {
				info.Sealed[i] = l // only its size tells the file from a namesake
			}
		}
		r.changed = r.changed || !slices.Equal(info.Sealed, named[class])
	}
	return err
}

func (r *repair) setAside(damage *Damage, path string) error {
	r.changed = true
	copied, err := r.aside.keep(path)
	if copied != "" {
		r.report("%s %s; it is kept as %s", damage.File, damage.Reason, copied)
	} else if err == nil {
		r.report("%s %s", damage.File, damage.Reason)
	}
	return err
}

// keep sets aside a file that is about to be cut or replaced, unless that is done.
func (r *repair) keep(path string) error {
	if r.aside.copies[path] != "" || isMissing(path) {
		return nil
	}
	return r.setAside(&Damage{File: path, Reason: "holds data that is no part of the repaired history"}, path)
}

// record commits the manifest as it stands. The count of repairs tells readers and writers to start again.
func (r *repair) record() error {
	r.manifest.Commits++
	r.manifest.Repairs++
	return r.publish(draftFile)
}

// finish records the gaps before it hides the damage, so that a crash between leaves no silent hole.
func (r *repair) finish() error {
	for _, l := range r.resized {
		l[listedSize] = 0
	}
	if err := r.record(); err != nil {
		return unfinished(err)
	}
	for path, old := range r.replacements {
		if err := r.keep(path); err != nil {
			return err
		}
		if isSealedName(old) && old != path {
			if err := r.disk.Remove(old); err != nil {
				return err
			}
		}
		if err := errors.Join(r.disk.Rename(path+tempSuffix, path), r.disk.Sync(filepath.Dir(path))); err != nil {
			return err
		}
	}
	for _, info := range r.reopened {
		info.Open, info.Next = nil, info.Next+1
	}
	r.manifest.forgetListings()
	if err := r.record(); err != nil {
		return err
	}
	s, err := r.view().survey()
	if err != nil {
		return err
	}
	for _, path := range slices.Concat(s.superseded, s.strays) {
		s.unknown = append(s.unknown, leftover{path: path})
	}
	for _, l := range s.unknown {
		if err := r.keep(l.path); err != nil {
			return err
		}
	}
	return errors.Join(r.cut(s.unknown), r.remove(s.former))
}
