package replicate

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/deltapipe/deltapipe/internal/store"
)

// recentFor outlasts Cassandra's ten seconds between syncs, and Couchbase's two minutes before a failover.
const recentFor = 5 * time.Minute

// recentWrites notices the losses of an Unordered store, where a watch's latest
// write vouches for no other. It reads them all back when the epoch changes.
type recentWrites struct {
	writes map[string]recentWrite // by key
	epoch  string
	read   time.Time // when the epoch was read
}

type recentWrite struct {
	version int64
	deleted bool
}

func (r *recentWrites) add(changes []store.Change, version int64) {
	if r.writes == nil {
		r.writes = map[string]recentWrite{}
	}
	for _, change := range changes {
		r.writes[change.Key] = recentWrite{version, change.After == nil}
	}
}

// remove takes back changes that were not made. Their retry mends any loss of their records.
func (r *recentWrites) remove(changes []store.Change) {
	for _, change := range changes {
		delete(r.writes, change.Key)
	}
}

// check returns ErrLost if the epoch has changed and a write is undone. Unless
// it is urgent, it asks the store only now and then.
func (r *recentWrites) check(ctx context.Context, c Replica, urgent bool) error {
	if !urgent && time.Since(r.read) < idleCheck {
		return nil
	}
	read := time.Now()
	epoch, err := c.Store.Epoch(ctx)
	if err != nil {
		return err
	}
	if epoch != r.epoch {
		versions, err := c.versions(ctx, slices.Collect(maps.Keys(r.writes)))
		if err != nil {
			return err
		}
		for key, write := range r.writes {
			if version := versions[key]; version < write.version && (version != store.Absent || !write.deleted) {
				return store.ErrLost
			}
		}
	}
	r.epoch, r.read = epoch, read
	oldest := read.Add(-recentFor).UnixMicro() // a version is a time
	maps.DeleteFunc(r.writes, func(_ string, write recentWrite) bool { return write.version < oldest })
	return nil
}
