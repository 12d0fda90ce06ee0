package encoding

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"

	"github.com/deltapipe/deltapipe/internal/base/number"
)

func TestDecimalsKeepTheirSpelling(t *testing.T) {
	streamtest.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`-?(0|[1-9][0-9]{0,18})(\.[0-9]{0,9}[01]0{0,9})?`).Draw(t, "number")
		d := parseDecimal([]byte(text))
		for scale := range int8(mostDigits + 1) {
			for least := int8(0); least <= scale && d.fits(scale); least++ {
				if got := number.AppendDecimal([]byte("x"), d.digits*powers[scale-d.places], int(scale), int(least)); (string(got) == "x"+text) != d.formatsWith(least) {
					t.Fatalf("%s at scale %d with %d places is %s", text, scale, least, got)
				}
			}
		}
	})
}
