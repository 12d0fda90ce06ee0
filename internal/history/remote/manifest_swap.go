package remote

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/deltapipe/deltapipe/internal/base/bucket"
	"github.com/deltapipe/deltapipe/internal/history/manifest"
	"github.com/deltapipe/deltapipe/internal/history/vfs"
)

// mostAttempts is how often a conditional write is sent.
const mostAttempts = 6

// FirstPause is the wait before the second. Tests replace it.
var FirstPause = 125 * time.Millisecond

// newPauses gives the waits between the attempts at a conditional write.
func newPauses() backoff.BackOff {
	return &backoff.ExponentialBackOff{InitialInterval: FirstPause, RandomizationFactor: 0.5, Multiplier: 2, MaxInterval: time.Minute}
}

// mostTokens is how many later commits may pass before a writer that got no reply looks at the manifest.
const mostTokens = 100

// nextInventory has the given files, and retires every other object.
func (t *transaction) nextInventory(names []string) *inventory {
	next := &inventory{Writes: t.base.objects.Writes + 1, Files: map[string][]piece{}, Retired: slices.Clone(t.base.objects.Retired)}
	next.Tokens = append(slices.Clone(t.base.objects.Tokens[max(0, len(t.base.objects.Tokens)-mostTokens+1):]), t.token)
	for _, name := range names {
		if pieces := t.files[name]; pieces != nil { // one that is lost stays so
			next.Files[name] = pieces
		}
	}
	unused, used := t.base.objects.inUse(), next.inUse()
	for _, object := range t.uploaded {
		unused[object] = true
	}
	maps.DeleteFunc(unused, func(object string, _ bool) bool { return used[object] })
	if len(unused) > 0 {
		next.Retired = append(next.Retired, retirement{next.Writes, time.Now().Unix(), slices.Sorted(maps.Keys(unused))})
	}
	return next
}

// swapManifest writes the manifest on the condition that it is still the one that the transaction started from.
//
// Whatever the reply, it may be to a write that took effect: the first reply may have been lost, and
// a proxy may have repeated the request. The tokens of the manifest as it then is decide.
func (t *transaction) swapManifest(m *manifest.Manifest, next *inventory) (err error) {
	if m.Objects, err = json.Marshal(next); err != nil {
		return err
	}
	content, err := m.Encode()
	if err != nil {
		return err
	}
	uploaded, unsure := t.uploaded, false
	t.uploaded = nil
	pauses := newPauses()
	for attempt := 0; ; attempt++ {
		err := t.store.Put(vfs.ManifestFile, content, t.base.etag)
		if err == nil {
			return nil
		}
		turnedDown := errors.Is(err, bucket.ErrCondition)
		unsure = unsure || !turnedDown
		now, readErr := t.fetchManifest()
		switch {
		case errors.Is(readErr, manifest.ErrNoDatabase) && t.base.etag == bucket.Absent, readErr == nil && now.etag == t.base.etag:
			if attempt+1 < mostAttempts && (turnedDown || errors.Is(err, bucket.ErrUnanswered)) {
				time.Sleep(pauses.NextBackOff())
				continue
			} else if !unsure || attempt == 0 { // the server has said no to every request
				t.uploaded = uploaded
				if turnedDown {
					return fmt.Errorf("the server of %s turns down a write whose condition holds; upgrade it, or see that no cache or proxy stands before it", t.place)
				}
				return err
			}
		case readErr != nil:
			err = readErr
		case now.objects != nil && now.objects.tokenOf(next.Writes) == t.token:
			return nil
		case !unsure || now.objects != nil && now.objects.tokenOf(next.Writes) != "":
			t.uploaded = uploaded
			return errLost
		}
		return fmt.Errorf("%s; this commit is stored whole or not at all, and deltapipe stat shows which", err.Error())
	}
}
