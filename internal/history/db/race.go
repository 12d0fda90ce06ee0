package db

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/deltapipe/deltapipe/internal/base/bucket"
)

// ErrLost ends a transaction in a bucket if another writer has committed since it began. Nothing of it is stored.
var ErrLost = errors.New("another writer committed first")

// Races reports whether the writer has no lock, so that a transaction may end with ErrLost.
func (w *Writer) Races() bool { return bucket.IsURL(w.dir) }

// Retry runs transactions again while they end with ErrLost, for as long as a writer would wait for a lock.
// Each commit starts that time anew.
func (w *Writer) Retry(transactions func() error) error {
	for {
		err := transactions()
		if !errors.Is(err, ErrLost) {
			return err
		}
		if w.Abort(); w.losses == 0 {
			w.firstLoss = time.Now()
		}
		if w.losses++; time.Since(w.firstLoss) >= w.options.Wait {
			return fmt.Errorf("other writers kept committing to %s first, for %v; let them finish, or allow more time with --wait", w.dir, w.options.Wait)
		}
		// Writers that pause for different times, of about the length of a transaction, come to take turns.
		time.Sleep(rand.N(1 + min(time.Since(w.began)<<min(w.losses, 4), 5*time.Second)))
	}
}

// beginInBucket starts from the manifest as it is now.
func (w *Writer) beginInBucket() error {
	if err := bucket.Check(w.dir); err != nil {
		return err
	} else if !bucket.IsWritable(w.dir) {
		return fmt.Errorf("%s can only be read; write to the database that it was published from, or to a copy made with deltapipe backup", w.dir)
	}
	r := remoteAt(w.dir)
	m, err := r.readManifest()
	if errors.Is(err, ErrNoDatabase) && w.options.Create {
		m, err = w.createInBucket(r)
	}
	switch {
	case err != nil:
		return err
	case m.Objects == nil:
		return fmt.Errorf("%s is a directory that another tool has copied, and can only be read; copy it to a new prefix with deltapipe backup, and write to that", w.dir)
	case m.etag == "":
		return ignoresConditions(w.dir)
	}
	w.began, w.stage = time.Now(), newStage(r, m)
	w.disk = w.stage
	w.adopt(m)
	return nil
}

// createInBucket writes an empty manifest before any object, so that objects without one always mean that it was lost.
func (w *Writer) createInBucket(r *remote) (*manifest, error) {
	page, err := r.store.List(objectsDir, "")
	if err != nil {
		return nil, err
	}
	if len(page.Names) == 0 {
		m := newManifest(w.options.Format)
		m.Objects, m.etag = &inventory{}, bucket.Absent
		s := newStage(r, m)
		m.Objects = s.nextInventory(nil)
		if err := r.checkCondition(bucket.Absent); err != nil {
			return nil, err
		}
		if err := s.replace(m); err != nil && !errors.Is(err, ErrLost) {
			return nil, err
		}
	}
	m, err := r.readManifest()
	if errors.Is(err, ErrNoDatabase) {
		return nil, fmt.Errorf("%s holds a database's objects but no %s; restore that from the bucket's versions, or delete the objects to start anew", w.dir, manifestFile)
	}
	return m, err
}

// probeFile is written only to see that the server turns the write down.
const probeFile = "condition.test"

// checkCondition refuses a server that takes a write whose condition fails, since racing writers would lose commits there.
// One write may pass, for it may be the one that makes the object.
func (r *remote) checkCondition(condition string) (err error) {
	for taken, attempt := 0, 0; attempt < mostAttempts; attempt++ {
		switch err = r.store.Put(probeFile, []byte("deltapipe tests conditional writes on this object.\n"), condition); {
		case errors.Is(err, bucket.ErrCondition):
			return nil
		case errors.Is(err, bucket.ErrUnanswered):
			pause(attempt)
		case err != nil:
			return err
		case taken == 1:
			return ignoresConditions(r.place)
		default:
			taken++
		}
	}
	return cmp.Or(err, ignoresConditions(r.place))
}

func ignoresConditions(place string) error {
	return fmt.Errorf("the server of %s ignores the condition on a write, so writers could undo each other's commits; upgrade it, or use another", place)
}

