package column

import "slices"

// A Distant is a Source whose reads are slow to start, such as one in a bucket.
type Distant interface {
	// Expect names the ranges that are about to be read, in order, so that they can be fetched together.
	Expect(ranges []Range)
}

// A Range is the bytes of a Source from one offset up to another.
type Range struct{ From, To int64 }

// prefetch tells a distant source which parts are needed, once the keys are known.
func (d *decoder) prefetch(order bool) {
	source, ok := d.source.(Distant)
	if !ok {
		return
	}
	var ranges []Range
	add := func(part int, needed bool) {
		if p := d.head.parts[part]; needed && p.size > 0 {
			ranges = append(ranges, Range{p.offset, p.offset + p.size})
		}
	}
	add(orderPart, order)
	interests := d.interests
	for stripe, keys := range d.head.stripes {
		if keys == 0 || keys > len(interests) {
			break
		}
		interest, part := slices.Max(interests[:keys]), firstStripePart+stripe*(1+d.head.columns)
		add(part, interest != Nothing)
		for i := range d.head.columns {
			add(part+1+i, interest != Nothing && d.needsColumn(i, interest))
		}
		interests = interests[keys:]
	}
	source.Expect(ranges)
}

func (d *decoder) needsColumn(i int, interest Interest) bool {
	return d.forOthers[i] || d.forUpdates[i] && interest == Everything
}
