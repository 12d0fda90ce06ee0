package main

import (
	"errors"
	"fmt"
	"log"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/gofrs/flock"

	"github.com/deltapipe/deltapipe/internal/base/shell"
	"github.com/deltapipe/deltapipe/internal/testkit/workload"
	"github.com/deltapipe/deltapipe/stream"
)

// A dataset is a database, NAME.db, and for DuckDB the table of its versions, NAME.parquet.
// Questions are about a window of whole days. A version held from second a up to second b.
type dataset struct {
	name     string
	from     time.Time
	days     int
	generate func(out stream.Sink) error
	// paths, if set, are all that is exported, and columns is what DuckDB's table makes of the exported ones.
	paths, columns string
}

const allColumns = "* exclude (key, valid_from, valid_to)"

var (
	start = workload.Start.In(time.UTC)

	bayWheels = dataset{name: "bay-wheels", from: time.Date(2022, 8, 8, 0, 0, 0, 0, time.UTC), days: 87, columns: allColumns}
	stations  = dataset{name: "stations", from: start, days: 70, columns: allColumns, generate: func(out stream.Sink) error { return workload.Bikes(8000, out) }}
	small     = dataset{name: "small", from: start, days: 1, columns: allColumns, generate: func(out stream.Sink) error { return workload.Bikes(120, out) }}
	catalog   = dataset{
		name: "catalog", from: start, days: 30, generate: func(out stream.Sink) error { return workload.Generate(30, 1, out) },
		paths: "type name workers tasks load1 load5 total_ops", columns: allColumns,
	}
	accounts = dataset{name: "accounts", from: start, days: 30, columns: allColumns, generate: func(out stream.Sink) error { return workload.Accounts(300_000, 30, out) }}
	jobs     = dataset{name: "jobs", from: start, days: 30, columns: allColumns, generate: func(out stream.Sink) error { return workload.Jobs(30, out) }}
	pods     = dataset{
		name: "pods", from: start, days: 30, generate: func(out stream.Sink) error { return workload.Pods(30, out) },
		columns: "cpu, message, zone, spec->>'image' as image, spec->>'node' as node, status->>'phase' as phase, (status->>'restarts')::bigint as restarts",
	}

	generated = []dataset{stations, small, catalog, accounts, jobs, pods}
)

// bikes is the real feed where there is one, and else its likeness.
func (b *bench) bikes() dataset {
	if b.bayWheels != "" {
		return bayWheels
	}
	return stations
}

func (d dataset) day(n int) time.Time { return d.from.AddDate(0, 0, n) }
func (d dataset) db() string          { return `--db "$DATA/` + d.name + `.db"` }

// tau reads the first days of the window.
func (d dataset) tau(days int) string {
	return fmt.Sprintf("tau %s %s d%d", d.db(), d.from.Format(time.DateOnly), days)
}

// duckdb prints a query's rows as nu does. The shell expands $DATA in it.
func duckdb(query string) string {
	return `duckdb -noheader -list -separator $'\t' -nullvalue '' -c "` + query + `"`
}

// millionRecords prints a million records of 96 bytes. It adds all to each balance, and some to one in a hundred.
func millionRecords(all, some int) string {
	return fmt.Sprintf("awk -v all=%d -v some=%d ", all, some) +
		`'BEGIN { for (i = 1; i <= 1000000; i++) printf "{\"id\":%d,\"name\":\"customer %07d\",\"city\":\"city %03d\",\"active\":true,\"balance\":%d,\"tier\":%d}\n", ` +
		`1000000 + i, i, i * 7 % 997, 100000 + (i * 7919 + all + (i % 100 == 0) * some) % 900000, i % 5 }'`
}

const pollMillion = `noam-ingest --class customer --id id`

