package main

// millionRecords prints a million records of 96 bytes. One in a hundred depends on the variable round.
const millionRecords = `'BEGIN { for (i = 1; i <= 1000000; i++) printf "{\"id\":%d,\"name\":\"customer %07d\",\"city\":\"city %03d\",\"active\":true,\"balance\":%d,\"tier\":%d}\n", ` +
	`1000000 + i, i, i * 7 % 997, 100000 + (i * 7919 + (i % 100 == 0) * round) % 900000, i % 5 }'`

const millionPoll = `noam-ingest --class customer --id id`

var millionInputs = []step{
	{name: "million1.jsonl", script: `awk -v round=0 ` + millionRecords + ` >"$OUT"`},
	{name: "million2.jsonl", script: `awk -v round=1 ` + millionRecords + ` >"$OUT"`},
	{name: "million.open", script: millionPoll + ` --db "$OUT" --time 2024-01-01 million1.jsonl`},
	{name: "million.sealed", script: `cp -R million.open "$OUT" && deltapipe compact --db "$OUT"`},
	{name: "million.polled", script: `cp -R million.sealed "$OUT" && ` + millionPoll + ` --db "$OUT" --time 2024-01-02 million1.jsonl`},
}

var millionCases = []step{
	{name: "get of a million, open", script: `deltapipe get --db million.open customer:1654321`},
	{name: "get of a million, sealed", script: `deltapipe get --db million.sealed customer:1654321`, repeats: 3},
	{name: "version of a million, sealed", script: `deltapipe get --db million.sealed customer:1654321 --at 2024-01-01 --show-version`, repeats: 3},
	{name: "edit of a million", script: `deltapipe incr --db million.polled --time 2024-01-02 customer:1654300 balance`},
	// Each of the two polls changes 1% of the records.
	{name: "two polls of a million", script: millionPoll + ` --db million.polled --time 2024-01-02 million2.jsonl && ` +
		millionPoll + ` --db million.polled --time 2024-01-02 million1.jsonl`},
	{name: "two polls of a million, jq", needs: "jq", script: `jq -c . million2.jsonl >/dev/null && jq -c . million1.jsonl >/dev/null`},
}

var millionRatios = []ratio{{"two polls of a million", "two polls of a million, jq", 0, 1}}
