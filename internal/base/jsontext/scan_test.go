package jsontext_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/valyala/fastjson"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
)

func FuzzParse(f *testing.F) {
	for _, seed := range []string{`{"a":[1,-0.5e+3,true,null,"\u00e9\ud83d\ude00\/"]}`, ` [ 1 , " " ] `, "01", "NaN", "1.2.3", `"\x"`, "\"\xff\"", `{"a"}`, "[1,]", "1 2", `"\ud800"`,
		`{"a":"}\"{\\","long enough to be counted, with \"}\" and \\":{"b":["{{",{}]},"c":"\\\"}"}`, `[[1],["]",[]],"a long string that holds a [ and then a \\"]`,
		"\"1234567é\x1f\"", "\"12345678\x7f!#[]\"", "\"\x00234567890\"", `{"a long name" :1}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		got, err := jsontext.Parse(text)
		var want bytes.Buffer
		valid := json.Compact(&want, text) == nil && utf8.Valid(text)
		if err != nil && strings.Contains(err.Error(), "levels") {
			return
		}
		if valid != (err == nil) || valid && !bytes.Equal(got, want.Bytes()) {
			t.Fatalf("%q: got %q and %v; encoding/json gives %q", text, got, err, want.Bytes())
		}
		if valid && jsontext.Skip(append(bytes.Clone(got), `,"]}"]`...), 0) != len(got) {
			t.Fatalf("%q: Skip misses its end", got)
		}
		var decoded string
		if valid && got[0] == '"' && json.Unmarshal(got, &decoded) == nil {
			if unquoted := jsontext.Unquote(got); string(unquoted) != decoded || string(jsontext.Unquote(jsontext.Quote(decoded))) != decoded {
				t.Fatalf("%q: got %q, want %q", text, unquoted, decoded)
			}
		}
	})
}

func TestSkipIsNotMisledByStrings(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	text := func() (s string) {
		for range random.IntN(8) {
			s += []string{`"`, `\`, "{", "}", "[", "]", "é", "a stretch of plain text"}[random.IntN(8)]
		}
		return string(jsontext.Quote(s))
	}
	var draw func(depth int) string
	draw = func(depth int) string {
		kind, members := random.IntN(3), make([]string, random.IntN(4))
		if depth == 0 || kind == 2 {
			return text()
		}
		for i := range members {
			members[i] = []string{"", text() + ":"}[kind] + draw(depth-1)
		}
		return "[{"[kind:kind+1] + strings.Join(members, ",") + "]}"[kind:kind+1]
	}
	for range 5000 {
		v := draw(4)
		followed := []byte(v + `,"]}"]}`)
		if end, _, err := jsontext.Scan(followed, 0); end != len(v) || jsontext.Skip(followed, 0) != len(v) {
			t.Fatalf("%s: Scan ends at %d with %v, and Skip at %d", v, end, err, jsontext.Skip(followed, 0))
		}
	}
}

func TestEveryPrefixIsCutShort(t *testing.T) {
	const text = `{"a": [1, -0.5e+3, true, null, "é\u00e9\n"], "b": {}}`
	for n := range len(text) {
		_, err := jsontext.Parse([]byte(text[:n]))
		if syntax, ok := errors.AsType[*jsontext.SyntaxError](err); !ok || !syntax.Truncated {
			t.Errorf("%s: got %v", text[:n], err)
		}
	}
}

// BenchmarkCheck compares Scan with the two library passes that it replaces.
func BenchmarkCheck(b *testing.B) {
	text := []byte("[" + strings.Repeat(`{"station_id":"2351","is_renting":true,"last_reported":1681947777,"types":[{"id":"bike","count":12}]},`, 500) + "0]")
	for name, valid := range map[string]func() bool{
		"jsontext":      func() bool { _, _, err := jsontext.Scan(text, 0); return err == nil },
		"fastjson+utf8": func() bool { return fastjson.ValidateBytes(text) == nil && utf8.Valid(text) },
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				if !valid() {
					b.Fatal("refused")
				}
			}
		})
	}
}

func TestIndexAgreesWithTheLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	draw := func(most int) []byte {
		text := make([]byte, random.IntN(most))
		for i := range text {
			text[i] = "`ab\xe1......"[random.IntN(min(most, 10)-random.IntN(2)*3)]
		}
		return text
	}
	for range 20_000 {
		text, needle := draw(100), draw(7)
		if got, want := jsontext.Index(text, needle), bytes.Index(text, needle); got != want {
			t.Fatalf("%q is at %d of %q, got %d", needle, want, text, got)
		}
	}
}
