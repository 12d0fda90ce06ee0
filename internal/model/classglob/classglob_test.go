package classglob

import (
	"strings"
	"testing"
)

func TestAmong(t *testing.T) {
	known := []string{"host", "host-eu", "rack1", "rack5", "größe"}
	for texts, want := range map[string]string{
		"":           "host host-eu rack1 rack5 größe",
		"host":       "host",
		"host* host": "host host-eu",
		"rack[1-4]":  "rack1",
		"rack[!1-4]": "rack5",
		"gr??e *-eu": "host-eu größe",
		"Host* ost":  "",
	} {
		list, err := Parse(strings.Fields(texts))
		if got := strings.Join(list.Among(known), " "); got != want || err != nil {
			t.Errorf("%q chose %q, %v; want %q", texts, got, err, want)
		}
	}
}

func TestMistakes(t *testing.T) {
	if _, err := Parse([]string{"host", "rack[1"}); err == nil {
		t.Error("an unclosed bracket was taken")
	}
	if err := (List{"host", "tmp*"}).Check([]string{"host"}); err == nil || !strings.Contains(err.Error(), "tmp*") {
		t.Errorf("a pattern that matches nothing gave %v", err)
	}
}
