package suggest

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/ingest/extract"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// parents gives nested rows the plain fields of their parent, which may be a part of their id.
type parents struct {
	names  map[string]bool // of all that were given
	list   stream.Path     // the last that was met
	fields []value.Member  // of its parent
	// above is the array that holds that parent, and siblings are its elements.
	above    stream.Path
	siblings []value.Member
}

// addTo returns a row with its parent's fields, under the names that --id has for them.
func (p *parents) addTo(document []byte, at extract.Place, row []byte) []byte {
	n := len(at.Path)
	if n < 2 || at.Path[n-1].Position > 0 || at.Path[n-2].Position == 0 || !at.Inside {
		return row
	}
	if p.siblings == nil || !slices.Equal(p.above, at.Path[:n-2]) {
		p.above = at.Path[:n-2]
		p.siblings = value.Members(value.Get(document, p.above))
	}
	if !slices.Equal(p.list, at.Path) {
		p.list = at.Path
		p.fields = slices.DeleteFunc(value.Members(p.siblings[at.Path[n-2].Position-1].Value), func(m value.Member) bool { return value.KindOf(m.Value) >= value.Array })
	}
	var added, shadowed []value.Member
	for _, field := range p.fields {
		if value.Field(row, field.Step.Field) == nil {
			added = append(added, field)
		} else {
			shadowed = append(shadowed, field)
		}
	}
	if len(shadowed) > 0 && value.Field(row, extract.ParentField) == nil {
		added = append(added, value.Member{Step: stream.Step{Field: extract.ParentField}, Value: value.Join(value.Object, shadowed)})
	}
	for _, field := range added {
		p.names[field.Step.Field] = true
	}
	return value.Join(value.Object, append(added, value.Members(row)...))
}

// offerColumns makes the offers for parallel arrays, as the converter will give them.
func (s *study) offerColumns(at stream.Path) []string {
	if s.Records != "" || s.Through != "" {
		return nil
	}
	var versions [][][]byte
	for _, documents := range s.versions {
		var records [][]byte
		for _, document := range documents {
			for _, columns := range value.Find(document.Value, at) {
				records = append(records, transpose(columns)...)
			}
		}
		if len(records) == 0 {
			return nil
		}
		versions = append(versions, records)
	}
	s.more = ""
	clear(s.inherited)
	return s.offerPaths(extract.Transposing(at)+" ", versions)
}

func transpose(columns []byte) (records [][]byte) {
	var rows [][]value.Member
	for name, column := range value.Children(columns) {
		for step, cell := range value.Children(column) {
			if step.Position == 0 || step.Position > mostStudied {
				break
			} else if step.Position > len(rows) {
				rows = append(rows, nil)
			}
			rows[step.Position-1] = append(rows[step.Position-1], value.Member{Step: name, Value: cell})
		}
	}
	for _, row := range rows {
		records = append(records, value.Join(value.Object, row))
	}
	return records
}
