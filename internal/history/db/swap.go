package db

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/deltapipe/deltapipe/internal/base/bucket"
)

// mostAttempts is how often a conditional write is sent.
const mostAttempts = 6

// firstPause is replaced by tests.
var firstPause = 125 * time.Millisecond

// newPauses gives the waits between the attempts at a conditional write.
func newPauses() backoff.BackOff {
	return &backoff.ExponentialBackOff{InitialInterval: firstPause, RandomizationFactor: 0.5, Multiplier: 2, MaxInterval: time.Minute}
}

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
		if err := s.sweepAll(next, garbage); err != nil {
			return &Committed{"the objects that it replaced stay until a later write deletes them", err}
		}
		return nil
	}
	_ = s.deleteAll(append(garbage, s.someOrphans(next)...)) // the commit stands, and a later sweep finds them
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
	if err != nil {
		return err
	}
	uploaded, unsure := s.uploaded, false
	s.uploaded = nil
	pauses := newPauses()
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
				time.Sleep(pauses.NextBackOff())
				continue
			} else if !unsure || attempt == 0 { // the server has said no to every request
				if s.uploaded = uploaded; turnedDown {
					return fmt.Errorf("the server of %s turns down a write whose condition holds; upgrade it, or see that no cache or proxy stands before it", s.place)
				}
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
