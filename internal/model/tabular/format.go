package tabular

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/fault"
)

// Prometheus is the format that holds one state, and so suits no list of changes.
const Prometheus = "prometheus"

// ForRows lists the formats that hold any rows, and All adds Prometheus.
const (
	ForRows = "tsv, table, csv, json, jsonl, markdown"
	All     = ForRows + " or " + Prometheus
)

var formats = append(strings.Split(ForRows, ", "), Prometheus)

// elsewhere has the cure for each format that another command writes.
var elsewhere = map[string]string{
	"parquet": ", or pipe a stream into deltapipe export -o FILE.parquet",
	"html":    ", or pipe a stream into nu-plot -o FILE.html for a chart with its table",
	"svg":     ", or pipe a stream into nu-plot -o FILE.svg",
	"png":     ", or pipe a stream into nu-plot -o FILE.png",
}

// FormatOf returns the format that --format names, else the one that the name of -o's file calls for, else "".
func FormatOf(format, file string) string {
	ending := strings.ToLower(strings.TrimPrefix(filepath.Ext(file), "."))
	if slices.Contains(formats, ending) || elsewhere[ending] != "" {
		return cmp.Or(format, ending)
	}
	return cmp.Or(format, map[string]string{"ndjson": "jsonl", "md": "markdown", "prom": Prometheus}[ending])
}

// CheckFormat returns a usage error for a format that a Printer does not know.
func CheckFormat(format string) error {
	if format == "" || slices.Contains(formats, format) {
		return nil
	}
	return fault.Usage("there is no format %q; use %s%s", format, All, elsewhere[format])
}

// IsJSON reports whether a format tells 42 from "42" by itself.
func IsJSON(format string) bool { return format == "json" || format == "jsonl" }

// HasHeader reports whether a format needs to know all columns before the first row.
func HasHeader(format string) bool { return !IsJSON(format) && format != Prometheus }
