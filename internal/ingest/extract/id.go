package extract

import (
	"fmt"
	"path"
	"strings"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// partUse tells a part of a compound id that some records leave out from a path that is wrong.
type partUse struct {
	// present holds the parts that a record of this input has, and lacking the first record without each.
	present []bool
	lacking []*found
}

// checkParts refuses an input in which no record has some part of the id.
func (x *Extractor) checkParts() error {
	for i, f := range x.parts.lacking {
		if f != nil && !x.parts.present[i] && !x.isTable {
			_, err := x.require(x.ids[i], "id", *f)
			return fmt.Errorf("%w; nor has any other record, not even a null", err)
		}
	}
	return nil
}

func (x *Extractor) id(f found) (string, error) {
	parts := append(make([]string, 0, 4), make([]string, len(x.ids))...) // a few need no allocation
	missing := -1
	for i, selector := range x.ids {
		switch {
		case selector != nil:
			v, err := x.part(i, selector, f)
			if err != nil {
				return "", err
			}
			var ok bool
			if value.IsMissing(v) {
				missing = i
			} else if parts[i], ok = value.ID(v); !ok && value.KindOf(v) == value.String {
				return "", fmt.Errorf("%v: %w", f, jsontext.CheckName(v))
			} else if !ok {
				return "", fmt.Errorf("%v has %s at %s, and an id must be text or a number: %s", f, value.KindOf(v), selector.Text, x.ignored.Preview(v))
			}
		case x.IDs[i] == SingleID:
			parts[i] = "1"
		case x.IDs[i] == NameID && x.file == "":
			return "", fault.Usage("--id @name is the name of each file in a folder, and needs --git FOLDER")
		case x.IDs[i] == NameID:
			parts[i] = strings.TrimSuffix(x.file, path.Ext(x.file))
		default:
			parts[i] = f.Step.Field
		}
		if len(parts) > 1 {
			parts[i] = stream.EscapeIDPart(parts[i])
		}
	}
	id := strings.Join(parts, ":")
	switch {
	case id == "":
		return "", fmt.Errorf("%v has an empty id: %s", f, x.ignored.Preview(f.value))
	case missing >= 0 && len(id) < len(parts): // only the colons
		_, err := x.require(x.ids[missing], "id", f)
		return "", err
	}
	return id, nil
}

// part reads one path of the id. Only a part of a compound id may be missing.
func (x *Extractor) part(i int, selector *record.Selector, f found) ([]byte, error) {
	if len(x.ids) == 1 {
		return x.require(selector, "id", f)
	}
	v, _ := selector.In(f.value)
	switch {
	case v != nil:
		x.parts.present[i] = true
	case len(x.events) > 0 && !x.hadTable: // a log has no end at which to find that the path is wrong
		_, err := x.require(selector, "id", f)
		return nil, fmt.Errorf("%w; in an event, an empty part of an id must be written as null", err)
	case x.parts.lacking[i] == nil:
		x.parts.lacking[i] = new(f)
	}
	return v, nil
}
