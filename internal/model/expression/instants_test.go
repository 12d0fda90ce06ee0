package expression_test

import (
	"testing"

	"github.com/deltapipe/deltapipe/internal/model/expression"
)

func TestOnlyWholeUnitsSpareTheInstants(t *testing.T) {
	for text, want := range map[string]bool{
		"hour(@time) == 8 && x > 1": false, `date_trunc("week", @time)`: false, "date(@time)[1:10]": false, "minute(seen)": false,
		"minute(@time)": true, `date_trunc("minute", @time)`: true, "date(@time)[1:16]": true, "date(@time)": true,
		"date_part(unit, @time)": true, `hour(@time - duration("30m"))`: true, "hour(@time) + unix(@time)": true,
	} {
		x, err := expression.Compile(text, 0)
		if err != nil {
			t.Fatal(err)
		}
		if got := expression.NewClock(x).ReadsInstants; got != want {
			t.Errorf("%s: got %v", text, got)
		}
	}
}
