package patch_test

import (
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/model/patch"
	"github.com/deltapipe/deltapipe/internal/model/record"
)

// Each case is a value ("" for no record), an edit, its path ("-" for none) and
// its argument, and then the new value or, after "!", a part of the error.
var cases = [][5]string{
	{``, "set", `-`, `5`, `5`},
	{``, "set", `a.b`, `1`, `{"a":{"b":1}}`},
	{`{"a":1}`, "set", ``, `{"b":2}`, `{"b":2}`},
	{`{"a":1,"b":2.50}`, "set", `a`, `[]`, `{"a":[],"b":2.50}`},
	{`{"a":1,"a":2}`, "set", `a`, `3`, `{"a":3}`},
	{`{"a":null}`, "set", `a.b`, `1`, `{"a":{"b":1}}`},
	{`{"a":[1]}`, "set", `a[2]`, `2`, `{"a":[1,2]}`},
	{`{"a":[1]}`, "set", `a[3]`, `3`, `{"a":[1,null,3]}`},
	{`{"a.b":1}`, "set", `a.b`, `2`, `{"a.b":2}`},
	{`{"a.b":1,"a":{"b":1}}`, "set", `a.b`, `2`, `{"a.b":1,"a":{"b":2}}`},
	{`{}`, "set", `Max Temp`, `1`, `{"Max Temp":1}`},
	{`{"ab":1}`, "set", `a*`, `2`, `{"ab":1,"a*":2}`},
	{`{}`, "set", `a["0"]`, `1`, `{"a":{"0":1}}`},
	{`{}`, "set", `[""]`, `1`, `{"":1}`},
	{`{"a":1}`, "set", `a.b`, `2`, `!K:1 cannot have a.b, since 1 stands where that needs an object; replace a first`},
	{`{"a":{}}`, "set", `a[1]`, `2`, `!{} stands where that needs an array`},
	{`{"a":[{"b":"x"}]}`, "set", `a[1].b.c`, `2`, `!replace a[1].b first`},
	{`{"a":1}`, "set", `[1]`, `2`, `!replace the whole value first`},

	{``, "add", `n`, `1`, `{"n":1}`},
	{`{"n":null}`, "add", `n`, `-2.5`, `{"n":-2.5}`},
	{`{"n":0.1}`, "add", `n`, `0.2`, `{"n":0.3}`},
	{`{"n":9007199254740992}`, "add", `n`, `1`, `{"n":9007199254740993}`},
	{`{"n":1,"n":5}`, "add", `n`, `1`, `{"n":6}`},
	{`{"a":[1,2]}`, "add", `a[2]`, `1e2`, `{"a":[1,102]}`},
	{`{"n":"5"}`, "add", `n`, `1`, `!n of K:1 is "5", which cannot be added to`},
	{`{"n":true}`, "add", `n`, `1`, `!cannot be added to`},
	{`{"n":1}`, "add", `n.m`, `1`, `!1 stands where that needs an object`},

	{`{"a":1}`, "remove", `-`, ``, ``},
	{`{"a":1}`, "remove", `a`, ``, `{}`},
	{`{"a":null,"b":1.0}`, "remove", `a`, ``, `{"b":1.0}`},
	{`{"a":1,"b":2,"a":3}`, "remove", `a`, ``, `{"b":2}`},
	{`{"a":[1,2,3]}`, "remove", `a[2]`, ``, `{"a":[1,3]}`},
	{`{"a.b":1,"c":2}`, "remove", `a.b`, ``, `{"c":2}`},
	{`{"a":[1]}`, "remove", `a[2]`, ``, `!K:1 has no a[2]`},
	{`{"name":1}`, "remove", `nme`, ``, `!did you mean name?`},
}

func TestEdits(t *testing.T) {
	for _, c := range cases {
		var whole []byte
		if c[0] != "" {
			whole = []byte(c[0])
		}
		path, err := record.ParseSelector(c[2])
		if err != nil {
			t.Fatal(err)
		} else if c[2] == "-" {
			path = nil
		}
		amount, _ := number.Parse([]byte(c[3]))
		edit := map[string]patch.Edit{"set": patch.Set(path, []byte(c[3])), "add": patch.Add(path, amount), "remove": patch.Remove(path)}[c[1]]
		result, err := edit("K:1", whole)
		if reason, fails := strings.CutPrefix(c[4], "!"); fails && (err == nil || !strings.Contains(err.Error(), reason)) ||
			!fails && (err != nil || string(result.Whole) != c[4]) || string(whole) != c[0] {
			t.Errorf("%q gives %s, %v, and leaves %s", c, result.Whole, err, whole)
		}
	}
}

func TestResultTellsWhereAndWhat(t *testing.T) {
	path, _ := record.ParseSelector("a.b")
	added, err := patch.Add(path, number.Int(2))("K:1", []byte(`{"a.b":1}`))
	if err != nil || added.Path.String() != `["a.b"]` || string(added.Value) != "3" {
		t.Errorf("Add wrote %s at %s, %v", added.Value, added.Path, err)
	}
	removed, err := patch.Remove(path)("K:1", added.Whole)
	if err != nil || removed.Path.String() != `["a.b"]` || removed.Value != nil {
		t.Errorf("Remove left %s at %s, %v", removed.Value, removed.Path, err)
	}
}
