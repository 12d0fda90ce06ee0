package stream

import (
	"bytes"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
)

// This file is the fast path for lines spelled as a Writer spells them. It
// gives up on anything else, and decodeAny then decides.

const unusual = -1

// decodeUsual reads the line at the start of text, and returns its end or unusual.
func (d *Decoder) decodeUsual(text []byte) int {
	e := &d.event
	e.reset()
	t, op, i := scanHead(text)
	if i == unusual || op == Begin {
		return unusual
	}
	e.Time, e.Op, e.source.rest = t, op, i
	if op.HasKey() {
		if i = d.usualKey(text, i); i == unusual {
			return unusual
		}
		e.source.rest = i
		if op != Delete && hasAt(text, i, `,"set":{`) {
			if i = d.usualSet(text, i+len(`,"set":{`)); i == unusual {
				return unusual
			}
		}
		if op == State && hasAt(text, i, `,"version":`) { // as a database's checkpoint has
			start := i + len(`,"version":`)
			end, ok := jsontext.ScanNumber(text, start)
			if !ok {
				return unusual
			}
			e.Extra, i = append(e.Extra, Attr{"version", text[start:end:end]}), end
		}
	}
	if !hasAt(text, i, "}") {
		return unusual
	}
	e.source.line, e.source.time, e.source.op, e.source.key = text[:i+1], t, op, e.Key
	return i + 1
}

func hasAt(text []byte, i int, literal string) bool {
	return i+len(literal) <= len(text) && string(text[i:i+len(literal)]) == literal
}

// Peek returns the time and op of a line that a Writer wrote, and checks
// nothing after them. ok is false for a line in any other form.
func Peek(line []byte) (t Time, op Op, ok bool) {
	t, op, end := scanHead(line)
	return t, op, end != unusual
}

func scanHead(text []byte) (t Time, op Op, end int) {
	const commonest = `{"t":1234567890,"op":"update"`
	if len(text) >= len(commonest) && string(text[:5]) == commonest[:5] && string(text[15:29]) == commonest[15:] {
		if first, second, rest := text[5]-'1', text[6]-'0', word(text, 7); first <= 8 && second <= 9 && markNonDigits(rest) == 0 {
			return Time((uint64(first+1)*10+uint64(second))*1e8+eightDigits(rest)) * Second, Update, len(commonest)
		}
	}
	return scanAnyHead(text)
}

func scanAnyHead(text []byte) (t Time, op Op, end int) {
	start := len(`{"t":`)
	if !hasAt(text, 0, `{"t":`) {
		return 0, 0, unusual
	}
	negative := hasAt(text, start, "-")
	if negative {
		start++
	}
	t, i := scanSeconds(text, start)
	if i == start || !hasAt(text, i, `,"op":"`) || text[start]-'1' > 8 && !isZeroWhole(text[start:]) {
		return 0, 0, unusual
	}
	if negative {
		t = -t
	}
	if t < MinTime || t > MaxTime {
		return 0, 0, unusual
	}
	i += len(`,"op":"`)
	for op := Begin; op <= End; op++ {
		if name := opNames[op]; hasAt(text, i, name) && hasAt(text, i+len(name), `"`) {
			return t, op, i + len(name) + 1
		}
	}
	return 0, 0, unusual
}

func isZeroWhole(number []byte) bool { return number[0] == '0' && number[1]-'0' > 9 }

var seed = maphash.MakeSeed()

// usualKey reads a key with no escapes. Keys that come again soon are kept, already checked,
// in a table of fixed size. One that is met for the first time leaves only its tag.
func (d *Decoder) usualKey(text []byte, i int) int {
	if !hasAt(text, i, `,"key":"`) {
		return unusual
	}
	i += len(`,"key":"`)
	n := bytes.IndexByte(text[i:], '"')
	if n <= 0 {
		return unusual
	}
	key := text[i : i+n]
	hash := maphash.Bytes(seed, key)
	pair, tags, tag := &d.keys[hash%uint64(len(d.keys))], &d.keyTags[hash%uint64(len(d.keys))], uint8(hash>>56)
	way := 0
	if tags[0] != tag {
		way = 1
	}
	if tags[way] == tag && pair[way] == string(key) {
		d.event.Key = pair[way]
		return i + n + 1
	}
	d.event.Key = string(key)
	if _, _, err := jsontext.Scan(text[i-1:i+n+1], 0); err != nil || bytes.IndexByte(key, '\\') >= 0 || !ValidKey(d.event.Key) {
		return unusual
	}
	if tags[way] == tag {
		pair[way] = d.event.Key
	} else {
		tags[rand.Uint32()%2] = tag // either may make way
	}
	return i + n + 1
}

