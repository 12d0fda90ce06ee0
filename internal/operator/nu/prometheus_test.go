package nu_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"pgregory.net/rapid"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/operator/nu"
	"github.com/deltapipe/deltapipe/stream"
)

const begin, end = `{"t":1,"op":"begin","v":1}` + "\n", `{"t":9,"op":"end"}` + "\n"

func state(key, set string) string {
	quoted, _ := json.Marshal(key) // strings always encode
	return fmt.Sprintf(`{"t":1,"op":"state","key":%s,"set":%s}`+"\n", quoted, set)
}

func printed(call operator.Call, lines string) (string, error) {
	var out strings.Builder
	op, err := nu.Definition.New(call, operator.Env{Text: &out, Warn: fault.Quiet})
	if err == nil {
		err = stream.Copy(op, stream.NewReader(strings.NewReader(lines)))
	}
	return out.String(), err
}

func asMetrics(columns ...string) operator.Call {
	return operator.Call{Args: columns}.With("format", "prometheus")
}

// scrape returns the samples as Prometheus' parser reads them. It fails on what the textfile collector would refuse.
func scrape(t rapid.TB, text string) (samples []string) {
	t.Helper()
	var parser expfmt.TextParser
	families, err := parser.TextToMetricFamilies(strings.NewReader(text))
	if err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	seen := map[string]bool{}
	for name, family := range families {
		for _, metric := range family.GetMetric() {
			var labels []string
			for _, label := range metric.GetLabel() {
				if strings.HasPrefix(label.GetName(), "__") {
					t.Fatalf("a reserved label in:\n%s", text)
				}
				labels = append(labels, label.GetName()+"="+label.GetValue())
			}
			slices.Sort(labels)
			series := name + " " + strings.Join(labels, " ")
			if seen[series] || metric.TimestampMs != nil || metric.GetGauge() == nil {
				t.Fatalf("%s is repeated, dated or no gauge in:\n%s", series, text)
			}
			seen[series] = true
			samples = append(samples, fmt.Sprint(strings.TrimPrefix(series, "deltapipe_"), " ", metric.GetGauge().GetValue()))
		}
	}
	slices.Sort(samples)
	return samples
}

