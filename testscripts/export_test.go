package testscripts

import (
	"fmt"
	"maps"
	"reflect"
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/internal/testkit/testbin"
	"github.com/deltapipe/deltapipe/stream"
)

func TestDuckDBSeesThePastAsTauDoes(t *testing.T) {
	t.Parallel()
	testbin.Need(t, "duckdb")
	for archive, ingest := range map[string]string{
		"oslo-bikes.tar.xz": "--records data.stations --id station_id --time-from last_updated oslo-bikes",
		"kev.tar.xz":        "--records vulnerabilities --id cveID --time-from @name --skip-bad kev",
	} {
		t.Run(archive, func(t *testing.T) {
			dir := unpacked(t, archive)
			history := streamtest.Parse(t, testbin.Output(t, dir, "noam-ingest "+ingest+" && tau --stale never >stream && deltapipe export -o rows.parquet <stream && cat stream"))
			moments := tellingMoments(history)
			got := statesInDuckDB(t, dir, moments)
			for _, moment := range moments {
				events := streamtest.Parse(t, testbin.Output(t, dir, "tau --at "+moment.String()))
				want := streamtest.StateAt(events, stream.MaxTime)
				for _, record := range want {
					dropNulls(record.(map[string]any))
				}
				if !reflect.DeepEqual(got[moment], want) {
					t.Errorf("at %s, DuckDB's %d records differ from tau's %d", moment, len(got[moment]), len(want))
				}
			}
		})
	}
}

// tellingMoments samples the times of each kind of delta, each with the microsecond before it, and adds the end.
func tellingMoments(history []*stream.Event) []stream.Time {
	times := map[stream.Op][]stream.Time{}
	for _, e := range history {
		if known := times[e.Op]; e.Op.HasKey() && (known == nil || known[len(known)-1] != e.Time) {
			times[e.Op] = append(known, e.Time)
		}
	}
	moments := []stream.Time{history[len(history)-1].Time}
	for _, known := range times {
		for i := 0; i < len(known); i += 1 + len(known)/5 {
			moments = append(moments, known[i]-1, known[i])
		}
	}
	return moments
}

func dropNulls(record map[string]any) {
	maps.DeleteFunc(record, func(_ string, v any) bool { return v == nil })
}

func statesInDuckDB(t *testing.T, dir string, moments []stream.Time) map[stream.Time]streamtest.State {
	states, list := map[stream.Time]streamtest.State{}, ""
	for _, moment := range moments {
		states[moment], list = streamtest.State{}, list+fmt.Sprintf("%d,", int64(moment))
	}
	rows := testbin.Output(t, dir, `duckdb -c "COPY (
		SELECT * EXCLUDE (valid_from, valid_to) FROM (SELECT DISTINCT unnest([`+list+`]) AS moment)
		JOIN 'rows.parquet' ON epoch_us(valid_from) <= moment AND (valid_to IS NULL OR moment < epoch_us(valid_to))
	) TO 'answer.jsonl'" && cat answer.jsonl`)
	for line := range strings.Lines(rows) {
		record := streamtest.Decode([]byte(line)).(map[string]any)
		var moment stream.Time
		_, err := fmt.Sscan(fmt.Sprint(record["moment"]), &moment)
		must(t, err)
		key := record["key"].(string)
		if states[moment][key] != nil {
			t.Errorf("at %s, two rows hold for %s", moment, key)
		}
		record["moment"], record["key"] = nil, nil
		dropNulls(record)
		states[moment][key] = record
	}
	return states
}
