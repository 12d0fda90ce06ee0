package testscripts

import (
	"testing"

	"github.com/deltapipe/deltapipe/internal/testkit/testbin"
)

func TestAPollThatChangesNothingBringsWhatIsDue(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	poll := func(time, hosts string) {
		testbin.Output(t, dir, "echo '"+hosts+"' | noam-ingest --class host --id id --time "+time)
	}
	const hot, cool = `{"id":1,"load":9}`, `{"id":1,"load":2}`
	testbin.Output(t, dir, "deltapipe incr info:1 rack --time 10")
	poll("10", hot)
	alert := startLive(t, dir, "tau 0 --follow | chi info rack | sigma --for 10m 'load>8' | nu --format jsonl --epoch time key rack", nil)
	spells := startLive(t, dir, "tau 0 --follow | sigma --bridge 1m 'load>8' | lambda | nu --format jsonl life.duration", nil)
	poll("700", hot)
	alert.expect(t, `{"time":610,"key":"host:1","rack":1}`)
	poll("710", cool)
	poll("771", cool)
	spells.expect(t, `{"life.duration":700}`)
	alert.interrupt(t)
	spells.interrupt(t)
}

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
