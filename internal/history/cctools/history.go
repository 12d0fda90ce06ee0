// Package cctools reads, in place, the history that cctools' catalog_server -H
// writes: YEAR/DAY.log for each UTC day, and YEAR/DAY.ckpt for its start.
package cctools

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/stream"
)

// A History is a directory of days.
type History struct {
	days []day
	warn fault.Warn
}

type day struct {
	start stream.Time
	base  string // its files' path, without the extension
}

// Open returns the history in dir, or nil if dir holds none.
func Open(dir string, warn fault.Warn) *History {
	bases := map[stream.Time]string{}
	years, _ := os.ReadDir(dir)
	for _, entry := range years {
		year, err := strconv.Atoi(entry.Name())
		if err != nil || year < 1970 || year > 9998 {
			continue
		}
		files, _ := os.ReadDir(filepath.Join(dir, entry.Name()))
		for _, file := range files {
			name, extension, _ := strings.Cut(file.Name(), ".")
			if n, err := strconv.Atoi(name); err == nil && n >= 0 && n < 366 && (extension == "log" || extension == "ckpt") {
				bases[stream.TimeOf(time.Date(year, 1, 1+n, 0, 0, 0, 0, time.UTC))] = filepath.Join(dir, entry.Name(), name)
			}
		}
	}
	if len(bases) == 0 {
		return nil
	}
	h := &History{warn: warn}
	for _, start := range slices.Sorted(maps.Keys(bases)) {
		h.days = append(h.days, day{start, bases[start]})
	}
	return h
}

var errEnough = errors.New("read far enough")

// Bounds returns the times of the first and the last thing recorded.
func (h *History) Bounds() (first, last stream.Time, ok bool, err error) {
	c := newCatalog(stream.SinkFunc(func(e *stream.Event) error {
		first, ok = e.Time, true
		return errEnough
	}))
	if err := c.readDays(h.days); !ok {
		return 0, 0, false, err
	}
	c = newCatalog(stream.SinkFunc(func(*stream.Event) error { return nil }))
	err = c.readDays(h.days[len(h.days)-1:])
	return first, max(first, c.clock), true, err
}

// Play writes the state before from, stamped begin, and then the deltas from then up to to.
func (h *History) Play(begin, from, to stream.Time, out stream.Sink) error {
	// A day's first deltas are the step from the day before, so from must lie inside the first day read.
	first, _ := slices.BinarySearchFunc(h.days, from, func(d day, t stream.Time) int { return int(min(1, max(-1, d.start-t))) })
	var c *catalog
	begun := false
	checkpoint := func() (err error) {
		for _, key := range slices.Sorted(maps.Keys(c.mirror.Live)) {
			if err == nil && !begun {
				err = out.Write(&stream.Event{Time: begin, Op: stream.State, Key: key, Set: c.mirror.Live[key].Attrs()})
			}
		}
		begun = true
		return err
	}
	c = newCatalog(stream.SinkFunc(func(e *stream.Event) error {
		switch {
		case e.Time < from:
			return nil
		case e.Time >= to:
			return errEnough
		case !begun:
			if err := checkpoint(); err != nil {
				return err
			}
		}
		return out.Write(e)
	}))
	if err := c.readDays(h.days[max(0, first-1):]); err != nil && !errors.Is(err, errEnough) {
		return err
	}
	if c.skipped > 0 {
		h.warn.Printf("skipped %s that could not be read; the first is %s", fault.Count(c.skipped, "line"), c.firstSkipped)
	}
	return checkpoint()
}

// A catalog turns the server's lines into our deltas.
type catalog struct {
	mirror *record.Mirror
	keys   map[string]string // our key for each of the server's that is live
	day    day
	clock  stream.Time
	stated stream.Time // the time as the log has it

	scratch record.Record

	skipped      int
	firstSkipped string
}

func newCatalog(out stream.Sink) *catalog {
	return &catalog{mirror: record.NewMirror(out), keys: map[string]string{}}
}

func (c *catalog) skip(file string, line int) {
	if c.skipped++; c.skipped == 1 {
		c.firstSkipped = fmt.Sprintf("%s:%d", file, line)
	}
}

func (c *catalog) readDays(days []day) error {
	for _, d := range days {
		c.day, c.clock, c.stated = d, d.start, d.start
		if err := withFile(d.base+".ckpt", c.readCheckpoint); err != nil {
			return err
		}
		if err := withFile(d.base+".log", c.readLog); err != nil {
			return err
		}
	}
	return nil
}

// withFile takes a missing file for an empty one.
func withFile(path string, read func(name string, in io.Reader) error) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return read(path, strings.NewReader(""))
	} else if err != nil {
		return err
	}
	return errors.Join(read(path, file), file.Close())
}
