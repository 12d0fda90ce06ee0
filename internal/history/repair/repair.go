// Package repair finds damage and mends it. It works on a directory under the
// writers' lock, and is the only code that writes to a database whose manifest it cannot trust.
package repair

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/deltapipe/deltapipe/internal/base/bucket"
	"github.com/deltapipe/deltapipe/internal/history/classlog"
	"github.com/deltapipe/deltapipe/internal/history/local"
	"github.com/deltapipe/deltapipe/internal/history/manifest"
	"github.com/deltapipe/deltapipe/internal/history/segment"
	"github.com/deltapipe/deltapipe/internal/history/txn"
	"github.com/deltapipe/deltapipe/internal/history/vfs"
)

// A repair rewrites damaged segments so that each log is continuous again. The
// good deltas before the damage stay, and new ones lead from there to the next
// checkpoint. The time between goes on record as a gap.
type repair struct {
	backend  *local.Backend
	dir      vfs.Dir
	manifest *manifest.Manifest
	receipts local.Receipts
	aside    *local.Aside
	report   func(format string, args ...any)

	replacements []replacement
	changed      bool
	rebuilt      bool // no manifest was left to start from
}

// A replacement is a sealed segment that is written as a draft, and is to take the place of a damaged file.
type replacement struct {
	class     *manifest.Class
	number    int
	name, old string
	listed    manifest.Listed
}

// Run mends all damage. It deletes no damaged file without keeping a copy, and tells options.Warn of each thing that it does.
func Run(place string, options txn.Options) error {
	if bucket.IsURL(place) {
		return cmp.Or(bucket.Check(place), fmt.Errorf("%s cannot be repaired where it is; deltapipe repair --into DIR makes a repaired copy, which deltapipe backup can put under a new prefix", place))
	}
	backend := local.Open(place, options)
	if err := backend.Lock(); err != nil {
		return err
	}
	defer backend.End()
	return runLocked(backend, options)
}

func runLocked(backend *local.Backend, options txn.Options) error {
	r := &repair{backend: backend, dir: backend.Dir, aside: local.NewAside(backend.Dir), report: options.Warnf}
	return txn.Explain(r.run())
}

func (r *repair) run() error {
	if err := r.recoverManifest(); err != nil {
		return err
	}
	if err := r.relist(); err != nil {
		return err
	}
	for _, class := range r.manifest.Names() {
		if err := r.mendClass(classlog.Of(r.dir, r.manifest, class)); err != nil {
			return err
		}
	}
	if !r.changed {
		return nil
	}
	return r.finish()
}

// relist trusts the directories over the manifest, and learns the sizes that it lacks.
func (r *repair) relist() error {
	for name := range r.manifest.Classes {
		log := classlog.Of(r.dir, r.manifest, name)
		before := log.Sealed
		if err := log.Relist(r.manifest.Format); err != nil {
			return err
		}
		r.changed = r.changed || !slices.Equal(log.Sealed, before)
		for i, listed := range log.Sealed {
			if listed.Size() > 0 {
				continue
			}
			_ = log.With(log.Oldest+i, func(s *segment.Reader) error { // mendClass meets the same error
				log.Sealed[i] = manifest.List(listed.Format(), s.File.Size(), s.Begin, s.Last)
				return nil
			})
		}
	}
	return nil
}

// setAside keeps a copy of a damaged file, if it exists.
func (r *repair) setAside(damage *segment.Damage, name string) error {
	r.changed = true
	copied, err := r.aside.Keep(name)
	if copied != "" {
		r.report("%s %s; it is kept as %s", damage.File, damage.Reason, copied)
	} else if err == nil {
		r.report("%s %s", damage.File, damage.Reason)
	}
	return err
}

// keep sets aside the files that are about to be cut or replaced, unless that is done.
func (r *repair) keep(names ...string) error {
	for _, name := range names {
		if r.aside.Has(name) || !r.dir.Has(name) {
			continue
		}
		if err := r.setAside(&segment.Damage{File: r.dir.Path(name), Reason: "holds data that is no part of the repaired history"}, name); err != nil {
			return err
		}
	}
	return nil
}

// commit stores the manifest as it stands. The count of repairs tells readers and writers to start again.
func (r *repair) commit() error {
	r.manifest.Repairs++
	r.manifest.Advance(r.dir)
	return r.backend.Publish(r.manifest)
}

// finish records the gaps before it hides the damage, so that a crash between leaves no silent hole.
func (r *repair) finish() error {
	for _, p := range r.replacements {
		if c := p.class; p.number < c.Next { // either file may be there after a crash
			listed := &c.Sealed[p.number-c.Oldest]
			*listed = manifest.List(listed.Format(), 0, listed.Begin(), listed.Last())
		}
	}
	if err := r.commit(); err != nil {
		return txn.Interim(err)
	}
	for _, p := range r.replacements {
		if err := r.replace(p); err != nil {
			return err
		}
	}
	if err := r.commit(); err != nil {
		return err
	}
	if err := r.clearUp(); err != nil {
		return &txn.Committed{Problem: "the files that it replaced stay until the next write", Cause: err}
	}
	return nil
}

func (r *repair) replace(p replacement) error {
	if err := r.keep(p.name); err != nil {
		return err
	}
	c := p.class
	if p.number == c.Next {
		c.Open, c.Next = nil, c.Next+1
	} else if p.old != p.name && r.dir.Has(p.old) {
		if err := r.dir.Remove(p.old); err != nil {
			return err
		}
	}
	if p.number-c.Oldest == len(c.Sealed) {
		c.Sealed = append(c.Sealed, p.listed)
	}
	c.Sealed[p.number-c.Oldest] = p.listed
	return errors.Join(r.dir.Rename(p.name+segment.DraftSuffix, p.name), r.dir.Sync(c.Dir))
}

// clearUp sets aside and removes all that the repaired manifest does not name.
func (r *repair) clearUp() error {
	u, err := local.FindUncommitted(r.dir, r.manifest, nil)
	if err != nil {
		return err
	}
	for _, name := range slices.Concat(u.Replaced, u.Strays) {
		u.Later = append(u.Later, local.Leftover{Name: name})
	}
	for _, l := range u.Later {
		if err := r.keep(l.Name); err != nil {
			return err
		}
	}
	return errors.Join(r.backend.Cut(u.Later), r.backend.Remove(u.Former))
}
