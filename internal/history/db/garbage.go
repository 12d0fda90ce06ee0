package db

import (
	"context"
	"maps"
	"slices"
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
	// sweepStep is half of a page, so that the pages of successive sweeps overlap.
	sweepStep = 500
)

// An upkeep is how much a commit in a bucket deletes.
type upkeep int

const (
	routine  upkeep = iota // a few objects, so that a poll makes few requests
	thorough               // all that no reader may need
	purge                  // all but the database's own files, whoever is reading
)

// expire takes up to most objects off the retired ones, or all if no reader is to be spared, and returns them.
func (i *inventory) expire(now time.Time, all bool, most int) (objects []string) {
	if all {
		i.Retired = nil
	}
	for len(i.Retired) > 0 && len(objects) < most {
		first := &i.Retired[0]
		if i.Writes-first.Write < graceWrites && now.Sub(time.Unix(first.Time, 0)) < graceTime {
			break
		}
		n := min(len(first.Objects), most-len(objects))
		if objects, first.Objects = append(objects, first.Objects[:n]...), first.Objects[n:]; len(first.Objects) == 0 {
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

// somewhereLeft returns some orphans, after every few commits. Each time it lists the next page.
func (r *remote) somewhereLeft(i *inventory) []string {
	if i.Writes%sweepEvery != 0 {
		return nil
	}
	kept, after := slices.Sorted(maps.Keys(i.kept())), ""
	if turn := int(i.Writes/sweepEvery) % (len(kept)/sweepStep + 1); turn > 0 {
		after = objectsDir + kept[turn*sweepStep-1]
	}
	page, _ := r.store.List(objectsDir, after) // its turn comes again
	orphans := i.orphans(page.Names)
	return orphans[:min(len(orphans), mostDeleted)]
}

// sweepAll deletes every orphan.
func (r *remote) sweepAll(i *inventory) error {
	listed, err := r.listAll()
	if err != nil {
		return err
	}
	return r.deleteAll(i.orphans(listed))
}

// listAll returns the name of every object, with its directory.
func (r *remote) listAll() (names []string, err error) {
	for after := ""; ; {
		page, err := r.store.List(objectsDir, after)
		if names = append(names, page.Names...); err != nil || !page.More || len(page.Names) == 0 {
			return names, err
		}
		after = page.Names[len(page.Names)-1]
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
