package ingest

import (
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/deltapipe/deltapipe/internal/base/spool"
	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
)

// racer returns the book if it is in a bucket, where a transaction may lose to another writer's and must then be made again.
func racer(book ledger.Book) *db.Writer {
	if writer, ok := book.(*db.Writer); ok && writer.Races() {
		return writer
	}
	return nil
}

// retry calls store again after each lost race, with the tally as it was at the last commit.
func (j *Job) retry(store func() error) error {
	writer := racer(j.book)
	if writer == nil {
		return store()
	}
	j.committed, j.settled = j.tally, j.tally
	return writer.Retry(func() error {
		err := store()
		if errors.Is(err, db.ErrLost) {
			j.tally, j.settled, j.began, j.late = j.committed, j.committed, time.Time{}, lateness{}
		}
		return err
	})
}

// rereadable returns origins whose pipes can be opened again, because they are kept in spools until done is called.
func rereadable(origins []Origin) (_ []Origin, done func()) {
	origins = slices.Clone(origins)
	var spools []*spool.Spool
	for i, o := range origins {
		if !o.pipe {
			continue
		}
		kept := &spool.Spool{}
		spools = append(spools, kept)
		drain := sync.OnceValue(func() error {
			in, err := o.open()
			if err != nil {
				return err
			}
			_, err = io.Copy(kept, in)
			return errors.Join(err, in.Close())
		})
		origins[i].open = func() (io.ReadCloser, error) {
			err := drain()
			return io.NopCloser(kept.Reader()), err
		}
	}
	return origins, func() {
		for _, kept := range spools {
			kept.Close()
		}
	}
}

// retryBatch is retry for a batch of events, which ends with a commit.
func (l *eventLog) retryBatch(store func() error) error {
	floors := map[string]floor{}
	for name, f := range l.floors {
		floors[name] = *f
	}
	return l.retry(func() error {
		clear(l.reached)
		clear(l.floors)
		for name, f := range floors {
			l.floors[name] = &f
		}
		return store()
	})
}