// checkServer comes before a process first replaces a manifest. The database may have been moved to this server since it was made.
func (r *remote) checkServer() error {
	if r.trusted.Load() {
		return nil
	}
	err := r.checkCondition(`"00000000000000000000000000000000"`)
	r.trusted.Store(err == nil)
	return err
}

const mostAttempts = 6

// firstPause is replaced by tests.
var firstPause = 250 * time.Millisecond

func pause(attempt int) { time.Sleep(firstPause << attempt >> 1) }

// publishInBucket commits the writer's manifest, and then deletes what has become of no use.
func (w *Writer) publishInBucket() error {
	s := w.stage
	names, err := w.view().committedFiles()
	if err = cmp.Or(err, s.uploads.Wait()); err != nil {
		return err
	}
	next := s.nextInventory(names)
	most := mostDeleted + 2*len(s.uploaded)
	if w.upkeep != routine {
		most = math.MaxInt
	}
	garbage := next.expire(time.Now(), w.upkeep == purge, most)
	w.manifest.Objects = next
	if err := s.replace(w.manifest); err != nil {
		return err
	}
	w.losses = 0
	if w.upkeep != routine {
		if err := s.sweepAll(next); err != nil {
			return fmt.Errorf("%w; the commit stands, but run this again to delete the objects that it replaced", err)
		}
		return nil
	}
	_ = s.deleteAll(append(garbage, s.somewhereLeft(next)...)) // the commit stands, and a later sweep finds them
	return nil
}

// mostTokens is how many later commits may pass before a writer that got no reply looks at the manifest.
const mostTokens = 100

// nextInventory has the given files, and retires every other object.
func (s *stage) nextInventory(names []string) *inventory {
	next := &inventory{Writes: s.base.Writes + 1, Files: map[string][]piece{}, Retired: slices.Clone(s.base.Retired)}
	next.Tokens = append(slices.Clone(s.base.Tokens[max(0, len(s.base.Tokens)-mostTokens+1):]), s.token)
	for _, name := range names {
		next.Files[name] = s.files[name].pieces
	}
	unused, used := s.base.inUse(), next.inUse()
	for _, object := range s.uploaded {
		unused[object] = true
	}
	maps.DeleteFunc(unused, func(object string, _ bool) bool { return used[object] })
	if len(unused) > 0 {
		next.Retired = append(next.Retired, retirement{next.Writes, time.Now().Unix(), slices.Sorted(maps.Keys(unused))})
	}
	return next
}

// replace writes the manifest on the condition that it is still the one that the transaction started from.
//
// Whatever the reply, it may be to a write that took effect: the first reply may have been lost, and
// a proxy may have repeated the request. The tokens of the manifest as it then is decide.
func (s *stage) replace(m *manifest) error {
	content, err := m.encode()
	if err = cmp.Or(err, s.checkServer()); err != nil {
		return err
	}
	uploaded, unsure := s.uploaded, false
	s.uploaded = nil
	for attempt := 0; ; attempt++ {
		err := s.store.Put(manifestFile, content, s.etag)
		if err == nil {
			return nil
		}
		turnedDown := errors.Is(err, bucket.ErrCondition)
		unsure = unsure || !turnedDown
		now, readErr := s.readManifest()
		switch {
		case errors.Is(readErr, ErrNoDatabase) && s.etag == bucket.Absent, readErr == nil && now.etag == s.etag:
			if attempt+1 < mostAttempts && (turnedDown || errors.Is(err, bucket.ErrUnanswered)) {
				pause(attempt)
				continue
			} else if !unsure || attempt == 0 { // the server has said no to every request
				s.uploaded = uploaded
				return err
			}
		case readErr != nil:
			err = readErr
		case now.Objects != nil && now.Objects.tokenOf(m.Objects.Writes) == s.token:
			return nil
		case !unsure || now.Objects != nil && now.Objects.tokenOf(m.Objects.Writes) != "":
			s.uploaded = uploaded
			return ErrLost
		}
		return fmt.Errorf("%s; this commit is stored whole or not at all, and deltapipe stat shows which", err.Error())
	}
}
