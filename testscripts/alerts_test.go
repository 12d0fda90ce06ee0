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

func TestOslosEmptySpells(t *testing.T) {
	dir := unpacked(t, "oslo-bikes.tar.xz")
	testbin.Output(t, dir, "noam-ingest --class station --records data.stations --id station_id --time-from last_updated oslo-bikes/*.json")
	// The figures were computed from the snapshot files, without deltapipe.
	const total = " | psi CNT life.duration,SUM | nu --last --no-header CNT life.duration.SUM"
	for pipeline, want := range map[string]string{
		"sigma num_bikes_available=0 | lambda --min 30m" + total:   "4691\t1642778164\n",
		"sigma --bridge 1h num_bikes_available=0 | lambda" + total: "3316\t1647346006\n",
		"sigma --for 1h num_bikes_available=0 | grep -c create":    "3930\n",
	} {
		if got := testbin.Output(t, dir, "tau 2>/dev/null | "+pipeline); got != want {
			t.Errorf("%s printed %q, not %q", pipeline, got, want)
		}
	}
}
