package flow

import (
	"encoding/binary"
	"slices"

	"github.com/deltapipe/deltapipe/stream"
)

// A Snapshot is a Sink that finds the live records, to write them as a checkpoint. It only packs the
// events, and puts each record together as it is written. So it is for a bounded stream. The zero value is ready to use.
type Snapshot struct {
	packer packer
	events pile
	// latest has the place of each live record's last event. That of an update is followed by the place of the one before.
	latest  ByID[place]
	created []ID
}

// A place is the number of a piece, from 1, and an offset in it.
type place struct{ piece, offset uint32 }

// Take notes an event.
func (s *Snapshot) Take(e *Event) error {
	if !e.Op.HasKey() {
		return nil
	}
	latest := s.latest.At(e.ID)
	if e.Op == stream.Delete {
		*latest = place{}
		return nil
	}
	piece, before := s.events.last(), *latest
	*latest = place{uint32(len(s.events.pieces)), uint32(len(*piece))}
	if e.Op.IsWhole() {
		before, s.created = place{}, append(s.created, e.ID)
	}
	*piece = s.packer.pack(binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(*piece, before.piece), before.offset), e, 0)
	return nil
}

// Write gives a sink a state line for each record, and empties s. They are in key order, unless the sink ignores that.
// keys has numbered the events, and isAll tells that no other lines will follow.
func (s *Snapshot) Write(t stream.Time, keys *Keys, isAll bool, out Sink) error {
	slices.Sort(s.created)
	live := slices.DeleteFunc(slices.Compact(s.created), func(id ID) bool { return s.latest[id] == place{} })
	if !IgnoresOrder(out) {
		SortByKey(live, keys.Key)
	}
	r := restorer{pieces: s.events.pieces, unpacker: unpacker{names: s.packer.takeNames()}}
	s.events, s.created = pile{}, nil
	for _, id := range live {
		e := r.restore(s.latest[id], t)
		e.Op, e.ID, e.Key, e.IsOnly, e.Extra = stream.State, id, keys.Key(id), isAll, nil
		if err := out.Take(e); err != nil {
			return err
		}
	}
	return nil
}

// A restorer puts the records of a Snapshot together.
type restorer struct {
	pieces [][]byte
	unpacker
	events  [][]byte
	record  Record
	builder Builder
}

// restore returns an event that sets all of a record at a time, given the place of its last one.
func (r *restorer) restore(at place, t stream.Time) *Event {
	r.events = r.events[:0]
	for at != (place{}) {
		data := r.pieces[at.piece-1][at.offset:]
		r.events, at = append(r.events, data[8:]), place{binary.LittleEndian.Uint32(data), binary.LittleEndian.Uint32(data[4:])}
	}
	for _, data := range slices.Backward(r.events) {
		r.data, r.at = data, 0
		r.record.Apply(r.unpack())
	}
	return r.builder.Whole(t, stream.State, 0, "", r.record.attrs)
}
