package rows

import (
	"slices"
	"strconv"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/value"
)

// An assembler puts attributes such as load.MAX and load.MIN together into fields.
// Records mostly share a few lists of names, so it keeps templates for those.
type assembler struct {
	templates map[string]*template // by the names, a line each
	scratch   flow.Scratch
	text      []byte
}

// A template has the fields that attributes with some names make. It has none if that depends on the values too.
type template struct {
	isMade bool
	fields []fieldTemplate
}

// A fieldTemplate is text with holes. Each piece but the last is followed by the value of an attribute.
type fieldTemplate struct {
	name   string
	pieces [][]byte
	attrs  []int
}

// appendFields appends a record's fields in canonical form. They are valid until the next call.
func (a *assembler) appendFields(dst []flow.Attr, r *flow.Record) ([]flow.Attr, error) {
	attrs := r.Attrs()
	fields := a.templateFor(attrs)
	if fields == nil {
		return a.assemble(dst, r.Key, attrs)
	}
	a.text = a.text[:0]
	for _, f := range fields {
		if len(f.pieces[0]) == 0 { // it is one attribute
			dst = append(dst, flow.Attr{Name: f.name, Value: canonical(attrs[f.attrs[0]].Value)})
			continue
		}
		start := len(a.text)
		for i, place := range f.attrs {
			a.text = canonical(attrs[place].Value).AppendJSON(append(a.text, f.pieces[i]...))
		}
		a.text = append(a.text, f.pieces[len(f.attrs)]...)
		dst = append(dst, flow.Attr{Name: f.name, Value: value.Of(a.text[start:])})
	}
	return dst, nil
}

func (a *assembler) assemble(dst []flow.Attr, key string, attrs []flow.Attr) ([]flow.Attr, error) {
	fields, err := a.scratch.Spell(key, attrs).Fields()
	for _, f := range fields {
		dst = append(dst, flow.Attr{Name: f.Name, Value: canonical(value.Of(f.Value))})
	}
	return dst, err
}

// templateFor makes a template only for names that come a second time, since names can be ids.
func (a *assembler) templateFor(attrs []flow.Attr) []fieldTemplate {
	const mostAttrs, mostTemplates = 256, 1000
	if len(attrs) > mostAttrs {
		return nil
	}
	a.text = a.text[:0]
	for i := range attrs {
		a.text = append(append(a.text, attrs[i].Name...), '\n')
	}
	t := a.templates[string(a.text)]
	if t == nil {
		if a.templates == nil || len(a.templates) == mostTemplates {
			a.templates = map[string]*template{}
		}
		a.templates[string(a.text)] = &template{}
		return nil
	}
	if !t.isMade {
		t.isMade, t.fields = true, a.makeTemplate(attrs)
	}
	return t.fields
}

// makeTemplate assembles a record whose values are their own places. One that is then missing lay under another,
// as any may lie under the whole record, which has no name.
func (a *assembler) makeTemplate(attrs []flow.Attr) (fields []fieldTemplate) {
	numbered := slices.Clone(attrs)
	for i := range numbered {
		numbered[i].Value = value.Int(int64(i))
	}
	assembled, err := a.assemble(nil, "", numbered)
	holes := 0
	for _, field := range assembled {
		f := cutAtNumbers(field.Value.Clone().JSON())
		f.name, holes = field.Name, holes+len(f.attrs)
		fields = append(fields, f)
	}
	if err != nil || holes < len(attrs) || slices.ContainsFunc(attrs, func(attr flow.Attr) bool { return attr.Name == "" }) {
		return nil
	}
	return fields
}

func cutAtNumbers(text []byte) (f fieldTemplate) {
	start := 0
	for i := 0; i < len(text); {
		switch {
		case text[i] == '"':
			i = jsontext.Skip(text, i)
		case text[i]-'0' <= 9:
			end := jsontext.Skip(text, i)
			place, _ := strconv.Atoi(string(text[i:end])) // makeTemplate has written it
			f.pieces, f.attrs = append(f.pieces, text[start:i]), append(f.attrs, place)
			start, i = end, end
		default:
			i++
		}
	}
	f.pieces = append(f.pieces, text[start:])
	return f
}
