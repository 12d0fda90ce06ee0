package number_test

import (
	"math"
	"testing"

	"github.com/deltapipe/deltapipe/internal/base/number"
)

func TestAppendDecimal(t *testing.T) {
	for _, c := range []struct {
		n                  int64
		scale, leastPlaces int
		want               string
	}{
		{0, 0, 0, "0"},
		{0, 2, 2, "0.00"},
		{0, 9, 0, "0"},
		{-150, 2, 2, "-1.50"},
		{150, 2, 0, "1.5"},
		{123456789012, 7, 7, "12345.6789012"},
		{-5, 8, 8, "-0.00000005"},
		{1200, 24, 23, "0.00000000000000000000120"},
		{math.MinInt64, 0, 0, "-9223372036854775808"},
		{math.MaxInt64, 19, 0, "0.9223372036854775807"},
	} {
		if got := string(number.AppendDecimal([]byte("x"), c.n, c.scale, c.leastPlaces)); got != "x"+c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
