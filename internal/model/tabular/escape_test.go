package tabular

import (
	"bytes"
	"testing"
)

func TestIsPlainSeesEachByteInEachPlace(t *testing.T) {
	for length := 2; length < 20; length++ {
		for place := 1; place < length; place++ {
			for c := range 256 {
				text := bytes.Repeat([]byte("x"), length)
				text[place] = byte(c)
				if want := ' ' <= c && c <= '~' && c != '\\' && c != ',' && c != ';'; isPlain(text) != want {
					t.Fatalf("isPlain(%q) is %v", text, !want)
				}
			}
		}
	}
}
