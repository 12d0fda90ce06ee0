package workload

import (
	"fmt"
	"math/rand/v2"
	"strconv"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/stream"
)

// Stations is how many records a bike feed has.
const Stations = 500

// A station has a timestamp that changes in every poll, and small numbers that change in a tenth of them.
type station struct {
	key             string
	capacity, bikes int
}

// Bikes writes the history of a feed whose stations are all polled together, about every 13 minutes.
// Its fields have the names that Bay Wheels gives them.
func Bikes(polls int, out stream.Sink) error {
	random := rand.New(rand.NewPCG(2023, 4))
	stations, now := make([]station, Stations), Start
	if err := out.Write(stream.NewBegin(now, "", false)); err != nil {
		return err
	}
	e := &stream.Event{}
	for range polls {
		for i := range stations {
			if err := out.Write(stations[i].poll(i+1, now, random, e)); err != nil {
				return err
			}
		}
		if err := out.Write(&stream.Event{Time: now, Op: stream.Tick}); err != nil {
			return err
		}
		now += stream.Time(720+random.IntN(120)) * stream.Second
	}
	return out.Write(&stream.Event{Time: now, Op: stream.End})
}

func (s *station) poll(id int, now stream.Time, random *rand.Rand, e *stream.Event) *stream.Event {
	set := func(name string, n int) {
		e.Set = append(e.Set, stream.Attr{Name: name, Value: []byte(strconv.Itoa(n))})
	}
	e.Time, e.Op, e.Set = now, stream.Update, e.Set[:0]
	if s.key == "" {
		e.Op, *s = stream.Create, station{fmt.Sprint("station:", id), 12 + random.IntN(30), 6}
		e.Set = append(e.Set, stream.Attr{Name: "legacy_id", Value: jsontext.Quote(strconv.Itoa(id))})
		set("capacity", s.capacity)
	}
	set("last_reported", int(now/stream.Second)-random.IntN(10))
	if e.Key = s.key; e.Op == stream.Create || random.IntN(10) == 0 {
		step := (1 + random.IntN(3)) * (2*random.IntN(2) - 1)
		if s.bikes+step < 0 || s.bikes+step > s.capacity {
			step = -step
		}
		s.bikes += step
		set("num_bikes_available", s.bikes)
		set("num_docks_available", s.capacity-s.bikes)
	}
	return e
}
