package flow

import (
	"cmp"
	"hash/fnv"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/deltapipe/deltapipe/stream"
)

// A Dealer is a Sink that shares out the records among several sinks, which are alike. Each also gets every line about no record,
// and the records of the classes that they all need.
//
// It deals a round of events, packed, while the cores play the round before. Each takes one sink at a time, and gives it all of its
// own. A sink with few enough records thus stays in the processor's cache, and after the last round its memory serves the next.
type Dealer struct {
	hands   []hand
	players []player // one for each hand
	seats   ByID[seat]
	dealt   int // bytes in this round
	// common are the classes that every sink gets. numbers has, for each of their live records, its number in each hand.
	common  []string
	numbers map[ID][]ID

	playing      sync.WaitGroup
	ignoresOrder bool
}

// Either of these ends a round.
const bytesPerHand, mostBytes = 512 << 10, 64 << 20

// A seat is where a live record goes, and under which number.
type seat struct {
	hand int32 // from 1, or everyHand
	id   ID
}

const everyHand = -1

// A hand is what waits for one sink.
type hand struct {
	ids    IDs
	packer packer
	events pile // a whole record is followed by its key
}

// NewDealer returns a Dealer, which lets go of each sink once that has taken the end line.
func NewDealer(sinks []Sink, common ...string) *Dealer {
	d := &Dealer{hands: make([]hand, len(sinks)), players: make([]player, len(sinks)), common: common, numbers: map[ID][]ID{}}
	for i, sink := range sinks {
		d.players[i].sink = sink
	}
	return d
}

// Horizon is that of the sinks, each of which is asked. Call it only right after the begin line.
func (d *Dealer) Horizon() (horizon Horizon) {
	for i := range d.players {
		horizon = HorizonOf(d.players[i].sink)
	}
	return horizon
}

// IgnoresOrder tells whether the sinks do.
func (d *Dealer) IgnoresOrder() bool { return d.ignoresOrder }

// Take deals an event. Call Flush after the last, or after an error.
func (d *Dealer) Take(e *Event) error {
	if e.Op.HasKey() {
		d.deal(e)
	} else {
		for i := range d.hands {
			d.add(&d.hands[i], e, 0)
		}
	}
	if e.Op == stream.Begin {
		err := d.Flush()
		d.ignoresOrder = IgnoresOrder(d.players[0].sink)
		return err
	}
	if d.dealt < min(len(d.hands)*bytesPerHand, mostBytes) {
		return nil
	}
	return d.startRound()
}

func (d *Dealer) deal(e *Event) {
	s := d.seats.At(e.ID)
	if s.hand == 0 && d.isCommon(e.Key) {
		s.hand = everyHand
		for i := range d.hands {
			d.numbers[e.ID] = append(d.numbers[e.ID], d.hands[i].ids.New())
		}
	} else if s.hand == 0 {
		hash := fnv.New32a()
		_, _ = hash.Write([]byte(e.Key)) // which never fails
		s.hand = 1 + int32(hash.Sum32()>>4%uint32(len(d.hands)))
		s.id = d.hands[s.hand-1].ids.New()
	}
	if s.hand == everyHand {
		for i, id := range d.numbers[e.ID] {
			d.give(&d.hands[i], e, id)
		}
	} else {
		d.give(&d.hands[s.hand-1], e, s.id)
	}
	if e.Op == stream.Delete {
		delete(d.numbers, e.ID)
		*s = seat{}
	}
}

func (d *Dealer) isCommon(key string) bool {
	class, _ := stream.SplitKey(key)
	return slices.Contains(d.common, class)
}

func (d *Dealer) give(h *hand, e *Event, id ID) {
	d.add(h, e, id)
	if e.Op == stream.Delete {
		h.ids.Free(id)
	}
}

func (d *Dealer) add(h *hand, e *Event, id ID) {
	piece := h.events.last()
	d.dealt -= len(*piece)
	*piece = h.packer.pack(*piece, e, id)
	if e.Op.IsWhole() {
		*piece = appendText(*piece, e.Key)
	}
	d.dealt += len(*piece)
}

// Flush returns once the sinks have taken all the events.
func (d *Dealer) Flush() error {
	if err := d.startRound(); err != nil {
		return err
	}
	return d.wait()
}

// wait lets a round end, and returns the error of the first sink that has failed.
func (d *Dealer) wait() (err error) {
	d.playing.Wait()
	for i := range d.players {
		err = cmp.Or(err, d.players[i].err)
	}
	return err
}

func (d *Dealer) startRound() error {
	if err := d.wait(); err != nil {
		return err
	}
	for i := range d.hands {
		h, p := &d.hands[i], &d.players[i]
		p.names, p.events, h.events = h.packer.takeNames(), h.events, p.events.emptied()
	}
	d.dealt = 0
	var taken atomic.Int32
	for range runtime.GOMAXPROCS(0) {
		d.playing.Go(func() {
			for i := int(taken.Add(1)); i <= len(d.players); i = int(taken.Add(1)) {
				d.players[i-1].play()
			}
		})
	}
	return nil
}

// A player gives one sink its events of a round.
type player struct {
	sink   Sink
	err    error
	events pile
	unpacker
	keys ByID[string]
}

func (p *player) play() {
	for _, p.data = range p.events.pieces {
		for p.at = 0; !p.isDone(); {
			e := p.unpack()
			e.Key = p.keyOf(e)
			if err := p.sink.Take(e); err != nil {
				p.err = err
				return
			}
		}
	}
	if p.event.Op == stream.End {
		*p = player{}
	}
}

// keyOf returns the key of the event that was just unpacked.
func (p *player) keyOf(e *Event) string {
	if !e.Op.HasKey() {
		return ""
	}
	known := p.keys.At(e.ID)
	if e.Op.IsWhole() {
		if key := p.text(); *known != string(key) {
			*known = string(key)
		}
	}
	return *known
}
