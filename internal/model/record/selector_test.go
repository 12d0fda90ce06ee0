package record_test

import (
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
)

func TestWhatASelectorReads(t *testing.T) {
	for _, c := range []struct{ text, in, want string }{
		{`a`, `{"a":1}`, `1`},
		{`a`, `{"a":null}`, `null`},
		{`a`, `{"A":1}`, ``},
		{`a`, `{"a":1,"a":2}`, `2`},
		{`a`, `{"\u0061":1}`, `1`},
		{`a.b`, `{"a":{"b":1}}`, `1`},
		{`a.b`, `{"a":{"b":1,"b":2}}`, `2`},
		{`a.b`, `{"a":{"b":1},"a":{}}`, ``},
		{`a.b`, `{"a":[{"b":1}]}`, ``},
		{`a.b`, `{"a":"b"}`, ``},
		{`a[2]`, `{"a":[5,6]}`, `6`},
		{`a[3]`, `{"a":[5,6]}`, ``},
		{`a[1]`, `{"a":{"1":5}}`, ``},
		{`a.1`, `{"a":[5,6]}`, ``},
		{`a.1`, `{"a":{"1":5}}`, `5`},
		{`[""]`, `{"":1}`, `1`},
		{`a.b`, `{"a.b":1}`, `1`},
		{`a.b`, `{"a.b":1,"a":{"b":2}}`, `2`},
		{`a.b`, `{"a.b":1,"a":{"b":null}}`, `null`},
		{`["a.b"]`, `{"a.b":1,"a":{"b":2}}`, `1`},
		{`a.b.c`, `{"a.b":{"c":1}}`, `1`},
		{`a.b.c`, `{"a.b":{"c":1},"a.b.c":2}`, `2`},
		{`a.b.c`, `{"a":{"b.c":1}}`, ``},
		{`x[1]`, `{"x[1]":1}`, `1`},
		{`Max Temp`, `{"Max Temp":1}`, `1`},
		{`Max Temp.C`, `{"Max Temp":{"C":1}}`, `1`},
		{`Max Temp[2]`, `{"Max Temp":[1,2]}`, `2`},
		{`size [kg]`, `{"size [kg]":1}`, `1`},
		{`No.`, `{"No.":1}`, `1`},
		{`$id`, `{"$id":1}`, `1`},
		{`@type`, `{"@type":1}`, `1`},
		{`@key`, `{"@key":1}`, `"Game:a:1"`},
		{`@class`, `{}`, `"Game"`},
		{`@id`, `{}`, `"a:1"`},
		{`["@id"]`, `{"@id":1}`, `1`},
	} {
		selector, err := record.ParseSelector(c.text)
		if err != nil {
			t.Errorf("%s: %v", c.text, err)
			continue
		}
		r := &record.Record{Key: "Game:a:1"}
		r.Replace(record.Fields([]byte(c.in)))
		if got, err := selector.Read(r); err != nil || string(got) != c.want {
			t.Errorf("%s of the record %s: got %s, %v; want %s", c.text, c.in, got, err, c.want)
		}
		if got, _ := selector.In([]byte(c.in)); !selector.IsKeyPart() && string(got) != c.want {
			t.Errorf("%s in the value %s: got %s, want %s", c.text, c.in, got, c.want)
		}
	}
}

func TestSelectorsThatAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		`a[0]`:           "positions count from 1",
		`a[-1].b`:        "positions count from 1",
		`a[*]`:           "pi --unnest",
		`a[99999999999]`: "no record within the limit",
	} {
		if _, err := record.ParseSelector(text); err == nil || fault.Status(err) != fault.StatusUsage || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want a usage error with %q", text, err, want)
		}
	}
}

func TestWhatAPatternMatches(t *testing.T) {
	for _, c := range []struct{ text, in, want string }{
		{`a[*]`, `{"a":[1]}`, `a[*]`},
		{`a[*]`, `{"a":[]}`, ``},
		{`a[*]`, `{"a":{"b":1}}`, ``},
		{`a[*].b`, `{"a":[{},{"b":1}]}`, `a[*].b`},
		{`a.b[*]`, `{"a.b":[1]}`, `["a.b"][*]`},
		{`my list[*].b`, `{"my list":[{"b":1}]}`, `["my list"][*].b`},
	} {
		selector, err := record.ParsePatternSelector(c.text)
		if err != nil {
			t.Errorf("%s: %v", c.text, err)
		} else if got := selector.MatchIn([]byte(c.in)).String(); got != c.want {
			t.Errorf("%s in %s: got %s, want %s", c.text, c.in, got, c.want)
		}
	}
}
