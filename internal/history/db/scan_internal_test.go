package db

import (
	"testing"

	"github.com/deltapipe/deltapipe/internal/history/segment"
	"github.com/deltapipe/deltapipe/stream"
)

func TestABlockIsNotSpelledWholeForItsFirstFewLines(t *testing.T) {
	var b segment.Placed
	b.First, b.Last = 100, 200
	for to, want := range map[stream.Time]bool{101: false, 125: false, 126: true, 900: true} {
		scan := Scan{TextFrom: &b.First}
		scan.To = &to
		if got := scan.wantsAsText(b); got != want {
			t.Errorf("a scan up to %d wants text: %v, want %v", to, got, want)
		}
	}
}
