package db

import (
	"fmt"

	"github.com/deltapipe/deltapipe/stream"
)

// segmentLines reads the text of one segment, and keeps no file open between blocks.
type segmentLines struct {
	segment
	view    *View
	class   string
	blocks  []blockAt
	buffer  buffer
	text    []byte
	decoder stream.Decoder
}

func (v *View) linesOf(class string, number int) (*segmentLines, error) {
	opened, err := v.open(class, number)
	if err != nil {
		return nil, err
	}
	defer opened.close()
	return &segmentLines{segment: opened.segment, view: v, class: class, blocks: opened.placedBlocks()}, nil
}

// peek returns the time and op of the next line, or NoMore and stream.End.
func (s *segmentLines) peek() (stream.Time, stream.Op, error) {
	if len(s.text) == 0 {
		if len(s.blocks) == 0 || s.blocks[0].offset >= s.Length {
			return NoMore, stream.End, nil
		}
		opened, err := s.view.open(s.class, s.Number)
		if err != nil {
			return 0, 0, err
		}
		defer opened.close()
		if s.text, err = opened.read(s.blocks[0], &s.buffer); err != nil {
			return 0, 0, err
		}
		s.blocks = s.blocks[1:]
	}
	t, op, _ := stream.Peek(s.text)
	return t, op, nil
}

// next takes the line that peek has seen.
func (s *segmentLines) next() (e *stream.Event, err error) {
	if e, s.text, err = s.decoder.DecodeFirst(s.text); err != nil {
		return nil, fmt.Errorf("class %s holds a bad line: %w", s.class, err)
	}
	return e, nil
}

// each takes the lines before a time.
func (s *segmentLines) each(until stream.Time, take func(*stream.Event) error) error {
	for {
		t, _, err := s.peek()
		if err != nil || t >= until {
			return err
		}
		e, err := s.next()
		if err == nil {
			err = take(e)
		}
		if err != nil {
			return err
		}
	}
}
