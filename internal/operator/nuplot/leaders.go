package nuplot

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
)

// mostCounted bounds the memory that is spent on saying how many records there were.
const mostCounted = 100_000

// leaders holds the keys with the highest peaks, best first. It can forget the
// others: the bar only rises, so a key that comes back does so with a new peak.
type leaders struct {
	top   int
	peaks []peak
	seen  map[string]bool
}

type peak struct {
	key   string
	value float64
}

func byRank(a, b peak) int {
	if order := cmp.Compare(b.value, a.value); order != 0 {
		return order
	}
	return strings.Compare(a.key, b.key)
}

func newLeaders(top int) leaders { return leaders{top: top, seen: map[string]bool{}} }

func (l *leaders) offer(key string, value float64) {
	offered := peak{key, value}
	if math.IsNaN(value) || len(l.peaks) == l.top && byRank(offered, l.peaks[l.top-1]) >= 0 {
		return
	}
	if i := slices.IndexFunc(l.peaks, func(p peak) bool { return p.key == key }); i >= 0 {
		if l.peaks[i].value >= value {
			return
		}
		l.peaks = slices.Delete(l.peaks, i, i+1)
	}
	i, _ := slices.BinarySearchFunc(l.peaks, offered, byRank)
	l.peaks = slices.Insert(l.peaks, i, offered)
	l.peaks = l.peaks[:min(len(l.peaks), l.top)]
}

// keys are sorted by name, so that a change of rank does not swap colours.
func (l *leaders) keys() (keys []string) {
	for _, p := range l.peaks {
		keys = append(keys, p.key)
	}
	slices.Sort(keys)
	return keys
}

func (l *leaders) count(key string) {
	if len(l.seen) <= mostCounted {
		l.seen[key] = true
	}
}

// outOf says how many keys competed, or is empty if they all lead.
func (l *leaders) outOf() string {
	switch {
	case len(l.seen) > mostCounted:
		return "over " + strconv.Itoa(mostCounted)
	case len(l.seen) > len(l.peaks):
		return strconv.Itoa(len(l.seen))
	}
	return ""
}
