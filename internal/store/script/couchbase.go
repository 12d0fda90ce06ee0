package script

import (
	"fmt"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/stream"
)

// couchbase keeps a block as one document, with its key in @id for cbimport to take.
type couchbase struct{}

func (couchbase) opening() string              { return "" }
func (couchbase) closing() string              { return "" }
func (couchbase) class(string) (string, error) { return "", nil }
func (couchbase) remove(string) string         { return "" }

func (couchbase) checkKey(key string) error {
	const maxKey = 250
	if len(key) > maxKey {
		return tooLarge("its key", len(key), "Couchbase's limit of 250", idCure)
	}
	return nil
}

func (couchbase) put(r *record.Record) (string, error) {
	const maxDocument = 20 << 20
	whole, err := r.Value()
	if err != nil {
		return "", err
	}
	members := []value.Member{{Step: stream.Step{Field: store.IDField}, Value: jsontext.Quote(r.Key)}}
	if value.KindOf(whole) != value.Object {
		members = append(members, value.Member{Step: stream.Step{Field: store.ValueField}, Value: whole})
	} else {
		for _, member := range value.Members(whole) {
			if own := member.Step.Field; own == store.IDField || own == store.ValueField {
				member.Step.Field = stream.Path{member.Step}.String()
				if value.Field(whole, member.Step.Field) != nil {
					return "", fmt.Errorf("its own %s would be written as %s, which it has too; drop one with pi", own, member.Step.Field)
				}
			}
			members = append(members, member)
		}
	}
	document := value.Join(value.Object, members)
	if len(document) > maxDocument {
		return "", tooLarge("it", len(document), "Couchbase's limit of 20 MiB a document", extractCure)
	}
	return string(document) + "\n", nil
}
