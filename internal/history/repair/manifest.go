package repair

import (
	"errors"
	"maps"
	"path"
	"slices"

	"github.com/deltapipe/deltapipe/internal/history/classlog"
	"github.com/deltapipe/deltapipe/internal/history/local"
	"github.com/deltapipe/deltapipe/internal/history/manifest"
	"github.com/deltapipe/deltapipe/internal/history/segment"
	"github.com/deltapipe/deltapipe/internal/history/vfs"
)

// recoverManifest starts from the newest whole manifest, which may be a receipt,
// and adds the commits that the segments hold beyond it.
func (r *repair) recoverManifest() (err error) {
	r.manifest, r.receipts, err = r.backend.Read()
	if damage, ok := errors.AsType[*segment.Damage](err); ok {
		if err = r.setAside(damage, vfs.ManifestFile); err == nil {
			r.takeReceipt()
		}
	} else if err == nil && r.manifest.OneCopy != nil {
		err = r.setAside(r.manifest.OneCopy, vfs.ManifestFile)
	}
	if err != nil {
		return err
	}
	u, err := local.FindUncommitted(r.dir, r.manifest, r.receipts)
	switch {
	case err != nil, len(u.Later) == 0 && u.Proof == "":
	case u.Torn && !r.rebuilt:
		err = r.backend.Cut(u.Later)
	default:
		err = r.adopt(u.Later)
	}
	if err != nil {
		return err
	}
	r.manifest.Commits = max(r.manifest.Commits, r.receipts.Last())
	return r.backend.Unmark()
}

func (r *repair) takeReceipt() {
	for _, commit := range slices.Backward(r.receipts) {
		m, err := local.ReadCopy(r.dir, manifest.Receipts.Name(commit))
		if err == nil && (r.manifest == nil || m.Commits > r.manifest.Commits) {
			r.manifest = m
			r.report("the manifest is restored from %s", r.dir.Path(manifest.Receipts.Name(commit)))
			break
		}
	}
	if r.manifest == nil {
		r.manifest, r.rebuilt = manifest.New(), true
		r.report("the manifest is rebuilt from the segments; rules, shards, feeds and gaps are forgotten")
	} else if r.manifest.Commits < r.receipts.Last() {
		r.report("of commits %d to %d, only what the segments hold can be recovered", r.manifest.Commits+1, r.receipts.Last())
	}
}

// adopt takes in what the manifest does not list. Of each class, the newest directory that is whole counts.
func (r *repair) adopt(later []local.Leftover) error {
	r.changed = true
	if _, err := r.aside.Keep(vfs.ManifestFile); err != nil {
		return err
	}
	dirs, newest := map[string]bool{}, map[string]string{}
	for _, l := range later {
		dir := path.Dir(l.Name)
		origin, commit := manifest.ParseDir(dir)
		if _, best := manifest.ParseDir(newest[origin]); commit >= best && !r.dir.Has(path.Join(dir, classlog.UnfinishedFile)) {
			newest[origin] = dir
		}
		dirs[dir] = true
	}
	for _, dir := range slices.Sorted(maps.Keys(dirs)) {
		var err error
		if dir == newest[manifest.Origin(dir)] {
			err = r.adoptDir(dir)
		} else {
			err = r.keep(local.OwnFiles(r.dir, dir)...)
		}
		if err != nil {
			return err
		}
	}
	if !r.rebuilt {
		r.report("if rules, shards or feeds changed after the manifest was written, those changes are forgotten")
	}
	if next, err := local.ReadCopy(r.dir, local.MarkerFile); err == nil {
		r.manifest.Commits = max(r.manifest.Commits, next.Commits)
	}
	return nil
}

// adoptDir lets a class that the manifest has in an older directory start again in this one.
func (r *repair) adoptDir(dir string) error {
	origin, commit := manifest.ParseDir(dir)
	r.manifest.Commits = max(r.manifest.Commits, commit)
	a := &adoption{repair: r, class: &manifest.Class{Dir: dir}}
	for name, old := range r.manifest.Classes {
		if old.Dir == dir {
			a.name, a.class = name, old
		} else if manifest.Origin(old.Dir) == origin {
			if err := r.keep(local.OwnFiles(r.dir, old.Dir)...); err != nil {
				return err
			}
			a.name, a.class = name, &manifest.Class{Meta: old.Meta, Dir: dir, Oldest: old.Oldest, Pruned: old.Pruned, Gaps: old.Gaps}
			a.class.Started, a.class.Revised.Versions = old.Pruned != nil, old.Revised.Versions
			r.manifest.Classes[name] = a.class
		}
	}
	return a.run()
}
