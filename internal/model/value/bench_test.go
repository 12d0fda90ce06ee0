package value

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/valyala/fastjson"
)

// These benchmarks compare our scanner with the libraries, on the jobs where either could be used.

const station = `{"station_id":"2351","name":"Sogn Studentby","is_installed":true,"is_renting":true,"last_reported":1706689800,` +
	`"lat":59.95208441268443,"lon":10.727852791011173,"capacity":18,"bikes":7,"docks":11,` +
	`"types":[{"id":"bike","count":5},{"id":"ebike","count":2}],"address":{"street":"Rolf E. Stenersens alle","city":"Oslo"}}`

// measure runs each contender under its name. They must agree on the count that they return.
func measure(b *testing.B, want int, contenders map[string]func() int) {
	for name, run := range contenders {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if got := run(); got != want {
					b.Fatalf("got %d, want %d", got, want)
				}
			}
		})
	}
}

func BenchmarkField(b *testing.B) {
	for _, c := range [][4]string{{"long", station, "bikes", "7"}, {"short", `{"id":"bike","load":0.25}`, "load", "0.25"}} {
		v, name := []byte(c[1]), c[2]
		b.Run(c[0], func(b *testing.B) {
			measure(b, len(c[3]), map[string]func() int{
				"scanner": func() int { return len(lastField(v, name)) },
				"gjson":   func() int { return len(firstField(v, name)) },
				"Field":   func() int { return len(Field(v, name)) },
			})
		})
	}
}

func BenchmarkChildren(b *testing.B) {
	v := []byte(station)
	var parser fastjson.Parser
	var text []byte
	measure(b, 12, map[string]func() int{
		"scanner": func() (n int) {
			for range Children(v) {
				n++
			}
			return n
		},
		"gjson": func() (n int) {
			gjson.Parse(station).ForEach(func(_, _ gjson.Result) bool { n++; return true })
			return n
		},
		"fastjson": func() (n int) {
			tree, _ := parser.Parse(station)
			tree.GetObject().Visit(func(_ []byte, field *fastjson.Value) { text, n = field.MarshalTo(text[:0]), n+1 })
			return n
		},
	})
}

func BenchmarkWalk(b *testing.B) {
	var byMembers func(v []byte) int
	byMembers = func(v []byte) int {
		n := 1
		for _, member := range Members(v) {
			n += byMembers(member.Value)
		}
		return n
	}
	var byTree func(t Tree) int
	byTree = func(t Tree) int {
		n := 1
		for _, child := range t.Members() {
			n += byTree(child)
		}
		return n
	}
	for name, depth := range map[string]int{"shallow": 0, "deep": 30} {
		v := []byte(strings.Repeat(`{"a":`, depth) + station + strings.Repeat("}", depth))
		b.Run(name, func(b *testing.B) {
			measure(b, 21+depth, map[string]func() int{
				"scanner":  func() int { return byMembers(v) },
				"fastjson": func() int { return byTree(TreeOf(v)) },
			})
		})
	}
}

func BenchmarkSet(b *testing.B) {
	for _, c := range [][3]string{{"field", station, "bikes"}, {"element", `{"a":[0` + strings.Repeat(",0", 9999) + `]}`, "a[5000]"}} {
		v, path, digit := []byte(c[1]), pathOf(b, c[2]), []byte("8")
		b.Run(c[0], func(b *testing.B) {
			measure(b, len(v), map[string]func() int{
				"scanner": func() int { whole, _ := assemble([]placed{{nil, v}, {path, digit}}); return len(whole) },
				"sjson":   func() int { whole, _ := Set(v, path, digit); return len(whole) },
			})
		})
	}
}
