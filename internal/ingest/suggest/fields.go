package suggest

import (
	"bytes"
	"cmp"
	"hash/maphash"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A penalty says how unlike an id a field is named and shaped.
type penalty int

const (
	namedID penalty = iota
	namedCode
	namedName
	label // any other short text, or a time
	_
	chance  // prose, or a whole number, which may be unique only by chance
	measure // a measurement, a rank or a state, which is never an id
)

// A field is a path at which records have plain values.
type field struct {
	path    stream.Path
	order   int // among the record's fields
	penalty penalty
	isTime  bool
	// isCount tells that it is a whole number whose name says nothing.
	isCount bool
	// isDate tells that every record has a time here that --events can read.
	isDate bool

	// cells holds, for each version, the hash of each record's value. That of an empty value is 0.
	cells    [][]uint64
	unusable bool // a record has a container here, or a whole version lacks the field
	hasGaps  bool
}

// fieldsOf returns the fields that are likeliest to be ids, judged by a sample of the records.
func fieldsOf(records [][]byte) (fields []*field) {
	const judgedRecords, mostJudged, mostKept = 500, 2000, 30
	samples := map[string][][]byte{}
	// A table's row leaves out its empty cells, so a field that is first met in a later row goes before the one that had its place.
	place := 0
	var walk func(at stream.Path, v []byte)
	walk = func(at stream.Path, v []byte) {
		if id, isID := value.ID(v); isID && len(at) > 0 {
			name := at.String()
			place += 2
			if samples[name] == nil && len(fields) < mostJudged && id != "" {
				fields, samples[name] = append(fields, &field{path: at, order: place}), [][]byte{v}
			} else if n := len(samples[name]); n > 0 && n < 50 && id != "" {
				samples[name] = append(samples[name], v)
			}
		} else if value.KindOf(v) == value.Object && len(at) < 3 {
			for step, child := range value.Distinct(v) {
				walk(at.Child(step), child)
			}
		}
	}
	for i := 0; i < len(records); i += 1 + len(records)/judgedRecords {
		place = -min(i, 1)
		walk(nil, records[i])
	}
	for _, f := range fields {
		f.judge(samples[f.path.String()], len(fields) == 1)
		if f.penalty > namedID && len(fields) > 1 && f.numbersRows(records) {
			f.penalty = measure
		}
	}
	slices.SortStableFunc(fields, func(a, b *field) int { return cmp.Or(cmp.Compare(a.penalty, b.penalty), len(a.path)-len(b.path)) })
	return fields[:min(len(fields), mostKept)]
}

var (
	wordBreak = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(\p{Ll})(\p{Lu})`) })
	notLetter = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\PL+`) })

	idWords   = strings.Fields("id uid uuid guid oid objectid key pk identifier pid")
	codeWords = strings.Fields("code sku isbn ean fips iso slug symbol ticker serial login username email url uri path sha hash no nr number")
	nameWords = strings.Fields("name title host hostname")
	timeWords = strings.Fields("time timestamp ts date datetime at updated modified created reported epoch")
	// These tell how a record stands, and not which it is.
	measureWords = strings.Fields("rank ranking position pos place index idx row rownum count total sum amount value score points price cost size length weight age " +
		"temp temperature load level qty quantity status state phase type op action")
	// These are numbers that sort records into groups.
	groupWords = strings.Fields("year quarter month week day hour zip store shop dept station line")
)

// judge sets a field's penalty from its name and some of its values.
func (f *field) judge(samples [][]byte, isOnlyField bool) {
	name := strings.ToLower(wordBreak().ReplaceAllString(f.path[len(f.path)-1].Field, "$1 $2"))
	words := append([]string{""}, strings.Fields(notLetter().ReplaceAllString(name, " "))...)
	last := words[len(words)-1]
	some := func(test func([]byte) bool) bool { return slices.ContainsFunc(samples, test) }
	isNumber := func(v []byte) bool { return value.KindOf(v) == value.Number }
	spellsDate := !some(func(v []byte) bool { return !dateShape().Match(value.Text(v)) })
	// Only its size tells that a cell without a name is a Unix time.
	isUnixTime := last == "column" && !some(func(v []byte) bool {
		t, err := clock.FromValue(v, time.UTC)
		return err != nil || !isNumber(v) || t < 1e9*stream.Second || t > clock.Now()
	})
	switch {
	case spellsDate || isUnixTime || slices.Contains(timeWords, last) && !some(isProse):
		f.penalty, f.isTime = label, true
		f.isDate = !some(func(v []byte) bool {
			t, err := clock.FromValue(v, time.UTC)
			return err != nil || t > clock.Now() || isNumber(v) && t < 365*clock.Day
		})
		if !f.isDate && some(isFraction) {
			f.penalty = measure
		}
	case slices.Contains(idWords, last) || len(words) > 1 && words[1] == "id":
		f.penalty = namedID
	case some(isFraction) || slices.Contains(measureWords, last) && len(words) == 2 && !isOnlyField || some(isFlag):
		f.penalty = measure
	case slices.Contains(codeWords, last):
		f.penalty = namedCode
	case slices.Contains(nameWords, last):
		f.penalty = namedName
	case slices.Contains(groupWords, last) && len(words) == 2:
		f.penalty = label
	case some(isProse) || !some(func(v []byte) bool { return value.KindOf(v) == value.String }):
		f.penalty, f.isCount = chance, !some(isProse)
	default:
		f.penalty = label
	}
}

var dateShape = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\d{4}-\d\d(-\d\d|$)|\d{4}/\d\d?/\d\d?|\d\d?[/.]\d\d?[/.]\d{4}|\d\d?/\d\d?/\d\d$|\w{3}, \d\d? \w{3} \d{4})`)
})

// fractionShape matches text such as 3,5 or $1,200 or 45%, but no address or version with several dots.
var fractionShape = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[-+(]?(\p{Sc} ?[\d.,]+|[\d.,]+ ?[%\p{Sc}]|[\d,]*[.,]\d+)\)?$`)
})

func isFraction(v []byte) bool {
	return value.KindOf(v) == value.Number && bytes.ContainsAny(v, ".eE") || value.KindOf(v) == value.String && fractionShape().Match(value.Text(v))
}

func isFlag(v []byte) bool { return string(v) == "true" || string(v) == "false" }

// numbersRows reports whether a field just counts the records from 0 or 1, as a rank does.
func (f *field) numbersRows(records [][]byte) bool {
	first, err := strconv.Atoi(string(value.Text(value.Get(records[0], f.path))))
	if err != nil || first > 1 || len(records) < 3 {
		return false
	}
	for i, r := range records {
		if string(value.Text(value.Get(r, f.path))) != strconv.Itoa(first+i) {
			return false
		}
	}
	return true
}

func isProse(v []byte) bool { return len(v) > 80 }

// read fills in the cells of the next version.
func (f *field) read(records [][]byte, seed maphash.Seed) {
	cells, present := make([]uint64, len(records)), false
	for i, r := range records {
		v := value.Get(r, f.path)
		id, isID := value.ID(v)
		switch present = present || v != nil; {
		case isID && id != "":
			cells[i] = maphash.String(seed, id)
		case isID || value.IsMissing(v):
			f.hasGaps = true
		default:
			f.unusable = true
		}
	}
	f.cells, f.unusable = append(f.cells, cells), f.unusable || !present
}
