package tabular

import (
	"bufio"
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/value"
)

// metrics gathers rows for Prometheus' text format, in which all samples of a metric must stand together.
// Each number in a row is a sample of the gauge deltapipe_SUBJECT_COLUMN, and the row's texts are its labels.
//
// It keeps to what node_exporter's textfile collector takes: no timestamps, no series twice,
// and the same help for a name in every file. The prefix keeps a class such as node apart from the exporter's own metrics.
type metrics struct {
	families map[string]*family
	// labelled has the field behind each label.
	labelled map[field]string
	series   map[string]bool

	// These are of the row at hand.
	labels, samples []pair
}

// A field is a column, or a member of an object in one, in the rows of one subject.
type field struct{ subject, name string }

type family struct {
	field
	lines []byte
}

type pair struct{ name, text string }

func newMetrics() *metrics {
	return &metrics{families: map[string]*family{}, labelled: map[field]string{}, series: map[string]bool{}}
}

// add takes a row. Its key, if it has one, is a label too.
func (m *metrics) add(subject, key string, cells []flow.Attr) error {
	m.labels, m.samples = m.labels[:0], m.samples[:0]
	for _, cell := range cells {
		m.split(cell.Name, cell.Value)
	}
	var labelsErr, samplesErr error
	m.labels, labelsErr = distinct(subject, m.labels)
	m.samples, samplesErr = distinct(subject, m.samples)
	if err := cmp.Or(labelsErr, samplesErr); err != nil {
		return err
	}
	labels, err := m.formatLabels(subject, key)
	if err != nil {
		return err
	}
	if m.series[subject+labels] {
		return fmt.Errorf("two rows have the labels %.200s, and Prometheus takes a series only once; add a column of text that tells them apart", labels)
	}
	m.series[subject+labels] = true
	if len(m.samples) == 0 { // as is the custom for text alone
		m.samples = append(m.samples, pair{"(info)", "1"})
	}
	for _, sample := range m.samples {
		name, source := "deltapipe_"+cleanName(subject)+"_"+cleanName(sample.name), field{subject, sample.name}
		f := m.families[name]
		if f == nil {
			f = &family{field: source}
			m.families[name] = f
		}
		if f.field != source {
			return collision(f.field, source, "metric "+name)
		}
		f.lines = fmt.Appendf(f.lines, "%s%s %s\n", name, labels, sample.text)
	}
	return nil
}

// split sorts a cell into samples and labels. An object counts as its members, and an array as text.
func (m *metrics) split(name string, v value.Value) {
	switch v.Kind() {
	case value.Absent, value.Null:
	case value.Number:
		m.samples = append(m.samples, pair{name, formatSample(string(v.JSON()))})
	case value.Bool:
		m.samples = append(m.samples, pair{name, map[string]string{"false": "0", "true": "1"}[string(v.JSON())]})
	case value.String:
		m.labels = append(m.labels, pair{name, string(jsontext.Unquote(v.JSON()))})
	case value.Object:
		for step, member := range value.Distinct(v.JSON()) {
			m.split(name+"."+step.Field, value.Of(member))
		}
	default:
		m.labels = append(m.labels, pair{name, string(v.JSON())})
	}
}

// distinct sorts pairs by name, and drops a field that was asked for twice, as by the columns cpu and cpu.load.
func distinct(subject string, pairs []pair) ([]pair, error) {
	slices.SortFunc(pairs, func(a, b pair) int { return strings.Compare(a.name, b.name) })
	pairs = slices.Compact(pairs)
	for i := 1; i < len(pairs); i++ {
		if pairs[i].name == pairs[i-1].name {
			return nil, fmt.Errorf("%.100s of %s is both a field and a path, and would have two values; leave one out, or rename it with pi", pairs[i].name, subject)
		}
	}
	return pairs, nil
}

// formatSample keeps a number's digits, unless it is too large for the parser.
func formatSample(number string) string {
	if f, _ := strconv.ParseFloat(number, 64); math.IsInf(f, 0) {
		return fmt.Sprint(f)
	}
	return number
}

func (m *metrics) formatLabels(subject, key string) (string, error) {
	var text []byte
	add := func(name, value string) {
		if value != "" { // which to Prometheus is no label
			text = fmt.Appendf(text, `,%s="%s"`, name, escapeLabel(value))
		}
	}
	add("key", key)
	for _, label := range m.labels {
		name := cleanName(label.name)
		if name == "key" && key != "" || strings.HasPrefix(name, "__") || unicode.IsDigit(rune(name[0])) {
			name = "field_" + name
		}
		if other, isTaken := m.labelled[field{subject, name}]; isTaken && other != label.name {
			return "", collision(field{subject, other}, field{subject, label.name}, "label "+name)
		}
		m.labelled[field{subject, name}] = label.name
		add(name, label.text)
	}
	if text == nil {
		return "", nil
	}
	return "{" + string(text[1:]) + "}", nil
}

// escapeLabel has only three escapes to use. A character that would drive a terminal becomes the text \uXXXX.
func escapeLabel(text string) (escaped []byte) {
	for _, r := range text {
		switch {
		case r == '\\' || r == '"':
			escaped = append(escaped, '\\', byte(r))
		case r == '\n':
			escaped = append(escaped, `\n`...)
		case r != '\t' && isUnsafe(r):
			escaped = fmt.Appendf(escaped, `\\u%04x`, r)
		default:
			escaped = utf8.AppendRune(escaped, r)
		}
	}
	return escaped
}

// cleanName joins the words of a name with _. A letter beyond ASCII becomes its code, so that such names stay apart.
func cleanName(name string) string {
	words := strings.FieldsFunc(name, func(r rune) bool { return r < utf8.RuneSelf && r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	var clean []byte
	for _, r := range strings.Join(words, "_") {
		if r < utf8.RuneSelf {
			clean = append(clean, byte(r))
		} else {
			clean = fmt.Appendf(clean, "u%04x", r)
		}
	}
	return cmp.Or(string(clean), "value")
}

// collision is an error, since numbering the names would let a series change its meaning from one run to the next.
func collision(a, b field, name string) error {
	return fmt.Errorf("%.100s of %s and %.100s of %s would both be the %.200s; leave one out, or rename it with pi", a.name, a.subject, b.name, b.subject, name)
}

func (m *metrics) print(out *bufio.Writer) {
	for _, name := range slices.Sorted(maps.Keys(m.families)) {
		fmt.Fprintf(out, "# HELP %s From deltapipe.\n# TYPE %[1]s gauge\n", name)
		out.Write(m.families[name].lines)
	}
}
