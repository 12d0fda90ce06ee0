package entity

import (
	"encoding/json"
	"fmt"

	"github.com/deltapipe/deltapipe/internal/model/value"
)

// cached is a copy of a related entity, which is null if that is gone. While
// no relation to it is valid, Data is null and Last has the copy, because a
// merge may yet meet a replica whose relation is.
type cached struct {
	Data json.RawMessage `json:"data"`
	Last json.RawMessage `json:"last"`
	// Modified is when the copy was taken.
	Modified stamp `json:"modified"`
}

var null = json.RawMessage("null")

func newCached(data []byte, taken stamp, related bool) cached {
	if related || value.Equal(data, null) {
		return cached{Data: data, Modified: taken}
	}
	return cached{Data: null, Last: data, Modified: taken}
}

// held returns the copy, whether or not Data shows it.
func (c cached) held() []byte {
	switch {
	case c.Data != nil && !value.Equal(c.Data, null):
		return c.Data
	case c.Last != nil:
		return c.Last
	}
	return null
}

func (c cached) spell() []byte {
	if c.Last == nil {
		return fmt.Appendf(nil, `{"data":%s,"modified":%s}`, c.Data, c.Modified.spell())
	}
	return fmt.Appendf(nil, `{"data":null,"last":%s,"modified":%s}`, c.Last, c.Modified.spell())
}
