package partition_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/partition"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

// The data of the NoAM paper's Figure 1, with the rounds filled in.
const (
	maryGame1 = `{"game":"Game:2345","opponent":"Player:rick"}`
	maryGame2 = `{"game":"Game:2611","opponent":"Player:ann"}`
	maryGames = `[` + maryGame1 + `,` + maryGame2 + `]`
	mary      = `{"username":"mary","firstName":"Mary","lastName":"Wilson","games":` + maryGames + `}`
	rickGame1 = `{"game":"Game:2345","opponent":"Player:mary"}`
	rickGame2 = `{"game":"Game:7425","opponent":"Player:ann"}`
	rickGame3 = `{"game":"Game:1241","opponent":"Player:johnny"}`
	rickGames = `[` + rickGame1 + `,` + rickGame2 + `,` + rickGame3 + `]`
	rick      = `{"username":"rick","firstName":"Ricky","lastName":"Doe","score":42,"games":` + rickGames + `}`
	round1    = `{"moves":["e4"],"comments":["hi"]}`
	round2    = `{"moves":["e5"],"actions":["run"],"spell":"fog"}`
	game      = `{"id":"2345","firstPlayer":"Player:mary","secondPlayer":"Player:rick","rounds":[` + round1 + `,` + round2 + `]}`

	maryFields = `username="mary" firstName="Mary" lastName="Wilson" `
	rickFields = `username="rick" firstName="Ricky" lastName="Doe" score=42 `
	gameFields = `id="2345" firstPlayer="Player:mary" secondPlayer="Player:rick" `
)

func split(t *testing.T, rules, key, whole string) string {
	t.Helper()
	parsed, err := partition.Parse(strings.Fields(rules)...)
	streamtest.Must(t, err)
	attrs, err := parsed.Split(key, []byte(whole))
	if err != nil {
		return err.Error()
	}
	var entries []string
	for _, attr := range attrs {
		entries = append(entries, attr.Name+"="+string(attr.Value))
	}
	return strings.Join(entries, " ")
}

func TestPaperFigures(t *testing.T) {
	maryEach := `games[1]=` + maryGame1 + ` games[2]=` + maryGame2
	rickEach := `games[1]=` + rickGame1 + ` games[2]=` + rickGame2 + ` games[3]=` + rickGame3
	gameByField := gameFields + `rounds=[` + round1 + `,` + round2 + `]`
	for _, figure := range []struct{ name, rules, mary, rick, game string }{
		{"3", "/Player/*/games[*] /Game/*/rounds[*] /*/*/*", maryFields + maryEach, rickFields + rickEach,
			gameFields + `rounds[1]=` + round1 + ` rounds[2]=` + round2},
		{"7", "/*/*", "=" + mary, "=" + rick, "=" + game},
		{"8", "/*/*//*!",
			maryFields + `games[1].game="Game:2345" games[1].opponent="Player:rick" games[2].game="Game:2611" games[2].opponent="Player:ann"`,
			rickFields + `games[1].game="Game:2345" games[1].opponent="Player:mary" games[2].game="Game:7425" games[2].opponent="Player:ann" ` +
				`games[3].game="Game:1241" games[3].opponent="Player:johnny"`,
			gameFields + `rounds[1].moves[1]="e4" rounds[1].comments[1]="hi" rounds[2].moves[1]="e5" rounds[2].actions[1]="run" rounds[2].spell="fog"`},
		{"9", "/*/*/*", maryFields + "games=" + maryGames, rickFields + "games=" + rickGames, gameByField},
		{"10", "/Player/* /Game/*/*", "=" + mary, "=" + rick, gameByField},
		{"11", "/Player/*/games[*] /Player/* EAO", `={"username":"mary","firstName":"Mary","lastName":"Wilson"} ` + maryEach,
			`={"username":"rick","firstName":"Ricky","lastName":"Doe","score":42} ` + rickEach, "=" + game},
	} {
		for _, c := range [][3]string{{"Player:mary", mary, figure.mary}, {"Player:rick", rick, figure.rick}, {"Game:2345", game, figure.game}} {
			if got := split(t, figure.rules, c[0], c[1]); got != c[2] {
				t.Errorf("Figure %s, %s:\n got %s\nwant %s", figure.name, c[0], got, c[2])
			}
		}
	}
}

func TestEdges(t *testing.T) {
	for _, c := range []struct{ rules, value, want string }{
		{"/*/*/a[*] ETF", `{"a":[]}`, `a=[]`},
		{"/*/*/a[2] ETF", `{"a":[1,2,3]}`, `a=[1,null,3] a[2]=2`},
		{"/*/*/a[2] ETF", `{"a":[null,2]}`, `a=[null] a[2]=2`},
		{"/*/*/a[*]/b EAO", `{"a":[{"b":1},{"c":2}]}`, `={"a":[null,{"c":2}]} a[1].b=1`},
		{"ETF /*/*/a[*]", `{"a":[1]}`, `a=[1]`},
		{"/*/*/a//*! EAO", `{"a":{"b":[1,{}]},"c":1}`, `={"c":1} a.b[1]=1 a.b[2]={}`},
		{`/*/*/"a.b"/* /*/*/c["#"] ETF`, `{"a.b":{"":1},"c":{"#":2}}`, `["a.b"][""]=1 c["#"]=2`},
		{"/C/7 ETF", `{"a":1}`, `={"a":1}`},
		{"/C/8 ETF", `{"a":1,"a":2}`, `a=2`},
		{"EAV", `{}`, ``},
		{"/*/*/a[*]", `{"a":[1],"b":{"c":2}}`, "no rule covers b.c in C:7; add the rule /C/*/b, or end the rules with ETF (/*/*/*)"},
	} {
		if got := split(t, c.rules, "C:7", c.value); got != c.want {
			t.Errorf("%s on %s:\n got %s\nwant %s", c.rules, c.value, got, c.want)
		}
	}
}

