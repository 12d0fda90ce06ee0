package tau

import (
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/model/classglob"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/shard"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/stream"
)

const form = "[FROM [TO | DURATION]]"

// Definition describes tau.
var Definition = operator.Definition{
	Name: "tau",
	Form: form,
	Role: operator.Source,
	Flags: []operator.Flag{
		operator.DBFlag,
		{Name: "at", Kind: operator.Text, Usage: "write only the state at `TIME`"},
		{
			Name: "follow", Alias: "f", Usage: "go on as commits arrive, from the current state or from FROM",
			Unplannable: "a followed stream has no end, so it cannot be split; run the pipeline by itself, or give --follow to deltapipe alert",
		},
		operator.ClassFlag,
		{Name: "key", Kind: operator.List, Usage: "keep only the record with this `KEY`"},
		{Name: "where", Kind: operator.List, Usage: "keep the records that match `CONDITION`, as sigma does"},
		{Name: "attrs", Kind: operator.List, Usage: "keep only these `PATHS`, joined by commas, as pi does"},
		operator.StaleFlag,
		operator.ShardFlag,
		operator.ZoneFlag,
	},
}

// QueryOf checks a call, and returns what it asks for.
func QueryOf(call operator.Call, now stream.Time) (q Query, err error) {
	q = Query{Dir: operator.DB(call.Value("db")), Follow: call.Has("follow"), Now: now}
	if q.Filter, err = filterOf(call); err != nil {
		return q, err
	}
	if q.Stale, err = ledger.ParseStale(call.Value("stale")); err != nil {
		return q, err
	}
	if q.Zone, err = clock.ChooseZone(call.Value("tz"), ""); err != nil {
		return q, err
	}
	switch err := fault.CheckCount(call.Args, 0, 2, "tau "+form); {
	case err != nil:
		return q, err
	case call.Has("at") && (len(call.Args) > 0 || q.Follow):
		return q, fault.Usage("--at is one moment, so it takes no FROM, TO or --follow; quote a time that holds a space")
	case q.Follow && len(call.Args) == 2:
		return q, fault.Usage("--follow has no end, so it takes no TO")
	case call.Has("at"):
		at, err := clock.Parse(call.Value("at"), q.Zone, q.Now)
		q.At = &at
		return q, err
	}
	return q, q.ParseTimes(call.Args)
}

func filterOf(call operator.Call) (f Filter, err error) {
	f = Filter{Keys: call.Values("key"), Where: call.Values("where")}
	if f.Classes, err = classglob.Parse(call.Values("class")); err != nil {
		return f, err
	}
	for _, list := range call.Values("attrs") {
		f.Attrs = append(f.Attrs, record.SplitPaths(list)...)
	}
	if slices.Contains(f.Attrs, "") {
		return f, fault.Usage("--attrs takes paths joined by commas, as in name,load")
	}
	for _, key := range f.Keys {
		if err := fault.CheckKey(key); err != nil {
			return f, err
		}
	}
	f.Shard, err = shard.Parse(call.Value("shard"))
	return f, err
}

// Absorb returns a call of tau that also does the work of the operator after it, if there
// is such a call. tau selects before it projects, so nothing can join a projection.
func Absorb(call operator.Call, next operator.Traits) (_ operator.Call, absorbed bool) {
	list := strings.Join(next.Projects, ",")
	switch {
	case call.Has("attrs"):
	case next.Selects != nil:
		for _, condition := range next.Selects {
			call = call.With("where", condition)
		}
		return call, true
	case slices.Equal(record.SplitPaths(list), next.Projects) && !slices.Contains(next.Projects, ""):
		return call.With("attrs", list), true
	}
	return call, false
}

// Absorbed returns the calls whose work a call of tau does by --where and --attrs.
func Absorbed(call operator.Call) (calls []operator.Call) {
	f, _ := filterOf(call) // QueryOf reports a mistake
	if len(f.Where) > 0 {
		calls = append(calls, operator.Call{Name: "sigma", Args: f.Where})
	}
	if len(f.Attrs) > 0 {
		calls = append(calls, operator.Call{Name: "pi", Args: f.Attrs})
	}
	return calls
}
