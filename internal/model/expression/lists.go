package expression

import (
	"iter"
	"slices"
	"unicode/utf8"

	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// Arrays and objects stay JSON text, and are read in place.

// elements yields nothing for a value that is no array.
func elements(array datum) iter.Seq[datum] {
	return func(yield func(datum) bool) {
		if array.Kind() != value.Array {
			return
		}
		for _, element := range value.Children(array.JSON()) {
			if !yield(datum{Value: value.Of(element)}) {
				return
			}
		}
	}
}

// array reads an argument, as text and number do.
func (s *site) array(i int) datum {
	if s.args[i].Kind() != value.Array && !s.args[i].IsMissing() {
		return s.misfit("; it takes a list")
	}
	return s.args[i]
}

// A listing builds an array.
type listing struct {
	site *site
	text []byte
}

func (l *listing) add(d datum) {
	v := l.site.x.plain(d)
	if v.IsMissing() {
		v = value.NullValue
	}
	l.site.spend(2 * (scanBytes + v.Size())) // append leaves as much again behind
	l.text = v.AppendJSON(append(l.text, ','))
}

func (l *listing) close() datum {
	if len(l.text) == 0 {
		return datum{Value: value.Of([]byte("[]"))}
	}
	l.text[0] = '['
	return datum{Value: value.Of(append(l.text, ']'))}
}

func (s *site) listOf(all iter.Seq[datum]) datum {
	list := listing{site: s}
	for d := range all {
		list.add(d)
	}
	return list.close()
}

func object(s *site) datum {
	fields := value.NewBuilder(value.Object, 0)
	for field := range slices.Chunk(s.args, 2) {
		name, _ := s.x.spelled(field[0])
		s.spend(keptCost + 2*(len(name)+field[1].Size()))
		fields.Add(stream.Step{Field: string(name)}, s.x.plain(field[1]).JSON())
	}
	return datum{Value: value.Of(value.Canonical(fields.Close()))}
}

// span is from..through.
func span(s *site) datum {
	from, through := truncated(s.number(0)), truncated(s.number(1))
	s.spend(int(max(0, min(through.Sub(from).Float64(), 1<<26))) * scanBytes)
	list := listing{site: s}
	for n := from; n.Cmp(through) <= 0; n = n.Add(one) {
		list.add(s.fromNumber(n))
	}
	return list.close()
}

// member reads a field, or a position that counts from 1, or back from -1.
func member(s *site) datum {
	container, step := s.args[0], s.args[1]
	if container.Kind() == value.Object {
		name, _ := s.x.spelled(step)
		return datum{Value: value.Of(value.Field(container.JSON(), borrow(name)))}
	}
	if n, isNumber := step.number(); isNumber {
		if position, isWhole := n.Int64(); isWhole {
			return elementAt(container, int(position))
		}
	}
	return datum{}
}

func elementAt(array datum, position int) datum {
	if position < 0 && array.Kind() == value.Array {
		position += value.Count(array.JSON()) + 1
	}
	for element := range elements(array) {
		position--
		if position == 0 {
			return element
		}
	}
	return datum{}
}

// slice returns the elements or characters from one position through another.
func slice(s *site) datum {
	bounds := func(length int) (start, end int) {
		from, through := s.integerOr(1, 1), s.integerOr(2, length)
		if from < 0 {
			from += length + 1
		}
		if through < 0 {
			through += length + 1
		}
		start = max(0, min(from-1, length))
		return start, max(start, min(through, length))
	}
	switch {
	case s.args[0].IsMissing():
		return datum{}
	case s.args[0].Kind() == value.Array:
		start, end := bounds(value.Count(s.args[0].JSON()))
		return s.between(s.args[0], start, end)
	}
	characters := s.characters()
	start, end := bounds(characters.count)
	return s.part(characters, start, end)
}

// between returns the elements that follow position start, through position end.
func (s *site) between(array datum, start, end int) datum {
	list, position := listing{site: s}, 0
	for element := range elements(array) {
		position++
		if position > start && position <= end {
			list.add(element)
		}
	}
	return list.close()
}

func length(s *site) datum {
	if v := s.args[0].Unwrapped(); v.Kind() >= value.Array {
		return whole(value.Count(v.JSON()))
	}
	return whole(utf8.RuneCountInString(s.text(0)))
}

func reverse(s *site) datum {
	if s.args[0].Kind() == value.String {
		runes := []rune(s.characters().text)
		slices.Reverse(runes)
		return s.fromText(string(runes))
	}
	var all []datum
	for element := range elements(s.array(0)) {
		s.spend(keptCost)
		all = append(all, element)
	}
	slices.Reverse(all)
	return s.listOf(slices.Values(all))
}

func uniq(s *site) datum {
	list, seen := listing{site: s}, map[string]bool{}
	for element := range elements(s.array(0)) {
		s.spend(keptCost)
		if key := string(element.AppendKey(nil)); !seen[key] {
			seen[key] = true
			list.add(element)
		}
	}
	return list.close()
}

func concat(s *site) datum {
	list := listing{site: s}
	for i := range s.args {
		for element := range elements(s.array(i)) {
			list.add(element)
		}
	}
	return list.close()
}

func flatten(s *site) datum {
	list := listing{site: s}
	list.addFlat(s.array(0))
	return list.close()
}

func (l *listing) addFlat(array datum) {
	l.site.spend(array.Size() / scanBytes)
	for element := range elements(array) {
		if element.Kind() == value.Array {
			l.addFlat(element)
		} else {
			l.add(element)
		}
	}
}

// fields returns an object's names or values, in the order of the names.
func (s *site) fields(names bool) datum {
	if s.args[0].Kind() != value.Object {
		return s.misfit("; it takes an object")
	}
	list := listing{site: s}
	for step, field := range value.Children(value.Canonical(s.args[0].JSON())) {
		if names {
			list.add(s.fromText(step.Field))
		} else {
			list.add(datum{Value: value.Of(field)})
		}
	}
	return list.close()
}