func (d *Decoder) usualSet(text []byte, i int) int {
	if hasAt(text, i, "}") {
		return i + 1
	}
	for {
		if i = d.shortNumbers(text, i); text[i-1] == '}' {
			return i
		}
		name, start := d.usualName(text, i)
		if start == unusual {
			return unusual
		}
		end, spaced, err := jsontext.Scan(text, start)
		if err != nil || spaced || end == len(text) || text[end] != ',' && text[end] != '}' {
			return unusual
		}
		if n := len(d.event.Set); n == cap(d.event.Set) && n >= wideSet {
			d.event.Set = slices.Grow(d.event.Set, 1+countMembers(text, end))
		}
		d.event.Set = append(d.event.Set, Attr{name, text[start:end:end]})
		if i = end + 1; text[end] == '}' {
			return i
		}
	}
}

// wideSet is where growing a list of attributes step by step starts to waste much memory.
const wideSet = 1024

// countMembers counts the well-formed members that follow the one that ends at text[i].
func countMembers(text []byte, i int) (n int) {
	for ; hasAt(text, i, `,"`); n++ {
		colon, _, err := jsontext.Scan(text, i+1)
		if err != nil || !hasAt(text, colon, ":") {
			break
		}
		if i, _, err = jsontext.Scan(text, colon+1); err != nil {
			break
		}
	}
	return n
}

// shortNumbers reads attributes for as long as they have a short name that was
// seen before and a plain number. It stops after the brace or a comma. The loop
// makes no call, which lets the compiler keep it in registers.
func (d *Decoder) shortNumbers(text []byte, i int) int {
	room := d.event.Set[:cap(d.event.Set)]
	count := len(d.event.Set)
	for count < len(room) && i+slack < len(text) {
		ahead := (*[slack]byte)(text[i : i+slack])
		short, n := shortNameOf(word(ahead[:], 1), word(ahead[:], 9))
		slot := &d.shortNames[short.hash()%uint64(len(d.shortNames))]
		if ahead[0] != '"' || slot.spelled != short || slot.name == "" {
			break
		}
		number := (*[16]byte)(ahead[1+n : 17+n])
		others := nonDigits(number) | 1<<15
		whole := bits.TrailingZeros32(others) & 15
		point := (uint32(number[whole]^'.') - 1) >> 31 // 1 or 0, without a branch
		end := bits.TrailingZeros32(others&(others-point)|1<<15) & 15
		last := number[end]
		if last != ',' && last != '}' || whole == 0 || end == whole+1 || whole > 1 && number[0] == '0' {
			break
		}
		attr := &room[count]
		attr.Name, attr.Value = slot.name, number[:end:end]
		count++
		if i += n + end + len(`",`); last == '}' {
			break
		}
	}
	d.event.Set = d.event.Set[:count]
	return i
}

// A nameEntry remembers an attribute name by its spelling.
type nameEntry[Spelling any] struct {
	spelled Spelling
	name    string
}

// usualName reads `"name":` and returns the offset of the value.
func (d *Decoder) usualName(text []byte, i int) (string, int) {
	if !hasAt(text, i, `"`) {
		return "", unusual
	}
	var short shortName
	n := 0
	if len(text)-i >= slack {
		short, n = shortNameOf(word(text, i+1), word(text, i+9))
		if slot := &d.shortNames[short.hash()%uint64(len(d.shortNames))]; slot.spelled == short && slot.name != "" {
			return slot.name, i + 1 + n
		}
	}
	end, _, err := jsontext.Scan(text, i)
	if err != nil || !hasAt(text, end, ":") {
		return "", unusual
	}
	spelled := text[i:end]
	slot := &d.names[maphash.Bytes(seed, spelled)%uint64(len(d.names))]
	if slot.spelled != string(spelled) {
		quoted := string(spelled)
		name := quoted[1 : len(quoted)-1]
		if !isBareName(name) {
			name = string(jsontext.Unquote(spelled))
			if canonical, err := attrName(name); err != nil || canonical != name || jsontext.HasHalfPair(spelled) {
				return "", unusual
			}
		}
		slot.spelled, slot.name = quoted, name
	}
	if n == len(spelled) { // it is short, and holds no colon
		d.shortNames[short.hash()%uint64(len(d.shortNames))] = nameEntry[shortName]{short, slot.name}
	}
	return slot.name, end + 1
}
