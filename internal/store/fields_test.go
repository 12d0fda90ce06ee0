package store

import (
	"testing"

	"github.com/deltapipe/deltapipe/internal/model/value"
)

func TestTextIsBareUnlessItWouldReadAsJSON(t *testing.T) {
	for v, want := range map[string]string{
		`"Mary"`: `Mary`, `42`: `42`, `"42"`: `"42"`, `" 42\n"`: `" 42\n"`, `"042"`: `042`, `""`: ``, `"null"`: `"null"`,
		`"nullable"`: `nullable`, `"[1"`: `[1`, `"[1]"`: `"[1]"`, `"\"a\""`: `"\"a\""`, `"a\u00e9"`: `aé`,
		`"\ud83d\ude00"`: `😀`, `"\ud83d"`: `"\ud83d"`, `"\\ud83d"`: `\ud83d`,
	} {
		got := string(Bare([]byte(v)))
		if back, err := FromBare(got); got != want || err != nil || !value.Equal(back, []byte(v)) {
			t.Errorf("%s is stored as %s and read as %s, %v; want it stored as %s", v, got, back, err, want)
		}
	}
}
