package redis

import (
	"bytes"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/store"
)

// isQuotation reports whether the quotes around a field's text are part of it.
// store.Bare adds quotes only to text that would read as JSON, so those of
// "42" are its own, and those of "hi" are another program's.
func isQuotation(text []byte) bool {
	if !bytes.HasPrefix(text, []byte(`"`)) {
		return false
	}
	v, err := jsontext.Parse(text)
	return err == nil && !bytes.Equal(store.Bare(v), v)
}

// toField is store.Bare, but leaves a quotation as it is.
func toField(v []byte) []byte {
	if bytes.HasPrefix(v, []byte(`"\`)) {
		// Unquoting would replace half a surrogate pair.
		if text := jsontext.Unquote(v); isQuotation(text) && value.Equal(jsontext.Quote(string(text)), v) {
			return text
		}
	}
	return store.Bare(v)
}

// fromField undoes toField.
func fromField(text string) ([]byte, error) {
	v, err := store.FromBare(text)
	if err == nil && value.KindOf(v) == value.String && isQuotation([]byte(text)) {
		return jsontext.Quote(text), nil
	}
	return v, err
}
