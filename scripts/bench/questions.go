package main

// These read the bike feed's first 4,000 polls as a stream, so that tau's time is not counted.
var questionInputs = []step{
	{name: "bikes.jsonl", script: `"$GENERATE" -bikes 4000 >"$OUT"`},
	{name: "names.jsonl", script: `seq 500 | sed 's/.*/{"id":&,"name":"Station &"}/' | noam-ingest --stdout --class info --id id >"$OUT"`},
}

var questionCases = []step{
	{name: "sigma alone", script: `sigma 'bikes>0' <bikes.jsonl >/dev/null`},
	{name: "sigma --for", script: `sigma --for 1h 'bikes>0' <bikes.jsonl >/dev/null`},
	{name: "lambda", script: `lambda <bikes.jsonl >/dev/null`},
	{name: "chi", script: `chi info name --from names.jsonl <bikes.jsonl >/dev/null`},
	{name: "spans of a day, every hour", script: `phi d1 --every h1 bikes,PAVG <bikes.jsonl >/dev/null`},
	{name: "spans of a week, every hour", script: `phi d7 --every h1 bikes,PAVG <bikes.jsonl >/dev/null`},
}

var questionRatios = []ratio{
	{"sigma --for", "sigma alone", 0, 2},
	{"lambda", "sigma alone", 0, 2},
	{"chi", "sigma alone", 0, 2},
	// Seven times the overlap writes no more spans, and so should cost no more.
	{"spans of a week, every hour", "spans of a day, every hour", 0, 1.5},
}
