package psi

import "github.com/deltapipe/deltapipe/internal/base/number"

// extremes is a multiset of numbers that knows its least and its greatest. It is a knockout
// tournament, in which a change mostly stops after a round or two. The zero value is empty.
type extremes struct {
	numbers []number.Number // by seat
	free    []int32
	// Match 1 is the final, and match i is between matches 2i and 2i+1. The later half are the seats themselves.
	matches []match
}

// A match has the seats of its winners, counted from 1, or 0 if all its seats are free.
type match struct{ least, most int32 }

func (x *extremes) insert(n number.Number) (seat uint64) {
	if len(x.free) == 0 {
		x.grow()
	}
	taken := x.free[len(x.free)-1]
	x.free, x.numbers[taken] = x.free[:len(x.free)-1], n
	x.replay(taken, match{taken, taken})
	return uint64(taken)
}

func (x *extremes) remove(seat uint64) {
	x.free = append(x.free, int32(seat))
	x.replay(int32(seat), match{})
}

func (x *extremes) replay(seat int32, outcome match) {
	for i := len(x.matches)/2 + int(seat) - 1; outcome != x.matches[i]; i /= 2 {
		if x.matches[i] = outcome; i == 1 {
			return
		}
		outcome = x.play(outcome, x.matches[i^1], i&1 == 1)
	}
}

// play gives a tie to the left side, so that a replay with the same players has the same outcome.
func (x *extremes) play(a, b match, swapped bool) match {
	if swapped {
		a, b = b, a
	}
	if a.least == 0 {
		return b
	} else if b.least == 0 {
		return a
	}
	if x.numbers[b.least].Cmp(x.numbers[a.least]) < 0 {
		a.least = b.least
	}
	if x.numbers[b.most].Cmp(x.numbers[a.most]) > 0 {
		a.most = b.most
	}
	return a
}

// grow doubles the seats, which are all taken.
func (x *extremes) grow() {
	taken := len(x.matches) / 2
	seats := max(1, 2*taken)
	x.numbers, x.matches = append(x.numbers, make([]number.Number, seats+1-len(x.numbers))...), make([]match, 2*seats)
	for seat := int32(seats); seat > 0; seat-- {
		if int(seat) > taken {
			x.free = append(x.free, seat)
		} else {
			x.matches[seats+int(seat)-1] = match{seat, seat}
		}
	}
	for i := seats - 1; i > 0; i-- {
		x.matches[i] = x.play(x.matches[2*i], x.matches[2*i+1], false)
	}
}

// bounds returns the least and the greatest number, or nothing.
func (x *extremes) bounds() []number.Number {
	if len(x.matches) == 0 || x.matches[1].least == 0 {
		return nil
	}
	return []number.Number{x.numbers[x.matches[1].least], x.numbers[x.matches[1].most]}
}
