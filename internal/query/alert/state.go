package alert

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/gofrs/flock"

	"github.com/deltapipe/deltapipe/internal/base/atomicfile"
)

// version is that of the state file.
const version = 1

// A state is the first line of the state file. Each later line is the id of a pending event that has
// been delivered since, so that a delivery costs the same however many records are firing.
type state struct {
	Version int `json:"deltapipe_alert"`
	// Text is the pipeline that the cursors belong to.
	Text    string            `json:"pipeline"`
	Cursors map[string]cursor `json:"cursors"`
	Feeds   map[string]feed   `json:"feeds"`
	// Firing has the last value of each record that is in the result.
	Firing map[string]json.RawMessage `json:"firing"`
	// Count is the number of events so far, the last of which may be Pending.
	Count   int64   `json:"count"`
	Pending []event `json:"pending,omitempty"`
}

// A stateFile is held by one run at a time.
type stateFile struct {
	path       string
	isReadOnly bool
	// lock is a file of its own, since the state file is replaced.
	lock *flock.Flock
}

func (f *stateFile) open(ctx context.Context, wait time.Duration) (*state, error) {
	if f.isReadOnly {
		s, _, err := f.read()
		return s, err
	}
	if err := atomicfile.Check(f.path); err != nil {
		return nil, err
	}
	if err := f.acquire(ctx, wait); err != nil {
		return nil, err
	}
	s, hasTail, err := f.read()
	if err == nil && hasTail { // whose last line may be torn
		err = f.save(s)
	}
	if err != nil {
		return nil, errors.Join(err, f.close())
	}
	return s, nil
}

func (f *stateFile) acquire(ctx context.Context, wait time.Duration) error {
	f.lock = flock.New(f.path + ".lock")
	if isLocked, err := f.lock.TryLock(); isLocked || err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	_, err := f.lock.TryLockContext(ctx, 20*time.Millisecond)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("another alert still holds %s after %v; let it finish, or give each alert its own --state", f.path, wait)
	}
	return err
}

func (f *stateFile) close() error {
	if f.lock == nil {
		return nil
	}
	return f.lock.Unlock()
}

// read takes a missing or empty file for a first run.
func (f *stateFile) read() (s *state, hasTail bool, err error) {
	s = &state{Cursors: map[string]cursor{}, Feeds: map[string]feed{}, Firing: map[string]json.RawMessage{}}
	text, err := os.ReadFile(f.path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(text) == 0 {
		s.Version = version
		return s, false, nil
	} else if err != nil {
		return nil, false, err
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	err = decoder.Decode(s)
	switch {
	case s.Version > version:
		return nil, false, fmt.Errorf("%s was written by a later release of deltapipe; use that one", f.path)
	case err != nil || s.Version != version || s.Cursors == nil || s.Feeds == nil || s.Firing == nil:
		return nil, false, fmt.Errorf("%s is damaged, or is no state file of deltapipe alert; name another file, which starts from the present state", f.path)
	}
	delivered := bytes.Fields(text[decoder.InputOffset():])
	for _, id := range delivered {
		if len(s.Pending) > 0 && s.Pending[0].ID == string(id) {
			s.Pending = s.Pending[1:]
		}
	}
	return s, len(delivered) > 0, nil
}

func (f *stateFile) save(s *state) error {
	line, err := lineOf(s)
	if err != nil || f.isReadOnly {
		return err
	}
	// The file holds records, so a new one is for its owner alone. Replacing it keeps its mode.
	file, err := os.OpenFile(f.path, os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if err := file.Close(); err != nil {
		return err
	}
	return atomicfile.File(f.path, func(w io.Writer) error {
		_, err := w.Write(line)
		return err
	})
}

// acknowledge notes that the first pending event has been delivered.
func (f *stateFile) acknowledge(id string) error {
	if f.isReadOnly {
		return nil
	}
	file, err := os.OpenFile(f.path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, id)
	return cmp.Or(err, file.Sync(), file.Close())
}
