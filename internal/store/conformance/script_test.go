package conformance

import (
	"io"
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/store/script"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

func scriptFor(t *testing.T, target string, in io.Reader) string {
	t.Helper()
	var text strings.Builder
	w, err := script.New(target, &text, func(w fault.Warning) { t.Error(w.Text) })
	streamtest.Must(t, err)
	streamtest.Must(t, feed(in)(w))
	return text.String()
}

// awkwardGames returns records with text that means something in one loader's
// language or another, as an id, a name and a value, and the state after them.
func awkwardGames() (deltas []string, want streamtest.State) {
	want = streamtest.State{}
	add := func(key, set, v string) {
		deltas, want[key] = append(deltas, create(key, set)), streamtest.Decode([]byte(v))
	}
	for _, text := range []string{
		`'); DROP TABLE "Game"; --`, "a; b", "/* c */", "*/", "// c", "$$", "?", ":x", `\`, `\'`, `"`, "#{1}", "%", "%41", "-", " ", "two\nlines\r",
		"\x00\t\x7f", "é\u2028😀", "42", "null", `{"a":1}`, "@id", "@value", "@version", `["@id"]`, "a.b[1]",
	} {
		quoted, path := string(jsontext.Quote(text)), string(jsontext.Quote(stream.Path{{Field: text}}.String()))
		add("Game:"+text, "{"+path+":"+quoted+"}", "{"+quoted+":"+quoted+"}")
	}
	const numbers = `{"n":[9007199254740993,18446744073709551617,1.10],"none":""}`
	add("Game:numbers", numbers, numbers)
	add("Game:empty", `{}`, `{}`)
	add("Game:whole", `{"":[1,"2"]}`, `[1,"2"]`)
	add("Game:split", `{"a[1].b":1,"a[2]":"x"}`, `{"a":[{"b":1},"x"]}`)
	return deltas, want
}