func TestBadRulesGetACaret(t *testing.T) {
	for rule, column := range map[string]int{"": 0, "Game": 0, "/Game": 5, "/*/*/a[0]": 7, "/*/*//a": 6, "/*/*//*!/a": 8, "/*/*/a b": 6, "/*/*/": 5} {
		_, err := partition.Parse(rule)
		if err == nil || fault.Status(err) != fault.StatusUsage || !strings.HasSuffix(err.Error(), "\n  "+strings.Repeat(" ", column)+"^") {
			t.Errorf("%q: got %v, want a caret in column %d", rule, err, column)
		}
	}
}

func TestRulesFile(t *testing.T) {
	file := filepath.Join(t.TempDir(), "rules")
	streamtest.Must(t, os.WriteFile(file, []byte("\uFEFF# games\r\n/*/*/[\"a#\\\"b\"] # quoted\r\n\r\n  etf\r\n"), 0o644))
	rules, err := partition.Load([]string{"/A/*"}, file)
	if want := []string{"/A/*", `/*/*/["a#\"b"]`, "/*/*/*"}; err != nil || !reflect.DeepEqual(rules.Strings(), want) {
		t.Errorf("got %q, %v; want %q", rules.Strings(), err, want)
	}
}

func TestValuesGoBackTogether(t *testing.T) {
	streamtest.Check(t, func(t *rapid.T) {
		for range 20 {
			whole := []byte(streamtest.Encode(streamtest.Value(t, 4)))
			attrs, err := streamtest.Rules(t).Split("Game:1", whole)
			streamtest.Must(t, err)
			back, err := value.Assemble(attrs)
			if err != nil || streamtest.Encode(streamtest.Decode(back)) != string(whole) {
				t.Fatalf("%s came back as %s, %v", whole, back, err)
			}
		}
	})
}

func TestOperatorKeepsTheHistoryAndWritesOnlyChanges(t *testing.T) {
	streamtest.Check(t, func(t *rapid.T) {
		history, rules := streamtest.History(t, streamtest.Rules(t)), streamtest.Rules(t)
		output := streamtest.Run(t, history, func(out stream.Sink) (stream.Sink, error) { return partition.NewOperator(rules, out), nil })
		if got, want := streamtest.Instants(output), streamtest.Instants(history); !reflect.DeepEqual(got, want) {
			t.Fatalf("got %v\nwant %v", got, want)
		}
		live := record.Table{}
		for _, e := range output {
			for _, attr := range e.Set {
				if e.Op == stream.Update && value.Equal(live[e.Key].Attr(attr.Name), attr.Value) {
					t.Fatalf("%s of %s was written unchanged", attr.Name, e.Key)
				}
			}
			live.Apply(e)
		}
	})
}

func FuzzRule(f *testing.F) {
	for _, seed := range []string{"EAV", "/Game/*/rounds[*]", `/*/"x"/a["b"].c[2]//*!`, "/*/*/a[0]", "/*/*/*/*", `/*/*/"\ud800`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		rules, err := partition.Parse(text, "ETF")
		if err != nil {
			return
		}
		attrs, err := rules.Split("Game:2345", []byte(game))
		streamtest.Must(t, err)
		if back, err := value.Assemble(attrs); err != nil || !value.Equal(back, []byte(game)) {
			t.Fatalf("came back as %s, %v", back, err)
		}
	})
}

// BenchmarkLargeRecord splits a record, changes one leaf, and puts it together.
func BenchmarkLargeRecord(b *testing.B) {
	rules, _ := partition.Parse("EAV")
	for _, leaves := range []int{10_000, 100_000} {
		fields := make([]string, leaves/2)
		for i := range fields {
			fields[i] = fmt.Sprintf(`"f%d":[%d,"x"]`, i, i)
		}
		whole := "{" + strings.Join(fields, ",") + "}"
		b.Run(fmt.Sprint(leaves), func(b *testing.B) {
			for b.Loop() {
				mirror := record.NewMirror(stream.SinkFunc(func(*stream.Event) error { return nil }))
				for _, version := range []string{whole, strings.Replace(whole, `"x"`, `"y"`, 1)} {
					attrs, err := rules.Split("C:1", []byte(version))
					streamtest.Must(b, err)
					streamtest.Must(b, mirror.Put(0, "C:1", attrs))
				}
				_, err := mirror.Live["C:1"].Value()
				streamtest.Must(b, err)
			}
		})
	}
}
