package value

import (
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/stream"
)

func pathOf(t testing.TB, text string) stream.Path {
	t.Helper()
	path, err := stream.ParsePattern(text)
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// textOf reads "" as absent.
func textOf(text string) []byte {
	if text == "" {
		return nil
	}
	return []byte(text)
}

func TestGet(t *testing.T) {
	for _, c := range [][3]string{
		{`{"a":1.50}`, `a`, `1.50`},
		{`{"a":1}`, ``, `{"a":1}`},
		{`{"a":1}`, `b`, ``},
		{`{"a":null}`, `a`, `null`},
		{`{"a":1,"a":2}`, `a`, `2`},
		{`{"a":1,"\u0061":2}`, `a`, `2`},
		{`{"a":{"b":1},"a":{}}`, `a.b`, ``},
		{`{"b":{"a":1},"c":"\"a\":"}`, `a`, ``},
		{`{"a":[5,6]}`, `a[2]`, `6`},
		{`{"a":[5,6]}`, `a[3]`, ``},
		{`{"1":5}`, `[1]`, ``},
		{`[5,6]`, `["1"]`, ``},
		{`{"":{"":true}}`, `[""][""]`, `true`},
		{`{"a":{"b":1},"a.b":2}`, `["a.b"]`, `2`},
		{`{"ab":1,"a*":[]}`, `["a*"]`, `[]`},
		{`"{\"a\":1}"`, `a`, ``},
	} {
		if got := Get([]byte(c[0]), pathOf(t, c[1])); string(got) != c[2] {
			t.Errorf("Get(%s, %s) = %s, want %s", c[0], c[1], got, c[2])
		}
	}
}

func TestFieldOfALongObject(t *testing.T) {
	padding := `{"padding":"` + strings.Repeat("x", 200) + `",`
	for _, spelled := range oddNames {
		name := string(Text([]byte(`"` + spelled + `"`)))
		for rest, want := range map[string]string{`"z":{"N":1}}`: ``, `"zz":0,"N":1.50}`: `1.50`, `"N":1,"N":[2]}`: `[2]`} {
			v := padding + strings.ReplaceAll(rest, "N", spelled)
			if got := Field([]byte(v), name); string(got) != want {
				t.Errorf("Field(…%s, %q) = %s, want %s", v[len(padding):], name, got, want)
			}
		}
	}
}

func TestSetWritesTheseBytes(t *testing.T) {
	for _, c := range [][3]string{
		{``, `a.b`, `{"a":{"b":1.0}}`},
		{``, `[1][1]`, `[[1.0]]`},
		{`{"a":5}`, ``, `1.0`},
		{`{"a":5,"b":1e3}`, `a`, `{"a":1.0,"b":1e3}`},
		{`{"a":5,"b":6,"a":7}`, `a`, `{"a":1.0,"b":6}`},
		{`{"a":5,"a":7}`, `b`, `{"a":7,"b":1.0}`},
		{`{"\u0061":5,"b":"\u0061"}`, `a`, `{"a":1.0,"b":"\u0061"}`},
		{`{"a":null}`, `a[1]`, `{"a":[1.0]}`},
		{`{"a":[]}`, `a[1].b`, `{"a":[{"b":1.0}]}`},
		{`{"a":[5]}`, `a[2]`, `{"a":[5,1.0]}`},
		{`{"a":[5]}`, `a[4]`, `{"a":[5,null,null,1.0]}`},
		{`{"a":[5]}`, `a.b`, `{"a":{"b":1.0}}`},
		{`{"a":{"0":5}}`, `a[1]`, `{"a":[1.0]}`},
		{`{}`, `["7"]["-1"][""]`, `{"7":{"-1":{"":1.0}}}`},
		{`{"ab":5}`, `["a*"]["a.b|c"]`, `{"ab":5,"a*":{"a.b|c":1.0}}`},
		{`{}`, `["#"]["@this"][":a"]["\\"]`, `{"#":{"@this":{":a":{"\\":1.0}}}}`},
		{`{}`, `["å<b"]`, `{"å<b":1.0}`},
	} {
		if got, err := Set(textOf(c[0]), pathOf(t, c[1]), []byte("1.0")); err != nil || string(got) != c[2] {
			t.Errorf("Set(%s, %s) = %s, %v; want %s", c[0], c[1], got, err, c[2])
		}
	}
}

func TestSetKeepsToTheLimits(t *testing.T) {
	deepest := strings.Repeat("[", stream.MaxDepth) + strings.Repeat("]", stream.MaxDepth)
	for _, c := range [][3]string{
		{`a`, deepest, "cannot be put together"},
		{`a[9000000]`, `1`, "more gaps"},
		{`a`, `"` + strings.Repeat("x", stream.MaxLine-2) + `"`, "64 MiB"},
	} {
		if _, err := Set([]byte("{}"), pathOf(t, c[0]), []byte(c[1])); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("Set(%s, %.20s) failed with %v, want %q", c[0], c[1], err, c[2])
		}
	}
}