func TestPrometheus(t *testing.T) {
	twins := state("host:a", `{"name":"x","load":1}`) + state("host:b", `{"name":"x","load":2}`)
	for name, c := range map[string]struct {
		lines   string
		columns []string
		want    []string
	}{
		"kinds": {
			lines: state("host:a", `{"n":1.50,"up":true,"none":null,"os":"bsd","blank":"","tags":["x"],"cpu":{"idle":-2e1,"kind":"arm"},"huge":1e999}`),
			want: []string{
				`host_cpu_idle cpu_kind=arm key=host:a os=bsd tags=["x"] -20`, `host_huge cpu_kind=arm key=host:a os=bsd tags=["x"] +Inf`,
				`host_n cpu_kind=arm key=host:a os=bsd tags=["x"] 1.5`, `host_up cpu_kind=arm key=host:a os=bsd tags=["x"] 1`,
			},
		},
		"the last state": {
			lines: twins + `{"t":2,"op":"update","key":"host:a","set":{"load":5}}` + "\n" + `{"t":3,"op":"delete","key":"host:b"}` + "\n",
			want:  []string{"host_load key=host:a name=x 5"},
		},
		"equal labels, a repeated column, and no time": {
			lines: twins, columns: []string{"time", "key", "name", "load", "load", "@op"},
			want: []string{"host_load key=host:a name=x 1", "host_load key=host:b name=x 2"},
		},
		"text alone": {lines: state("host:a", `{"os":"bsd"}`), want: []string{"host_info key=host:a os=bsd 1"}},
		"escapes":    {lines: state(`host:"\`, `{"n":1,"s":"a\"\\\n\u001bé"}`), want: []string{"host_n key=host:\"\\ s=a\"\\\n\\u001bé 1"}},
		"names": {
			lines: state("2-b:a", `{"key":"k","__name__":"n","9":"d","load.MAX":1,"å":2,"ø":3}`), columns: []string{`["key"]`, "__name__", `["9"]`, "å"},
			want: []string{"2_b_u00e5 field_9=d field___name__=n field_key=k key=2-b:a 2"},
		},
		"an unobserved class": {
			lines: state("disk:a", `{"free":1}`) + twins + `{"t":2,"op":"tick","unobserved":["host"]}` + "\n",
			want:  []string{"disk_free key=disk:a 1"},
		},
		"a class that is back": {
			lines: state("disk:a", `{"free":1}`) + `{"t":2,"op":"tick","unobserved":["*"]}` + "\n" + `{"t":3,"op":"tick","unobserved":[]}` + "\n",
			want:  []string{"disk_free key=disk:a 1"},
		},
	} {
		text, err := printed(asMetrics(c.columns...), begin+c.lines+end)
		if got := scrape(t, text); err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, %v\nwant %q", name, got, err, c.want)
		}
	}
}

func TestNamesThatCollideAreRefused(t *testing.T) {
	for _, lines := range []string{
		state("h:a", `{"a-b":1}`) + state("h:b", `{"a_b":2}`),
		state("h:a", `{"a-b":"x","a_b":"y","n":1}`),
		state("h:a", `{"a":{"b":1},"a_b":2}`),
		state("h:a", `{"x_y":1}`) + state("h_x:a", `{"y":2}`),
		state("h:a", `{"info":7}`) + state("h:b", `{"os":"bsd"}`),
	} {
		if text, err := printed(asMetrics(), begin+lines+end); err == nil || !strings.Contains(err.Error(), "rename it with pi") || text != "" {
			t.Errorf("%s gave %q, %v", lines, text, err)
		}
	}
}

func TestAnyRecordsGiveWhatTheParserTakes(t *testing.T) {
	text := rapid.StringOfN(rapid.RuneFrom([]rune("ak9_-. \"\\\n\r\x00{}=,#é😀")), 1, 4, -1)
	rapid.Check(t, func(t *rapid.T) {
		lines, numbers := begin, 0
		for id := range rapid.MapOfN(text, rapid.Just(true), 1, 3).Draw(t, "ids") {
			record := map[string]any{}
			for name, label := range rapid.MapOfN(text, text, 0, 3).Draw(t, "labels") {
				record[name] = label
			}
			record[text.Draw(t, "metric")] = rapid.Float64Range(-1e300, 1e300).Draw(t, "sample")
			encoded, _ := json.Marshal(record) // they are all finite
			lines += state("h:"+id, `{"r":`+string(encoded)+"}")
			numbers++
		}
		out, err := printed(asMetrics(), lines+end)
		if err != nil && strings.Contains(err.Error(), "rename it with pi") {
			return
		}
		if samples := scrape(t, out); err != nil || len(samples) != numbers {
			t.Fatalf("%d samples of %d, %v:\n%s", len(samples), numbers, err, out)
		}
	})
}

func TestALiveStreamReplacesTheFileAtEachTick(t *testing.T) {
	file := filepath.Join(t.TempDir(), "hosts.prom")
	call := operator.Call{Args: []string{"load"}}.With("output", file).With("order", "load").With("limit", "1")
	op, err := nu.Definition.New(call, operator.Env{Warn: fault.Quiet})
	if err != nil {
		t.Fatal(err)
	}
	in := stream.NewReader(strings.NewReader(`{"t":1,"op":"begin","v":1,"live":true}` + "\n" + state("h:a", `{"load":1}`) + state("h:b", `{"load":2}`) + `{"t":1,"op":"tick"}
{"t":2,"op":"update","key":"h:a","set":{"load":3}}
{"t":2,"op":"tick"}
{"t":3,"op":"tick","unobserved":["*"]}
`))
	const a, b = "h_load key=h:a 1", "h_load key=h:b 2"
	for line, want := range []string{"", "", "", a, a, b, ""} {
		e, err := in.Next()
		if err == nil {
			err = op.Write(e)
		}
		text, _ := os.ReadFile(file) // there is none before the first tick
		if got := strings.Join(scrape(t, string(text)), ","); err != nil || got != want {
			t.Fatalf("after line %d the file has %q, %v; want %q", line+1, got, err, want)
		}
	}
}
