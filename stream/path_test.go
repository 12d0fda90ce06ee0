package stream

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

// reading lists a path's steps and then its spelling, or gives the offset and reason of its fault.
func reading(path Path, err error) string {
	if bad, ok := errors.AsType[*PathError](err); ok {
		return fmt.Sprintf("at %d: %s", bad.Offset, bad.Reason)
	}
	var text strings.Builder
	for _, step := range path {
		if step.Position != 0 {
			fmt.Fprintf(&text, "%d ", step.Position)
		} else {
			fmt.Fprintf(&text, "<%s> ", step.Field)
		}
	}
	return text.String() + "= " + path.String() + ";"
}

func TestPaths(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{``, `= ;`},
		{`a`, `<a> = a;`},
		{`a.b.c`, `<a> <b> <c> = a.b.c;`},
		{`1`, `<1> = 1;`},
		{`a.0`, `<a> <0> = a.0;`},
		{`-a_b-`, `<-a_b-> = -a_b-;`},
		{`blåbær.名前`, `<blåbær> <名前> = blåbær.名前;`},
		{`[1]`, `1 = [1];`},
		{`a[2][10].b`, `<a> 2 10 <b> = a[2][10].b;`},
		{`a[007]`, `<a> 7 = a[7];`},
		{`a[33554432]`, `<a> 33554432 = a[33554432];`},
		{`["a"]`, `<a> = a;`},
		{`["a"]["b"]`, `<a> <b> = a.b;`},
		{`a["1"]`, `<a> <1> = a.1;`},
		{`[""]`, `<> = [""];`},
		{`["a.b"].c`, `<a.b> <c> = ["a.b"].c;`},
		{`a["]"]`, `<a> <]> = a["]"];`},
		{`["*"]`, `<*> = ["*"];`},
		{`["q\"\\"]`, `<q"\> = ["q\"\\"];`},
		{`["\u0061"]`, `<a> = a;`},
		{`["a\/b"]`, `<a/b> = ["a/b"];`},
		{`["\ud83d\ude00"]`, `<😀> = ["😀"];`},
		{`["a\tb"]`, "<a\tb> = " + `["a\tb"];`},
		{`.a`, `at 0: expected a field name`},
		{`a.`, `at 2: expected a field name`},
		{`a..b`, `at 2: expected a field name`},
		{`a.[1]`, `at 2: expected a field name`},
		{`a.*`, `at 2: expected a field name`},
		{`@key`, `at 0: expected a field name`},
		{"\xff", `at 0: expected a field name`},
		{`a b`, `at 1: write a name with other characters`},
		{`a[1]b`, `at 4: write a name with other characters`},
		{`a]`, `at 1: write a name with other characters`},
		{`a[`, `at 2: expected a position`},
		{`a[]`, `at 2: expected a position`},
		{`a[1`, `at 2: expected a position`},
		{`a[*`, `at 2: expected a position`},
		{`a[ 1]`, `at 2: expected a position`},
		{`a[+1]`, `at 2: expected a position`},
		{`a[1.5]`, `at 2: expected a position`},
		{`a[1:2]`, `at 2: a slice counts from 1`},
		{`a[1x1]`, `at 2: expected a position`},
		{`a['b']`, `at 2: expected a position`},
		{`a["b"`, `at 2: expected a JSON string`},
		{`a["b]`, `at 2: expected a JSON string`},
		{`a["b" ]`, `at 2: expected a JSON string`},
		{`a["\x"]`, `at 2: expected a JSON string`},
		{`a[0]`, `at 2: positions count from 1`},
		{`a[-1]`, `at 2: positions count from 1`},
		{`a[33554433]`, `at 2: no record within the limit`},
		{`a[99999999999999999999]`, `at 2: no record within the limit`},
		{strings.Repeat("[1]", MaxDepth), strings.Repeat("1 ", MaxDepth) + "= "},
		{strings.Repeat("[1]", MaxDepth+1), `at 768: it is deeper than the limit`},
	} {
		for name, parse := range map[string]func(string) (Path, error){"ParsePath": ParsePath, "ParsePattern": ParsePattern} {
			if got := reading(parse(c.text)); !strings.HasPrefix(got, c.want) {
				t.Errorf("%s(%q): got %s, want %s", name, c.text, got, c.want)
			}
		}
	}
}

func TestOnlyPatternsHoldAnyPosition(t *testing.T) {
	for _, c := range []struct{ text, asPattern, asPath string }{
		{`[*]`, `-1 = [*];`, `at 0: [*] cannot be used here`},
		{`a[*].b`, `<a> -1 <b> = a[*].b;`, `at 1: [*] cannot be used here`},
		{`a[1][*][*]`, `<a> 1 -1 -1 = a[1][*][*];`, `at 4: [*] cannot be used here`},
		{`a[*][0]`, `at 5: positions count from 1`, `at 1: [*] cannot be used here`},
	} {
		if pattern, path := reading(ParsePattern(c.text)), reading(ParsePath(c.text)); !strings.HasPrefix(pattern, c.asPattern) || !strings.HasPrefix(path, c.asPath) {
			t.Errorf("%s: got %s and %s, want %s and %s", c.text, pattern, path, c.asPattern, c.asPath)
		}
	}
}
