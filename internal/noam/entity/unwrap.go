package entity

import (
	"errors"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/header"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// An Unwrap writes the data of the valid entities as plain records.
type Unwrap struct {
	data, invalidated *record.Selector
	watch             *record.Watch
	entities          record.Table // without their relations and copies
	mirror            *record.Mirror
	out               stream.Sink
}

// NewUnwrap returns an Unwrap that writes to out.
func NewUnwrap(out stream.Sink) (*Unwrap, error) {
	data, err1 := record.ParseSelector("data")
	invalidated, err2 := record.ParseSelector("invalidated")
	if err := errors.Join(err1, err2); err != nil {
		return nil, err
	}
	return &Unwrap{data, invalidated, record.NewWatch(data, invalidated), record.Table{}, record.NewMirror(out), out}, nil
}

func (u *Unwrap) Write(e *stream.Event) error {
	if e.Op == stream.Begin { // plain records have no dates to lack
		e = e.Clone()
		e.Extra = slices.DeleteFunc(e.Extra, func(field stream.Attr) bool { return field.Name == header.Undated })
	}
	if !e.Op.HasKey() {
		return u.out.Write(e)
	}
	if e = u.watch.Narrow(e); e == nil {
		return nil
	}
	r := u.entities.Apply(e)
	if r == nil || e.Op == stream.Delete {
		return u.mirror.Delete(e.Time, e.Key)
	}
	invalidated, err := u.invalidated.Read(r)
	if err != nil {
		return err
	}
	attrs, err := u.outOfData(r)
	switch {
	case err != nil:
		return err
	case attrs == nil || value.KindOf(invalidated) != value.Bool:
		return notAnEntity(r.Key, errors.New("it lacks data or invalidated"))
	case string(invalidated) == "true":
		return u.mirror.Delete(e.Time, e.Key)
	}
	return u.mirror.Follow(e, e.Key, attrs)
}

// outOfData undoes underData. It returns nil if there is no data.
func (u *Unwrap) outOfData(r *record.Record) (attrs []stream.Attr, err error) {
	for _, attr := range r.Attrs() {
		switch record.TopField(attr.Name) {
		case "":
			whole, err := u.data.Read(r)
			if whole == nil {
				return nil, err
			}
			return record.Fields(whole), nil
		case "data":
			attrs = append(attrs, stream.Attr{Name: strings.TrimPrefix(attr.Name[len("data"):], "."), Value: attr.Value})
		}
	}
	return attrs, nil
}
