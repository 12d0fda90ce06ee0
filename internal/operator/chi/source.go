package chi

import (
	"fmt"
	"os"

	"github.com/deltapipe/deltapipe/stream"
)

// A source gives the partners' lines, where those are not the input's as it comes.
type source interface {
	open(begin *stream.Event) error
	// nextTime returns that of the first line that is still to be applied.
	nextTime() (t stream.Time, hasNext bool)
	applyThrough(t stream.Time) error
	close() error
}

// A file is the stream of --from. It is read in step with the input, so memory follows its live records.
type file struct {
	name      string
	partners  *partners
	file      *os.File
	in        *stream.Reader
	next      *stream.Event // not yet applied
	hasOthers bool          // records of other classes
}

// open applies the first state, which holds for all earlier time: the checkpoint or, without one, the first instant.
func (s *file) open(*stream.Event) (err error) {
	if s.file, err = os.Open(s.name); err != nil {
		return err
	}
	s.in = stream.NewReader(s.file)
	s.in.Name = s.name
	if s.next, err = s.in.Next(); err != nil {
		return fmt.Errorf("%w\n--from takes a stream; make one of a CSV or JSON file with noam-ingest --stdout", err)
	}
	if s.next.Live() {
		return fmt.Errorf("%s is being followed, and --from takes a stream that ends; use tau --at now there, or follow both classes with one tau", s.name)
	}
	begin := s.next.Time
	if err := s.applyWhile(func(e *stream.Event) bool { return e.Op == stream.Begin || e.Op == stream.State }); err != nil || s.partners.seen {
		return err
	}
	return s.applyThrough(begin)
}

func (s *file) nextTime() (t stream.Time, hasNext bool) { return s.next.Time, s.next.Op != stream.End }

func (s *file) applyThrough(t stream.Time) error {
	return s.applyWhile(func(e *stream.Event) bool { return e.Time <= t })
}

func (s *file) applyWhile(wanted func(*stream.Event) bool) (err error) {
	for s.next.Op != stream.End && wanted(s.next) {
		if !s.partners.includes(s.next.Key) {
			s.hasOthers = s.hasOthers || s.next.Op.HasKey()
		} else if err := s.partners.Write(s.next); err != nil {
			return err
		}
		if s.next, err = s.in.Next(); err != nil {
			return err
		}
	}
	return nil
}

// close reads on to the end line, so that a failure of the stream's writer shows.
func (s *file) close() error {
	if err := s.applyThrough(stream.MaxTime); err != nil {
		return err
	}
	return s.file.Close()
}
