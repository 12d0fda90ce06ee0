package replicate

import (
	"maps"
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/store/valuehash"
	"github.com/deltapipe/deltapipe/stream"
)

// keepIgnored adds to wanted the parts of stored that are not in visible. A field that wanted has, as when pi has made one of that name, is the stream's.
func keepIgnored(stored, visible, wanted []byte) (merged []byte, ok bool) {
	kind := value.KindOf(stored)
	switch {
	case value.Equal(visible, wanted):
		return stored, true
	case value.Equal(stored, visible) || kind != value.KindOf(wanted):
		return wanted, true
	case kind == value.Array:
		return keepIgnoredInList(value.Members(stored), value.Members(visible), value.Members(wanted))
	}
	seen, hidden := map[stream.Step][]byte{}, map[stream.Step][]byte{}
	for _, member := range value.Members(visible) {
		seen[member.Step] = member.Value
	}
	members := value.Members(wanted)
	for _, member := range value.Members(stored) {
		hidden[member.Step] = member.Value
	}
	for i, member := range members {
		if was := seen[member.Step]; was != nil {
			if members[i].Value, ok = keepIgnored(hidden[member.Step], was, member.Value); !ok {
				return nil, false
			}
		}
		delete(hidden, member.Step)
	}
	for _, member := range value.Members(stored) {
		if hidden[member.Step] != nil && seen[member.Step] == nil {
			members = append(members, member)
		}
	}
	return value.Join(value.Object, members), true
}

// keepIgnoredInList lets an element's ignored fields follow it when it moves. Those that have changed must stay in order.
func keepIgnoredInList(stored, visible, wanted []value.Member) (merged []byte, ok bool) {
	if len(stored) != len(visible) { // whole elements are ignored
		return nil, false
	}
	places := map[uint64][]int{}
	for i, element := range visible {
		hash := valuehash.Of(element.Value)
		places[hash] = append(places[hash], i)
	}
	var changed []int
	for i, element := range wanted {
		hash := valuehash.Of(element.Value)
		if same := places[hash]; len(same) > 0 {
			places[hash] = same[1:]
			if wanted[i].Value, ok = keepIgnored(stored[same[0]].Value, visible[same[0]].Value, element.Value); !ok {
				return nil, false
			}
		} else {
			changed = append(changed, i)
		}
	}
	left := slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Values(places))...)))
	if len(left) > 0 && len(changed) > 0 && len(left) != len(changed) {
		return nil, false
	}
	for n := range min(len(left), len(changed)) {
		from, to := left[n], &wanted[changed[n]]
		if to.Value, ok = keepIgnored(stored[from].Value, visible[from].Value, to.Value); !ok {
			return nil, false
		}
	}
	return value.Join(value.Array, wanted), true
}
