package dynamo

import (
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/stream"
)

func TestLimitsThatTheEmulatorCannotShow(t *testing.T) {
	x := func(n int) string { return strings.Repeat("x", n) }
	const overhead = 24 // @id, its value, @version, its value, and the name a
	for _, c := range []struct{ key, name, text, cause string }{
		{"Game:1", "a", x(400<<10 - overhead), ""},
		{"Game:1", "a", x(400<<10-overhead-1) + "é", "400 KB"},
		{"Game:" + x(2048), x(65535), "", ""},
		{"Game:" + x(2049), "a", "", "2048 bytes"},
		{"Game:1", x(65536), "", "64 KB"},
		{x(3) + ":1", "a", "", ""},
		{x(255) + ":1", "a", "", ""},
		{x(2) + ":1", "a", "", "--table-prefix"},
		{x(256) + ":1", "a", "", "rename the class"},
		{"Spél:1", "a", "", "rename the class"},
	} {
		r := &record.Record{Key: c.key}
		r.Replace([]stream.Attr{{Name: c.name, Value: jsontext.Quote(c.text)}})
		if err := new(Store).Check(r); (err == nil) != (c.cause == "") || err != nil && !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%.20s with %d bytes: got %v, want %q", c.key, len(c.text), err, c.cause)
		}
	}
}
