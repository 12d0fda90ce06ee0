package script

import (
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/store/couchbase"
)

// cbimport writes a document on each line, in the layout of the package couchbase.
type cbimport struct{}

func (cbimport) opening() string              { return "" }
func (cbimport) closing() string              { return "" }
func (cbimport) class(string) (string, error) { return "", nil }
func (cbimport) remove(string) string         { return "" }
func (cbimport) checkKey(key string) error    { return couchbase.CheckKey(key, couchbase.MaxKey) }

func (cbimport) put(r *record.Record) (string, error) {
	document, err := couchbase.ForImport(r)
	return string(document) + "\n", err
}
