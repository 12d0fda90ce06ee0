package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
)

// compareAnswers covers the cases that ask the same question. deltadb_query's
// other two sample the state, where ours take each span's maximum or mean.
func (b *bench) compareAnswers(all results) error {
	for _, pair := range []struct {
		ours, theirs string
		read         func(text string) ([]string, error)
	}{
		{"query 1", "query 1 by class", tableRows},
		{"query 1", "query 1 by run", tableRows},
		{"every record", "every record by run", tableRows},
		{"one station", "one station, DuckDB on Parquet", tableRows},
		{"means", "means by run", tableRows},
		{"means", "means by sql", tableRows},
		{"means", "means, DuckDB on Parquet", roundedRows},
		{"query 1", "query 1, DuckDB on zstd", tableRows},
		{"query 1", "query 1, DuckDB on Parquet", tableRows},
		{"one moment", "one moment, deltadb_query", momentRows},
	} {
		if all[pair.ours] == nil || all[pair.theirs] == nil {
			continue
		}
		var answers [2][]string
		for i, name := range []string{pair.ours, pair.theirs} {
			text, err := os.ReadFile(b.answerFile(name))
			if err == nil {
				answers[i], err = pair.read(string(text))
			}
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
		if len(answers[0]) == 0 || !slices.Equal(answers[0], answers[1]) {
			return fmt.Errorf("the answers differ: see %q and %q", b.answerFile(pair.ours), b.answerFile(pair.theirs))
		}
		log.Printf("%s agrees with %s, in %d rows", pair.theirs, pair.ours, len(answers[0]))
	}
	return nil
}

func tableRows(text string) ([]string, error) {
	return slices.DeleteFunc(slices.Collect(strings.Lines(text)), func(row string) bool { return strings.HasPrefix(row, "name.CNT") }), nil
}

// roundedRows reads a key and a number from each row, to nine digits, since DuckDB adds up floats.
func roundedRows(text string) (rows []string, err error) {
	for line := range strings.Lines(text) {
		var key string
		var n float64
		if _, err := fmt.Sscan(line, &key, &n); err != nil {
			return nil, err
		}
		rows = append(rows, fmt.Sprintf("%s %.9g", key, n))
	}
	return rows, nil
}

// momentRows returns each record's name and two figures that keep changing, from nu's table or cctools' JSON.
func momentRows(text string) (rows []string, err error) {
	compared := []string{"name", "memory_avail", "workers"}
	if !strings.HasPrefix(text, "time\t") {
		var seconds int64
		var records []map[string]json.RawMessage
		err = json.Unmarshal([]byte(text), &[]any{&seconds, &records})
		for _, record := range records {
			row := ""
			for _, name := range compared {
				row += strings.Trim(string(record[name]), `"`) + " "
			}
			rows = append(rows, row)
		}
	} else {
		lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
		header := strings.Split(lines[0], "\t")
		for _, line := range lines[1:] {
			row, cells := "", strings.Split(line, "\t")
			for _, name := range compared {
				row += cells[max(0, slices.Index(header, name))] + " "
			}
			rows = append(rows, row)
		}
	}
	slices.Sort(rows)
	return rows, err
}
