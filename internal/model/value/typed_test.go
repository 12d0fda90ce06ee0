package value

import (
	"cmp"
	"math/rand/v2"
	"testing"

	"github.com/deltapipe/deltapipe/internal/base/number"
)

func of(json string) Value { return Of([]byte(json)) }

func TestAValueKeepsItsDigits(t *testing.T) {
	for _, json := range []string{
		``, `null`, `true`, `"a"`, `[1.0]`, `0`, `-0`, `-0.0`, `0.00`, `1.50`, `-0.05`, `1e3`, `0.000000010`,
		`999999999999999999`, `9223372036854775808`, `-9223372036854775808`,
	} {
		if got := string(of(json).Clone().JSON()); got != json {
			t.Errorf("%s came back as %s", json, got)
		}
	}
	if !Decimal(150, 2).Same(of(`1.50`)) || of(`1.5`).Same(of(`1.50`)) || of(``).Same(of(`0`)) {
		t.Error("Same must go by the digits")
	}
}

func TestAComputedNumberIsSpelledShortest(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		n := number.Scaled((random.Int64()>>random.IntN(64))*int64(1-2*random.IntN(2)), random.IntN(60)-40)
		v := FromNumber(n)
		if got := string(v.JSON()); got != n.String() || !v.Same(of(got)) || string(v.AppendKey(nil)) != got {
			t.Fatalf("%s became %s", n, got)
		}
	}
}

func TestEqualityAndGroups(t *testing.T) {
	for _, c := range []struct {
		a, b           string
		equal, grouped bool
	}{
		{`25`, `25.0`, true, true},
		{`25.0`, `"25"`, true, true},
		{`25`, `"25.0"`, true, false},
		{`100`, `1e2`, true, true},
		{`"1.1"`, `"1.10"`, false, false},
		{`"007"`, `7`, true, false},
		{`"007"`, `"7"`, false, false},
		{`"\u0061"`, `"a"`, true, true},
		{``, `null`, true, true},
		{`0`, `false`, false, false},
		{`0`, `null`, false, false},
		{`{"$oid":"65a0"}`, `"65a0"`, true, true},
		{`{"$numberLong":"5"}`, `5.0`, true, true},
		{`{"$date":{"$numberLong":"0"}}`, `"1970-01-01T00:00:00Z"`, true, true},
		{`{"a":1.0,"b":[2]}`, `{"b":[2.00],"a":1}`, true, true},
		{`[1]`, `[1,2]`, false, false},
	} {
		a, b := of(c.a), of(c.b)
		if a.Equals(b) != c.equal || b.Equals(a) != c.equal {
			t.Errorf("%s == %s: want %v", c.a, c.b, c.equal)
		}
		if grouped := string(a.AppendKey(nil)) == string(b.AppendKey(nil)); grouped != c.grouped || grouped != (a.Compare(b) == 0) {
			t.Errorf("%s in the group of %s: want %v", c.a, c.b, c.grouped)
		}
	}
}

func TestTheOrderOfQueries(t *testing.T) {
	sorted := []string{
		`null`, `false`, `true`, `-1`, `1.1`, `"1.10"`, `"008"`, `"9"`, `10`, `{"$numberLong":"11"}`,
		`"2024-01-01"`, `"2024-01-01T08:00:00+02:00"`, `"2024-01-01 06:30"`, `{"$date":"2024-01-01T07:00:00.5Z"}`,
		`""`, `"1,200"`, `"B"`, `"a"`, `[2]`, `[10]`, `{"a":1}`,
	}
	for i, a := range sorted {
		for j, b := range sorted {
			if got := of(a).Compare(of(b)); got != cmp.Compare(i, j) {
				t.Errorf("%s against %s: %d", a, b, got)
			}
		}
	}
}

func TestNumbersNeedNoMemory(t *testing.T) {
	json, room := []byte(`1.50`), make([]byte, 0, 64)
	allocations := testing.AllocsPerRun(10, func() {
		v := Of(json).Clone()
		n, _ := v.Number()
		w := FromNumber(n.Div(number.Int(7)))
		if v.Equals(w) || v.Same(w) || v.Compare(w) <= 0 || len(w.AppendKey(v.AppendJSON(room))) == 0 {
			t.Error("1.50 is more than a seventh of it")
		}
	})
	if allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}
