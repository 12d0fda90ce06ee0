package table

import (
	"slices"
	"strings"
	"unicode"
)

// A word is a run of characters, with the places of its first and of the one after its last.
type word struct{ start, end int }

func (w word) overlaps(other word) bool { return w.start < other.end && other.start < w.end }

func wordsOf(line []rune) (words []word) {
	for i, r := range line {
		switch last := len(words) - 1; {
		case unicode.IsSpace(r):
		case last >= 0 && words[last].end == i:
			words[last].end++
		default:
			words = append(words, word{i, i + 1})
		}
	}
	return words
}

// An alignment is where the header has the names of a table that is laid out with spaces, as ps and df print theirs.
type alignment []word

// findAlignment takes the first line for the header. Two words with one space
// between them are one name, as in "Mounted on", unless the rows are parted there too.
func findAlignment(sample string) (names alignment) {
	const mostLines, mostNames = 100, 200
	var lines [][]word
	for line := range strings.Lines(sample) {
		if words := wordsOf([]rune(line)); len(words) > 0 && len(lines) < mostLines {
			lines = append(lines, words)
		}
	}
	if len(lines) == 0 || len(lines[0]) > mostNames {
		return nil
	}
	// Cells with one space between them, and no padding, stand under nothing in particular.
	allFit := !slices.ContainsFunc(lines, func(words []word) bool { return len(words) != len(lines[0]) })
	for i, w := range lines[0] {
		if i > 0 && !allFit && w.start == lines[0][i-1].end+1 && !areParted(lines[1:], w) {
			names[len(names)-1].end = w.end
		} else {
			names = append(names, w)
		}
	}
	return names
}

// areParted reports whether half of the rows that have a word of their own under a name have a space before that name.
func areParted(rows [][]word, name word) bool {
	gap, parted, joined := word{name.start - 1, name.start}, 0, 0
	for _, words := range rows {
		switch {
		case !slices.ContainsFunc(words, func(w word) bool { return w.overlaps(name) && !w.overlaps(word{0, gap.start}) }):
		case slices.ContainsFunc(words, func(w word) bool { return w.start < gap.start && w.overlaps(gap) }):
			joined++
		default:
			parted++
		}
	}
	return parted > 0 && parted >= joined
}

// split returns a line's cells, or nil if it does not fit.
func (a alignment) split(text string) (cells []string) {
	line := []rune(text)
	words := wordsOf(line)
	first, second := a.byCount, a.byPlace
	if a.isRoomy() {
		first, second = second, first
	}
	places := first(words)
	if places == nil {
		places = second(words)
	}
	for _, w := range places {
		cells = append(cells, string(line[w.start:w.end]))
	}
	return cells
}

// isRoomy reports whether the columns are padded as kubectl and docker do it, whose cells may be empty or hold spaces.
func (a alignment) isRoomy() bool {
	for i := 1; i < len(a); i++ {
		if a[i].start-a[i-1].end < 2 {
			return false
		}
	}
	return true
}

// byCount gives each column a word, and the last one the rest. A wide cell
// pushes the later ones to the right, but a word to the left of its name shows a cell with a space in it.
func (a alignment) byCount(words []word) []word {
	last := len(a) - 1
	if len(words) < len(a) || len(words) > len(a) && words[last].start < a[last].start {
		return nil
	}
	return append(slices.Clone(words[:last]), word{words[last].start, words[len(words)-1].end})
}

// byPlace gives each word to the name that it stands under, or else to the cell that it continues.
func (a alignment) byPlace(words []word) []word {
	cells, column := make([]word, len(a)), -1
	for i, w := range words {
		under := slices.IndexFunc(a, w.overlaps)
		continues := i > 0 && (w.start == words[i-1].end+1 || column == len(a)-1)
		switch {
		case under >= 0 && under+1 < len(a) && w.overlaps(a[under+1]):
			return nil
		case under > column:
			column, cells[under] = under, w
		case continues:
			cells[column].end = w.end
		default:
			return nil
		}
	}
	return cells
}
