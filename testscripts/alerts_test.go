package testscripts

import (
	"testing"

	"github.com/deltapipe/deltapipe/internal/testkit/testbin"
)

func TestTheAlertRecipeWaitsForAMatchToHold(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	poll := func(time, hosts string) {
		testbin.Output(t, dir, "echo '"+hosts+"' | noam-ingest --class host --id id --time "+time)
	}
	const one, both = `{"id":1,"load":9}`, `{"id":1,"load":9} {"id":2,"load":9}`
	poll("0", one)
	// This deltapipe follows from the history's start, so that no poll can come before the recipe is ready.
	const fromTheStart = `deltapipe() { if [ "$1" = tau ]; then command "$@" 0; else command "$@"; fi; }; `
	alert := startLive(t, dir, fromTheStart+"set -- --for 10m --bridge 1m 'load>8' cat; . "+script("recipes/alert"), nil)
	poll("300", "[]")
	poll("330", both)
	poll("400", one)
	poll("1000", one)
	alert.expect(t, `{"time":"1970-01-01T00:10:00Z","@op":"create","key":"host:1"}`)
}
