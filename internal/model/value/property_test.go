package value

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/stream"
)

// oddNames are spelled as in JSON. Most mean something in the paths of gjson and sjson.
var oddNames = []string{
	`a`, `b`, `ab`, `\u0061`, ``, ` `, `0`, `1`, `-1`, `007`, `.`, `..`, `a.b`, `*`, `a*`, `?`, `a|b`, `#`, `#(a)`, `@`, `@this`,
	`:`, `:a`, `a:b`, `!true`, `[a]`, `{a}`, `,`, `\\`, `a\\`, `\\.`, `\"`, `\n`, `\b`, `\u0000`, `\u007f`, `å`, `<å>`, `\u2028`, `😀`, `\ud83d\ude00`, `\ud800`,
}

var leaves = []string{`null`, `true`, `0`, `-0`, `1.50`, `1E+2`, `12345678901234567890123`, `""`, `"a"`, `"\\"`, `"\"a\":{["`, `"\u0001"`, `{}`, `[]`}

type generator struct{ *rand.Rand }

func (g generator) pick(texts []string) string { return texts[g.IntN(len(texts))] }

func (g generator) value(depth int) string {
	if depth == 0 || g.IntN(5) == 0 {
		return g.pick(leaves)
	}
	members, kind := make([]string, 1+g.IntN(4)), []Kind{Array, Object, Object}[g.IntN(3)]
	name := ""
	for i := range members {
		if i == 0 || g.IntN(10) > 0 { // otherwise the name repeats
			name = g.pick(oddNames)
		}
		if members[i] = g.value(depth - 1); kind == Object {
			members[i] = `"` + name + `":` + members[i]
		}
	}
	return brackets(kind)[:1] + strings.Join(members, ",") + brackets(kind)[1:]
}

// path mostly follows v, and sometimes leaves it.
func (g generator) path(v []byte) (path stream.Path) {
	for range 1 + g.IntN(3) {
		step := stream.Step{Field: string(jsontext.Unquote([]byte(`"` + g.pick(oddNames) + `"`)))}
		if members := Members(Get(v, path)); len(members) > 0 && g.IntN(4) > 0 {
			step = members[g.IntN(len(members))].Step
		} else if g.IntN(3) == 0 {
			step = stream.Step{Position: 1 + g.IntN(4)}
		}
		path = append(path, step)
	}
	return path
}

// decode is the model: encoding/json keeps the last of a repeated name, and here the digits of numbers.
func decode(t *testing.T, v []byte) (decoded any) {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(v))
	decoder.UseNumber()
	if err := decoder.Decode(&decoded); err != nil || !json.Valid(v) {
		t.Fatalf("%s is not JSON: %v", v, err)
	}
	return decoded
}

func modelGet(v any, path stream.Path) (_ any, found bool) {
	for _, step := range path {
		object, _ := v.(map[string]any)
		array, _ := v.([]any)
		if child, has := object[step.Field]; has && step.Position == 0 {
			v = child
		} else if 0 < step.Position && step.Position <= len(array) {
			v = array[step.Position-1]
		} else {
			return nil, false
		}
	}
	return v, true
}

func modelSet(v any, path stream.Path, replacement any) any {
	if len(path) == 0 {
		return replacement
	}
	if n := path[0].Position; n > 0 {
		array, _ := v.([]any)
		array = append(array, make([]any, max(0, n-len(array)))...)
		array[n-1] = modelSet(array[n-1], path[1:], replacement)
		return array
	}
	object, ok := v.(map[string]any)
	if !ok {
		object = map[string]any{}
	}
	object[path[0].Field] = modelSet(object[path[0].Field], path[1:], replacement)
	return object
}

func modelDelete(v any, path stream.Path) any {
	if _, found := modelGet(v, path); !found {
		return v
	}
	above, last := path[:len(path)-1], path[len(path)-1]
	parent, _ := modelGet(v, above)
	if array, ok := parent.([]any); ok {
		return modelSet(v, above, slices.Delete(array, last.Position-1, last.Position))
	}
	delete(parent.(map[string]any), last.Field)
	return v
}

// walk puts a value together again from its Tree, and fails if a name comes twice.
func walk(t *testing.T, tree Tree) []byte {
	if tree.Kind() < Array {
		return tree.JSON()
	}
	var members []Member
	for step, child := range tree.Members() {
		if slices.ContainsFunc(members, func(m Member) bool { return m.Step == step }) {
			t.Fatalf("%s yields %v twice", tree.JSON(), step)
		}
		members = append(members, Member{step, walk(t, child)})
	}
	return Join(tree.Kind(), members)
}

func TestValuesAgreeWithEncodingJSON(t *testing.T) {
	const rounds = 10000
	g, bySjson := generator{rand.New(rand.NewPCG(1, 2))}, 0
	for range rounds {
		v, replacement := []byte(g.value(3)), []byte(g.value(1))
		path, original := g.path(v), string(v)
		expect := func(what string, got []byte, err error, want any) {
			if err != nil || !reflect.DeepEqual(decode(t, got), want) || string(v) != original {
				t.Fatalf("%s at %s of %s gives %s, %v; want %v", what, path, original, got, err, want)
			}
		}
		if want, found := modelGet(decode(t, v), path); found {
			expect("Get", Get(v, path), nil, want)
		} else if got := Get(v, path); got != nil {
			t.Fatalf("Get finds %s at %s of %s", got, path, v)
		}
		expect("Canonical", Canonical(v), nil, decode(t, v))
		expect("Tree", walk(t, TreeOf(v)), nil, decode(t, v))
		parsed := Join(Array, []Member{{Value: v}, {Value: bytes.Repeat([]byte("1"), minParsed)}})
		expect("a parsed Tree", walk(t, TreeOf(parsed)), nil, decode(t, parsed))

		set, err := Set(v, path, replacement)
		expect("Set", set, err, modelSet(decode(t, v), path, decode(t, replacement)))
		deleted, err := Delete(v, path)
		expect("Delete", deleted, err, modelDelete(decode(t, v), path))

		// An edit must also give the very bytes that the same change to attributes gives.
		assembled, _ := assemble([]placed{{nil, v}, {path, replacement}})
		if removed := Remove(v, path); !bytes.Equal(set, assembled) || !bytes.Equal(deleted, removed) {
			t.Fatalf("at %s of %s, Set gives %s for %s, and Delete %s for %s", path, v, set, assembled, deleted, removed)
		}
		if _, ok := sjsonPath(v, path); ok {
			bySjson++
		}
	}
	if bySjson < rounds/10 || bySjson > rounds*9/10 {
		t.Errorf("sjson made %d of %d edits, so one of the two ways is hardly tested", bySjson, rounds)
	}
}
