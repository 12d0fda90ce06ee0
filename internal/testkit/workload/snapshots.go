package workload

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/stream"
)

// Snapshots is a Sink that saves the state after each instant as a file, as a bike feed would have served it.
type Snapshots struct {
	Dir string

	live record.Table
	last stream.Time
}

func (s *Snapshots) Write(e *stream.Event) error {
	if e.Op == stream.Begin {
		s.live, s.last = record.Table{}, e.Time
		return os.MkdirAll(s.Dir, 0o777)
	}
	if (e.Time > s.last || e.Op == stream.End) && len(s.live) > 0 {
		if err := s.save(); err != nil {
			return err
		}
	}
	s.last = e.Time
	s.live.Apply(e)
	return nil
}

func (s *Snapshots) save() error {
	seconds := s.last / stream.Second
	text := fmt.Appendf(nil, `{"last_updated":%d,"data":{"stations":[`, seconds)
	for _, key := range slices.Sorted(maps.Keys(s.live)) {
		object, err := s.live[key].Value()
		if err != nil {
			return err
		}
		text = append(append(text, object...), ',')
	}
	text = append(text[:len(text)-1], "]}}\n"...)
	return os.WriteFile(filepath.Join(s.Dir, fmt.Sprintf("%d.json", seconds)), text, 0o666)
}
