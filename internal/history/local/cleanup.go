package local

import (
	"errors"
	"path"

	"github.com/deltapipe/deltapipe/internal/history/manifest"
	"github.com/deltapipe/deltapipe/internal/history/txn"
	"github.com/deltapipe/deltapipe/internal/history/vfs"
)

// tidy leaves the directory with just what the manifest on disk, which is m, names.
// It deletes a torn commit, sets aside what may be more than that, and refuses what surely is.
// With own, the torn commit is known to be this writer's.
func (b *Backend) tidy(m *manifest.Manifest, own bool) error {
	u, err := FindUncommitted(b.Dir, m, b.receipts)
	if err != nil {
		return err
	} else if u.Proof != "" {
		return outOfDate(b.Dir, u.Proof)
	}
	if len(u.Later) > 0 && !u.Torn && !own {
		aside := NewAside(b.Dir)
		for _, l := range u.Later {
			if _, err := aside.Keep(l.Name); err != nil {
				return err
			}
		}
		b.options.Warnf("%s held data that its manifest does not list, from an interrupted commit or from commits after that manifest; it is kept in %s", b.Dir.Root, b.Dir.Path(aside.name))
	}
	if err := b.Cut(u.Later); err != nil {
		return err
	}
	if err := b.Remove(append(u.Replaced, u.Former...)); err != nil {
		return err
	}
	return b.Unmark()
}

func (b *Backend) removeReplaced(m *manifest.Manifest) error {
	u, err := FindUncommitted(b.Dir, m, b.receipts)
	if err != nil {
		return err
	}
	return b.Remove(append(u.Replaced, u.Former...))
}

// Cut takes leftovers away.
func (b *Backend) Cut(leftovers []Leftover) (err error) {
	for _, l := range leftovers {
		if l.From > 0 {
			err = b.Dir.WriteAt(l.Name, l.From, nil)
		} else {
			err = b.Remove([]string{l.Name})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Remove deletes files that the manifest on disk does not name.
func (b *Backend) Remove(names []string) error {
	// A writer that died may have renamed the manifest and not yet synced that.
	if len(names) > 0 && !b.durable {
		if err := b.Dir.Sync("."); err != nil {
			return err
		}
		b.durable = true
	}
	return removeAll(b.Dir, names, b.purpose == txn.Erase)
}

// removeAll also deletes a directory that is left empty. With forGood, not even a power cut brings a file back.
func removeAll(dir vfs.Dir, names []string, forGood bool) (err error) {
	parents := map[string]bool{}
	for _, name := range names {
		if err := dir.Remove(name); err != nil {
			return err
		}
		parent := path.Dir(name)
		if dir.IsEmpty(parent) && dir.Remove(parent) == nil { // one that stays does no harm
			delete(parents, parent)
			parent = path.Dir(parent)
		}
		parents[parent] = true
	}
	for parent := range parents {
		if forGood {
			err = errors.Join(err, dir.Sync(parent))
		}
	}
	return err
}

// Unmark removes the markers. A first backup keeps its own, or its files would pass for a database without a manifest.
func (b *Backend) Unmark() error {
	for _, name := range []string{MarkerFile, UnfinishedFile} {
		if b.Dir.Has(name) && (name == MarkerFile || b.Dir.Has(vfs.ManifestFile)) {
			if err := b.Dir.Remove(name); err != nil {
				return err
			}
		}
	}
	return nil
}
