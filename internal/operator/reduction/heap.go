package reduction

import "github.com/deltapipe/deltapipe/internal/model/value"

// An order puts the least or the greatest item first.
type order int

const (
	leastFirst    order = 1
	greatestFirst order = -1
)

func (o order) compare(a, b *Item) int { return int(o) * a.compare(b) }

// A heap knows the first of the records' items. Any of them can change in place, which
// mostly costs a comparison or two. container/heap would double that with its calls.
type heap struct {
	order   order
	entries []entry // by seat
	seats   []int32 // the one at place p goes before those at 2p+1 and 2p+2
}

// An entry's item is Missing if its seat is not in the heap.
type entry struct {
	Item
	place int
}

func (h *heap) has(seat int) bool { return seat < len(h.entries) && h.entries[seat].Kind != Missing }

func (h *heap) at(place int) *Item { return &h.entries[h.seats[place]].Item }

// first must not be called on an empty heap.
func (h *heap) first() *Item { return h.at(0) }

func (h *heap) set(seat int, it *Item) {
	for seat >= len(h.entries) {
		h.entries = append(h.entries, entry{})
	}
	e := &h.entries[seat]
	if e.Kind == Missing {
		e.place, h.seats = len(h.seats), append(h.seats, int32(seat))
	}
	e.Value.Set(it.Value)
	e.Number, e.Kind = it.Number, it.Kind
	h.sift(e.place, int32(seat))
}

func (h *heap) remove(seat int) {
	if !h.has(seat) {
		return
	}
	place, last := h.entries[seat].place, h.seats[len(h.seats)-1]
	h.entries[seat], h.seats = entry{}, h.seats[:len(h.seats)-1]
	if place < len(h.seats) {
		h.sift(place, last)
	}
}

// sift puts a seat into the hole at a place, or as far above or below that as its item calls for.
func (h *heap) sift(place int, seat int32) {
	it, start := &h.entries[seat].Item, place
	for place > 0 && h.order.compare(it, h.at((place-1)/2)) < 0 {
		h.put(place, h.seats[(place-1)/2])
		place = (place - 1) / 2
	}
	for child := 2*place + 1; place >= start && child < len(h.seats); child = 2*place + 1 {
		if child+1 < len(h.seats) && h.order.compare(h.at(child+1), h.at(child)) < 0 {
			child++
		}
		if h.order.compare(h.at(child), it) >= 0 {
			break
		}
		h.put(place, h.seats[child])
		place = child
	}
	h.put(place, seat)
}

func (h *heap) put(place int, seat int32) { h.seats[place], h.entries[seat].place = seat, place }

// moveFirst hands the first item to another heap.
func (h *heap) moveFirst(to *heap) {
	seat := int(h.seats[0])
	to.set(seat, h.first())
	h.remove(seat)
}

func (h *heap) Change(seat int, _, to *Item) {
	if to.Kind >= Date {
		h.set(seat, to)
	} else {
		h.remove(seat)
	}
}

func (h *heap) result(*Span) value.Value {
	if len(h.seats) == 0 {
		return value.Value{}
	}
	return h.first().result()
}

func (h *heap) AppendPart(dst []value.Value) []value.Value {
	if len(h.seats) == 0 {
		return dst
	}
	return append(dst, h.first().Value)
}

func (h *heap) Combine(seat int, part []value.Value, sign int64) bool {
	if len(part) == 0 || sign < 0 {
		h.remove(seat)
		return true
	}
	it := Item{Value: part[0], Kind: Date}
	if n, ok := it.Value.Numeric(); ok {
		it.Number, it.Kind = n, Numeric
	}
	h.set(seat, &it)
	return true
}
