package remote

import (
	"context"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

// A retired object stays until it is this old or this many commits have passed. A reader
// that comes later still finds the same text through a newer manifest, as on a disk.
const (
	graceTime   = time.Hour
	graceWrites = 100
)

const (
	// mostDeleted bounds the requests with which a commit clears up after others.
	mostDeleted = 16
	// sweepEvery is how many commits share the cost of listing one page of objects.
	sweepEvery = 8
	pageSize   = 1000
)

// expire takes up to most objects off the retired ones, or all if no reader is to be spared, and returns them.
func (i *inventory) expire(now time.Time, all bool, most int) (objects []string) {
	for len(i.Retired) > 0 && len(objects) < most {
		first := &i.Retired[0]
		if !all && i.Writes-first.Write < graceWrites && now.Sub(time.Unix(first.Time, 0)) < graceTime {
			break
		}
		n := min(len(first.Objects), most-len(objects))
		objects, first.Objects = append(objects, first.Objects[:n]...), first.Objects[n:]
		if len(first.Objects) == 0 {
			i.Retired = i.Retired[1:]
		}
	}
	return objects
}

// orphans returns those of some listed objects that no manifest can ever have. Each is meant for a write
// that has happened and did not take it, so its writer has lost or died. No clock has a say in that.
func (i *inventory) orphans(listed []string) (objects []string) {
	kept := i.kept()
	for _, name := range listed {
		object := strings.TrimPrefix(name, objectsDir)
		if write, ours := writeOf(name); ours && write <= i.Writes && !kept[object] {
			objects = append(objects, object)
		}
	}
	return objects
}

// someOrphans lists the objects after every few commits, and the more seldom the more pages they take.
func (r *remote) someOrphans(i *inventory) []string {
	if i.Writes%sweepEvery != 0 {
		return nil
	}
	pages := 1 + len(i.kept())/pageSize
	if i.Writes%int64(sweepEvery*pages) != 0 {
		return nil
	}
	listed, _ := r.listAll() // its turn comes again
	orphans := i.orphans(listed)
	return orphans[:min(len(orphans), mostDeleted*pages)]
}

// sweepAll deletes the expired objects by name, since a listing may lag behind, and then every orphan.
func (r *remote) sweepAll(i *inventory, expired []string) error {
	if err := r.deleteAll(expired); err != nil {
		return err
	}
	listed, err := r.listAll()
	if err != nil {
		return err
	}
	return r.deleteAll(i.orphans(listed))
}

// listAll returns the name of every object, with its directory. An empty page need not be the last.
func (r *remote) listAll() (names []string, err error) {
	for token := ""; ; {
		page, err := r.store.List(objectsDir, token)
		names = append(names, page.Names...)
		if err != nil || page.Next == "" {
			return names, err
		}
		token = page.Next
	}
}

// deleteAll starts no more requests once one has failed.
func (r *remote) deleteAll(objects []string) error {
	group, failed := errgroup.WithContext(context.Background())
	group.SetLimit(mostDeleted)
	for _, object := range objects {
		if failed.Err() == nil {
			group.Go(func() error { return r.store.Delete(objectsDir + object) })
		}
	}
	return group.Wait()
}
