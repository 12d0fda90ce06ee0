package expression_test

import (
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/model/expression"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
)

func host() *record.Record {
	r := &record.Record{Key: "host:a:1"}
	r.Replace(record.Fields([]byte(`{"count":3,"load":1.10,"port":"80","up":true,"none":null,"name":"Ann-1","big":9007199254740993,` +
		`"huge":18446744073709551615,"added":"2024-03-01","labels":{"k8s-app":"dns","a.b":1},"Max Temp":30,"temp.C":4,"5xx":2,` +
		`"tags":["x","y"],"games":[{"won":true,"n":1,"my-k":[5]},{"n":2}],"type":"queue"}`)))
	return r
}

func TestValues(t *testing.T) {
	for source, want := range map[string]string{
		`missing>2 || count>2`: "true", `missing<2`: "false", `!(missing>2)`: "true", `missing==null && none==nil`: "true",
		`up>0`: "false", `name>1`: "false", `port>9`: "true", `port>"9"`: "false", `port==80`: "true", `80 in [port]`: "true",
		`big==9007199254740993`: "true", `big==9007199254740992`: "false", `huge - 1`: "18446744073709551614", `big+1`: "9007199254740994",
		`load`: "1.10", `none`: "null", `missing`: "", `missing+1`: "", `count/0`: "", `0.1+0.2`: "0.3", `count/2`: "1.5", `count%2`: "1",
		`-count**2`: "-9", `port*2`: "160", `name+"!"`: `"Ann-1!"`, `missing ?? 0`: "0", `count - 1`: "2", `2-1`: "1",
		`added>2024-01-01 and added<2024-03-01T00:00:01Z`: "true", `labels.k8s-app=="dns"`: "true", `labels["a.b"]+temp.C`: "5",
		`["Max Temp"]>29`: "true", `5xx>1`: "true", `@key+"/"+@class+"/"+@id`: `"host:a:1/host/a:1"`, `type=="queue" && type(type)=="string"`: "true",
		`tags[1]`: `"x"`, `tags[count - 1]`: `"y"`, `tags[-1]`: `"y"`, `name[1:3]`: `"Ann"`, `split(name,"-")[1]`: `"Ann"`, `indexOf(name,"n")`: "2",
		`"x" in tags`: "true", `name in ["Ann-1"]`: "true", `name not in ["bo"]`: "true", `tags==["x","y"]`: "true", `"k8s-app" in labels`: "true",
		`name matches "^A.*\d$"`: "true", `name matches "\\d"`: "true", `missing matches "a"`: "false", `count matches "3"`: "true",
		`name not startsWith "B"`: "true", `tags contains "y"`: "true", `lower(missing)=="a" || up`: "true", `upper(count)`: "",
		`any(games, .won)`: "true", `all(missing, # > 1)`: "true", `count(games, .n > 0)`: "2", `map(games, #.my-k[1])`: "[5,null]",
		`sum(games, .n)`: "3", `sum([1,missing,2])`: "3", `len(tags)`: "2", `keys(labels)`: `["a.b","k8s-app"]`, `round(load*10)`: "11",
		`up ? {n: count, "m": missing} : 0`: `{"m":null,"n":3}`, `count in 1..5`: "true", `games[1]?.n`: "1", `max(count, load)`: "3",
		`date(added)>2024-01-01 && date(added)<1717243200 && date(1717243200)-date(added)>60`: "true", `map(tags, #index)`: "[1,2]",
		`mean([])`: "", `median([3,"1",null,2,10])`: "2.5", `int(1e30)`: "1e30", `round(big)`: "9007199254740993", `3**39`: "4052555153018976267",
		`[floor(-1.5), ceil(-1.5), round(-1.5), int(-1.5), abs("-2"), floor(2), 2**-1, 4**0.5]`: "[-2,-1,-2,-1,2,2,0.5,2]", `max(port, 9)`: "80",
		`date(added) - date("2024-02-29") >= duration("24h")`: "true", `float(port)`: "80", `string(count)`: `"3"`,
	} {
		x, err := expression.Compile(source, 0)
		if err != nil {
			t.Errorf("%s: %v", source, err)
		} else if got, err := x.Value(host()); err != nil || string(got) != want {
			t.Errorf("%s: got %s, %v; want %s", source, got, err, want)
		}
	}
}

func TestFaultsGetACaret(t *testing.T) {
	for source, want := range map[string]struct {
		column int
		reason string
	}{
		`load>2 && type=queue`: {14, "=="}, `tags[0]=="x"`: {5, "count from 1"}, `length(tags)>1`: {0, "no function length"},
		`.load>2`: {0, "no leading dot"}, `games[*].n>1`: {5, "any(games"}, `name matches "("`: {13, "missing closing"},
		`labels.k8s-app count`: {15, `"count"`}, `load // 0`: {5, "??"}, `now()>1`: {0, "no function now"},
	} {
		_, err := expression.Compile(source, 0)
		if err == nil || fault.Status(err) != fault.StatusUsage || !strings.Contains(err.Error(), want.reason) ||
			!strings.HasSuffix(err.Error(), "\n  "+strings.Repeat(" ", want.column)+"^") {
			t.Errorf("%s: got %v", source, err)
		}
	}
}

func TestMisfitsGetOneWarning(t *testing.T) {
	x, _ := expression.Compile(`name*2 > 1 || missing*2 > 1`, 0)
	for range 2 {
		if holds, err := x.Holds(host()); holds || err != nil {
			t.Fatalf("got %v, %v", holds, err)
		}
	}
	got := ""
	x.Report(func(w fault.Warning) { got += w.Text })
	if want := `name*2 > 1 || missing*2 > 1: 2 operations had no result; the first was "Ann-1" * 2 in host:a:1`; got != want {
		t.Errorf("got %s", got)
	}
}
