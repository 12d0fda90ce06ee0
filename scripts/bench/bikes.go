package main

// The bike feed has 500 records, polled together 40,000 times.
var bikeInputs = []step{
	{name: "bikes.db", script: `"$GENERATE" -bikes 40000 | deltapipe append --db "$OUT" && deltapipe compact --db "$OUT"`},
	{name: "bikes.parquet", needs: "duckdb", script: `"$GENERATE" -bikes 40000 | duckdb -c "copy (select t, op, key, unnest(\"set\") ` +
		`from read_json('/dev/stdin', format = 'newline_delimited', columns = {t: 'BIGINT', op: 'VARCHAR', key: 'VARCHAR', ` +
		`\"set\": 'STRUCT(station_id VARCHAR, capacity BIGINT, last_reported BIGINT, bikes BIGINT, docks BIGINT)'})) to '$OUT' (format parquet, compression zstd)"`},
}

const (
	meansOfBikes = ` | phi all bikes,PAVG | nu --no-header key bikes.PAVG`
	meansSQL     = `with changes as (
		  select key, bikes, coalesce(lead(t) over (partition by key order by t), (select max(t) from history where key is not null)) - t as held from history where bikes is not null
		) select key, sum(bikes * held) / sum(held) from changes group by key order by key`
)

var bikeCases = []step{
	{name: "one station", script: `tau --db bikes.db --key station:377 --attrs bikes | nu --no-header --epoch time bikes`, repeats: 5},
	{name: "one station, DuckDB on Parquet", needs: "duckdb", repeats: 5,
		script: duckdb("'bikes.parquet'", `select t, bikes from history where key = 'station:377' and bikes is not null order by t`)},
	{name: "means", script: `tau --db bikes.db --attrs bikes` + meansOfBikes},
	{name: "means by run", script: byRun(`tau --db bikes.db` + meansOfBikes)},
	{name: "means by sql", script: `deltapipe sql --db bikes.db --no-header 'SELECT key, tPAVG(bikes)'`},
	{name: "means, DuckDB on Parquet", needs: "duckdb", script: duckdb("'bikes.parquet'", meansSQL)},
}

var bikeRatios = []ratio{
	{"one station, DuckDB on Parquet", "one station", 2, 0},
	{"means, DuckDB on Parquet", "means by run", 3, 0},
	{"means, DuckDB on Parquet", "means by sql", 3, 0},
	{"means, DuckDB on Parquet", "means", 1.5, 0},
}
