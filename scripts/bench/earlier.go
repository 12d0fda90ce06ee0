package main

// These steps run the commands of an earlier release, on databases that it made.
const (
	hasEarlier = "$EARLIER/noam-ingest"
	asEarlier  = `export PATH="$EARLIER:$PATH" DELTAPIPE_DB=earlier.days; `
	backfill   = `rm -rf scratch.db && deltapipe append --db scratch.db <backfill.jsonl`
)

var earlierInputs = []step{
	{name: "backfill.jsonl", script: `"$GENERATE" -generate 5 >"$OUT"`},
	{name: "earlier.days", needs: hasEarlier, script: `"$GENERATE" -generate 30 | "$EARLIER/deltapipe" append --db "$OUT" && "$EARLIER/deltapipe" compact --db "$OUT"`},
	{name: "earlier.million", needs: hasEarlier, script: `"$EARLIER/"` + millionPoll + ` --db "$OUT" --time 2024-01-01 million1.jsonl && "$EARLIER/deltapipe" compact --db "$OUT"`},
}

var earlierCases = []step{
	{name: "backfill", script: backfill},
	{name: "backfill, earlier release", needs: hasEarlier, script: asEarlier + backfill},
	{name: "query 1, earlier release", needs: hasEarlier, script: asEarlier + month + query1},
	{name: "every record, earlier release", needs: hasEarlier, script: asEarlier + month + every},
	{name: "one moment, earlier release", needs: hasEarlier, script: asEarlier + moment, repeats: 10},
	{name: "get of a million, earlier release", needs: hasEarlier, script: `"$EARLIER/deltapipe" get --db earlier.million customer:1654321`},
}

var earlierRatios = []ratio{
	{"backfill", "backfill, earlier release", 0, 1.1},
	{"query 1", "query 1, earlier release", 0, 1.1},
	{"every record", "every record, earlier release", 0, 1.1},
	{"one moment", "one moment, earlier release", 0, 1.1},
	{"get of a million, earlier release", "get of a million, sealed", 20, 0},
}