// recipes returns, for the name of each input, a script that writes it to $OUT.
func (b *bench) recipes() map[string]string {
	recipes := map[string]string{
		"bay-wheels.db":     `mkdir "$OUT"; tar xf ` + shell.Quote(b.bayWheels) + ` -C "$OUT" --strip-components 1`,
		"catalog.cctools":   `"$BENCH" -generate catalog | "$BENCH" -convert cctools`,
		"million.jsonl":     millionRecords(0, 1) + ` >"$OUT"`,
		"million.db":        millionRecords(0, 0) + ` | ` + pollMillion + ` --db "$OUT" --time 2024-01-01`,
		"million-sealed.db": `cp -R "$DATA/million.db" "$OUT"; deltapipe compact --db "$OUT"`,
		// Its deltas have just outgrown its first poll, so the next one seals it.
		"million-full.db": `cp -R "$DATA/million.db" "$OUT"; ` + millionRecords(2, 0) + ` | ` + pollMillion + ` --db "$OUT" --time 2024-01-01@00:30; ` +
			millionRecords(0, 0) + ` | ` + pollMillion + ` --db "$OUT" --time 2024-01-01@01:00`,
	}
	for _, d := range generated {
		recipes[d.name+".db"] = `"$BENCH" -generate ` + d.name + ` | deltapipe append --db "$OUT"; deltapipe compact --db "$OUT"`
	}
	for _, d := range append([]dataset{bayWheels}, generated...) {
		recipes[d.name+".export.parquet"] = d.tau(d.days) + ` | deltapipe export -o export.parquet ` + d.paths + `; mv export.parquet "$OUT"`
		recipes[d.name+".parquet"] = duckdb(fmt.Sprintf(
			`copy (select key, epoch(valid_from)::bigint as a, coalesce(epoch(valid_to)::bigint, %d) as b, %s from '$DATA/%s.export.parquet') to '$OUT' (format parquet, compression zstd)`,
			d.day(d.days).Unix(), d.columns, d.name))
	}
	maps.Copy(recipes, storeRecipes())
	d := b.bikes()
	recipes[d.name+".polls"] = d.tau(14) + ` | "$BENCH" -convert snapshots`
	recipes[d.name+".rows.parquet"] = d.tau(d.days) + ` | ` + printRows + ` >rows.tsv; ` +
		duckdb(`copy (from read_csv('rows.tsv', header = false)) to '$OUT' (format parquet, compression zstd)`)
	return recipes
}

var inputName = regexp.MustCompile(`\$DATA/([\w.-]+)`)

// prepare makes the inputs that a script names, unless an earlier run has. Each gets its name only once it is whole.
func (b *bench) prepare(script string) error {
	for _, match := range inputName.FindAllStringSubmatch(script, -1) {
		name, path := match[1], filepath.Join(b.data, match[1])
		if _, err := os.Stat(path); err == nil {
			continue
		}
		recipe, known := b.recipes()[name]
		if !known {
			return fmt.Errorf("there is no recipe for %s", name)
		}
		if err := b.prepare(recipe); err != nil {
			return err
		}
		if err := b.cook(recipe, path); err != nil {
			return err
		}
	}
	return nil
}

// cook waits for any other run that is making the same input.
func (b *bench) cook(recipe, path string) (err error) {
	lock := flock.New(filepath.Join(b.data, "lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, lock.Unlock()) }()
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	log.Printf("preparing %s", filepath.Base(path))
	out := filepath.Join(b.scratch, filepath.Base(path))
	if _, err := b.shell(b.scratch, recipe, nil, "OUT="+out); err != nil {
		return err
	}
	return os.Rename(out, path)
}

func generate(name string) error {
	for _, d := range generated {
		if d.name == name {
			return d.generate(stream.NewWriter(os.Stdout))
		}
	}
	return fmt.Errorf("no history is named %q", name)
}

func convert(format, dir string) error {
	sink, known := map[string]stream.Sink{"cctools": &workload.CCTools{Dir: dir}, "snapshots": &workload.Snapshots{Dir: dir}}[format]
	if !known || dir == "" {
		return errors.New("-convert takes cctools or snapshots, and a directory in $OUT")
	}
	return stream.Copy(sink, stream.NewReader(os.Stdin))
}