func TestDelete(t *testing.T) {
	for _, c := range [][3]string{
		{`{"a":1}`, ``, ``},
		{`{"a":1}`, `a`, `{}`},
		{`{"a":1}`, `b`, `{"a":1}`},
		{`{"a":1,"b":2.0,"a":3}`, `a`, `{"b":2.0}`},
		{`{"a":[1,2,3]}`, `a[1]`, `{"a":[2,3]}`},
		{`{"a":[1,2,3]}`, `a[3]`, `{"a":[1,2]}`},
		{`{"a":[1,2,3]}`, `a[4]`, `{"a":[1,2,3]}`},
		{`[1,2]`, `["0"]`, `[1,2]`},
		{`{"a":1,"":2}`, `[""]`, `{"a":1}`},
		{`{"ab":1,"a?":2}`, `["a?"]`, `{"ab":1}`},
		{`{"a":1,"{,:":2}`, `["{,:"]`, `{"a":1}`},
	} {
		if got, err := Delete([]byte(c[0]), pathOf(t, c[1])); err != nil || string(got) != c[2] {
			t.Errorf("Delete(%s, %s) = %s, %v; want %s", c[0], c[1], got, err, c[2])
		}
	}
}

func TestRemove(t *testing.T) {
	for _, c := range [][3]string{
		{`{"a":[{"b":1,"c":2},3]}`, `a[*].b`, `{"a":[{"c":2},3]}`},
		{`{"a":[1,2,3]}`, `a[1] a[2]`, `{"a":[3]}`},
		{`{"a":{"b":1}}`, `a[*]`, `{"a":{"b":1}}`},
	} {
		var patterns []stream.Path
		for _, text := range strings.Fields(c[1]) {
			patterns = append(patterns, pathOf(t, text))
		}
		if got := Remove([]byte(c[0]), patterns...); string(got) != c[2] {
			t.Errorf("Remove(%s, %s) = %s, want %s", c[0], c[1], got, c[2])
		}
	}
}

func TestAssemble(t *testing.T) {
	for _, c := range [][2]string{
		{``, `{}`},
		{`a.b=1 c=2`, `{"c":2,"a":{"b":1}}`},
		{`a[3]=1 a=[5]`, `{"a":[5,null,1]}`},
		{`a.b=1 ={"a":7,"c":8}`, `{"a":{"b":1},"c":8}`},
		{`[2]=1`, `[null,1]`},
	} {
		var attrs []stream.Attr
		for _, attr := range strings.Fields(c[0]) {
			name, v, _ := strings.Cut(attr, "=")
			attrs = append(attrs, stream.Attr{Name: name, Value: []byte(v)})
		}
		if got, err := Assemble(attrs); err != nil || string(got) != c[1] {
			t.Errorf("Assemble(%s) = %s, %v; want %s", c[0], got, err, c[1])
		}
	}
}

func TestMerge(t *testing.T) {
	for _, c := range [][3]string{
		{`{"a":1,"b":{"c":2}}`, `{"b":{},"d":null}`, `{"a":1,"b":{},"d":null}`},
		{`[1]`, `{"a":1}`, `{"a":1}`},
	} {
		if got := Merge([]byte(c[0]), []byte(c[1])); string(got) != c[2] {
			t.Errorf("Merge(%s, %s) = %s, want %s", c[0], c[1], got, c[2])
		}
	}
}

func TestOrderAndEquality(t *testing.T) {
	// The values of a row are equal, and each row is less than the next.
	rows := [][]string{
		{``}, {`null`}, {`false`}, {`true`}, {`-1`}, {`1`}, {`1.0`}, {`2`}, {`1e1`}, {`9007199254740992`}, {`9007199254740993`},
		{`""`}, {`"1"`}, {`"a/"`, `"\u0061\/"`}, {`"😀"`, `"\ud83d\ude00"`},
		{`[]`}, {`[1]`}, {`[1,2]`}, {`[1,"a"]`, `[1,"\u0061"]`}, {`[1,"a",null]`}, {`[2]`},
		{`{}`}, {`{"a":1}`, `{"a":2,"a":1}`}, {`{"a":1,"b":2}`, `{"b":2,"a":1}`}, {`{"b":0}`},
	}
	for i, row := range rows {
		for j, other := range rows {
			a, b := textOf(row[0]), textOf(other[len(other)-1])
			if got, want := Compare(a, b), min(max(i-j, -1), 1); got != want || Equal(a, b) != (i == j) {
				t.Errorf("Compare(%s, %s) = %d and Equal = %t, want %d", a, b, got, Equal(a, b), want)
			}
		}
	}
}

func TestTreeKeepsWhatFastjsonWouldRespell(t *testing.T) {
	long := "[" + strings.Repeat(`{"a":[1.0]},`, maxParsed/10) + "0]"
	pad := strings.Repeat("1", minParsed)
	for _, c := range [][2]string{
		{`{"a":` + pad + `,"b":[],"a":{}}`, `{"a":{},"b":[]}`},
		{`["\u0001\/",1.50,-0,1E400,` + pad + `]`, `["\u0001\/",1.50,-0,1E400,` + pad + `]`},
		{`[{"\u0001\"":"\\"},` + pad + `]`, `[{"\u0001\"":"\\"},` + pad + `]`},
		{`{"\ud800":` + pad + `,"\ud800":"\ud800"}`, "{\"\uFFFD\":\"\\ud800\"}"},
		{long, long},
	} {
		tree := TreeOf([]byte(c[0]))
		var members []Member
		for step, child := range tree.Members() {
			members = append(members, Member{step, child.JSON()})
		}
		if got := Join(tree.Kind(), members); string(got) != c[1] {
			t.Errorf("the members of %.60s make %.60s, want %.60s", c[0], got, c[1])
		}
	}
}
