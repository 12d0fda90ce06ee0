package flow

// A shape is the names of a whole record, and what a Table makes of them. The records
// of a stream mostly share a few, so that need not be worked out for each.
type shape struct {
	names []string
	kept  []keptField
	traits
}

// A keptField is a place among an event's fields, and the name that the record gets for it.
type keptField struct {
	place int
	name  string
}

// replace makes r a whole record.
func (t *Table) replace(r *Record, e *Event) {
	if len(e.Set) == 0 || len(e.Set) > longRecord {
		t.replaceByName(r, e)
		return
	}
	last := e.Set[len(e.Set)-1].Name
	s := &t.shapes[uint(len(e.Set)+5*len(last))%uint(len(t.shapes))]
	if !s.fits(e.Set) {
		t.replaceByName(r, e)
		t.learn(s, r, e)
		return
	}
	r.attrs, r.index, r.traits = resized(r.attrs, len(s.kept)), nil, s.traits
	for i, kept := range s.kept {
		r.attrs[i].Name = kept.name
		r.attrs[i].Value.Set(e.Set[kept.place].Points[0].Value)
	}
}

func (t *Table) replaceByName(r *Record, e *Event) {
	if t.keepsRest {
		r.empty(len(e.Set))
	} else {
		r.empty(min(len(e.Set), len(t.selectors)))
	}
	t.set(r, e.Set)
	t.survey(r)
}

func (s *shape) fits(fields []Field) bool {
	if len(fields) != len(s.names) {
		return false
	}
	for i, name := range s.names {
		if !identical(name, fields[i].Name) {
			return false
		}
	}
	return true
}

// learn makes s the shape of an event, which has just made r.
func (t *Table) learn(s *shape, r *Record, e *Event) {
	s.names, s.kept, s.traits = s.names[:0], s.kept[:0], r.traits
	for i := range e.Set {
		s.names = append(s.names, e.Set[i].Name)
		if u := t.of(e.Set[i].Name); t.keepsRest || u.routes != nil {
			s.kept = append(s.kept, keptField{i, u.name})
		}
	}
	if len(s.kept) != len(r.attrs) { // it repeats a name
		s.names = s.names[:0]
	}
}
