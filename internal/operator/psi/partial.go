package psi

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/operator/reduction"
	"github.com/deltapipe/deltapipe/stream"
)

// A partial result summarises one group in one share of the records. Its key is
// the group's with the share's number before the id, and its attributes are:
//
//	of        psi's arguments, so that other ones cannot misread it
//	size      the number of records
//	by        the --by values, null where there is none
//	s1, s2…   the sums for each reduced path, which are exact and never rounded
type partial struct {
	record.Record
	group  *group
	size   int
	labels []json.RawMessage
	sums   []sums
}

// sums is a summary as it is sent. The numbers that no function needs are left out.
type sums struct {
	Count    int64             `json:"count"`
	Numbers  int64             `json:"numbers"`
	Sum      exact             `json:"sum"`
	Squares  exact             `json:"squares"`
	Extremes []exact           `json:"extremes"`
	Distinct []json.RawMessage `json:"distinct"`

	seats []uint64 // of the extremes, among those of the group
}

type exact struct{ number.Number }

func (x *exact) UnmarshalJSON(text []byte) error {
	var ok bool
	if x.Number, ok = number.Parse(text); !ok {
		return fmt.Errorf("%s is not a number of up to a thousand digits", value.Preview(text))
	}
	return nil
}

// needsEveryValue returns the first of psi's arguments that cannot be computed
// from partial results, or "".
func needsEveryValue(args []string) string {
	for _, arg := range args {
		f := reduction.ParseFunc(arg[strings.LastIndexByte(arg, ',')+1:])
		if p, ranked := percentile(f.Name); ranked && 0 < p && p < 100 {
			return arg
		}
	}
	return ""
}

func (o *summariser) setUpPartials(options Options) error {
	if options.Partial == 0 && !options.Combine {
		return nil
	}
	if arg := needsEveryValue(options.Args); arg != "" {
		return fault.At(arg, strings.LastIndexByte(arg, ',')+1, "a percentile needs every value, so it has no partial result; merge the records with mu first")
	}
	o.share, o.signature = options.Partial, jsontext.Quote(strings.Join(slices.Concat(options.By, options.Args), " "))
	if options.Combine {
		o.partials = map[string]*partial{}
	}
	return nil
}

func sumsName(source int) string { return "s" + strconv.Itoa(source+1) }

func (o *summariser) partialKey(g *group) string {
	_, id := stream.SplitKey(g.key)
	return stream.JoinKey(o.class, strconv.Itoa(o.share)+":"+id)
}

func (o *summariser) partialResults(g *group) []stream.Attr {
	labels := make([][]byte, len(g.labels))
	for i := range labels {
		if labels[i] = g.label(i); labels[i] == nil {
			labels[i] = []byte("null")
		}
	}
	o.attrs = append(o.attrs[:0],
		stream.Attr{Name: "of", Value: o.signature},
		stream.Attr{Name: "size", Value: strconv.AppendInt(nil, int64(g.size), 10)},
		stream.Attr{Name: "by", Value: value.List(labels)})
	for i, of := range o.sources {
		o.attrs = append(o.attrs, stream.Attr{Name: sumsName(i), Value: g.summaries[i].spell(of)})
	}
	return o.attrs
}

func (s *summary) spell(of *source) []byte {
	text := fmt.Appendf(nil, `{"count":%d,"numbers":%d`, s.count, s.numbers)
	if of.sums {
		text = s.sum.Total().Append(append(text, `,"sum":`...))
	}
	if of.squares {
		text = s.squares.Total().Append(append(text, `,"squares":`...))
	}
	if bounds := s.extremes.bounds(); bounds != nil {
		text = fmt.Appendf(text, `,"extremes":[%v,%v]`, bounds[0], bounds[1])
	}
	if of.uniques {
		text = append(append(text, `,"distinct":`...), reduction.Sorted(s.distinct)...)
	}
	return append(text, '}')
}

// takePartial replaces what one share adds to its group.
func (o *summariser) takePartial(e *stream.Event) error {
	p := o.partials[e.Key]
	switch {
	case p != nil:
		o.enrolPartial(p, -1)
	case !e.Op.IsWhole():
		return nil
	default:
		p = &partial{}
		o.partials[e.Key] = p
	}
	if e.Op == stream.Delete {
		delete(o.partials, e.Key)
		return nil
	}
	p.Apply(e)
	_, id := stream.SplitKey(e.Key)
	if _, id, _ = strings.Cut(id, ":"); id == "" || !value.Equal(p.Attr("of"), o.signature) {
		return fmt.Errorf("%s is not a partial result of this summary; give psi --partial and psi --combine the same arguments", e.Key)
	}
	if err := p.decode(len(o.by), len(o.sources)); err != nil {
		return fmt.Errorf("cannot read the partial result %s: %w; run psi on the records themselves", e.Key, err)
	}
	p.group = o.group(stream.JoinKey(o.class, id))
	o.enrolPartial(p, 1)
	return nil
}

func (p *partial) decode(labels, sources int) (err error) {
	if p.size, err = strconv.Atoi(string(p.Attr("size"))); err != nil {
		return err
	}
	if err := json.Unmarshal(p.Attr("by"), &p.labels); err != nil {
		return err
	}
	if len(p.labels) != labels {
		return fmt.Errorf("it has %d --by values", len(p.labels))
	}
	p.sums = make([]sums, sources)
	for i := range p.sums {
		if err := json.Unmarshal(p.Attr(sumsName(i)), &p.sums[i]); err != nil {
			return err
		}
	}
	return nil
}

// enrolPartial is enrol for a whole share of a group.
func (o *summariser) enrolPartial(p *partial, sign int) {
	g := p.group
	g.size += sign * p.size
	for i, label := range p.labels {
		if !value.IsMissing(label) {
			g.countLabel(i, label, sign)
		}
	}
	for i := range p.sums {
		g.summaries[i].addSums(&p.sums[i], sign)
	}
	o.touch(g)
}

func (s *summary) addSums(part *sums, sign int) {
	s.count += int64(sign) * part.Count
	s.numbers += int64(sign) * part.Numbers
	s.sum.Add(part.Sum.Number, sign)
	s.squares.Add(part.Squares.Number, sign)
	for _, v := range part.Distinct {
		s.distinct = tallied(s.distinct, string(v), sign)
	}
	for i, extreme := range part.Extremes {
		if sign > 0 {
			part.seats = append(part.seats, s.extremes.insert(extreme.Number))
		} else {
			s.extremes.remove(part.seats[i])
		}
	}
}
