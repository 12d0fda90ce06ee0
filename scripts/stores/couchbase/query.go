package main

import (
	"encoding/json"
	"errors"
	"net/http"
	"regexp"

	"github.com/couchbaselabs/gocaves/mock"
)

// queries stands in for the query service, after its published REST API. It
// parses no SQL++, and knows only the statement that lists a range of keys.
type queries struct{ cluster mock.Cluster }

var listing = regexp.MustCompile("^SELECT RAW META\\(d\\).id FROM `(.+)`.`(.+)`.`(.+)` AS d WHERE META\\(d\\).id > \\$1 AND META\\(d\\).id < \\$2$")

func (q queries) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	type fault struct {
		Code int    `json:"code"`
		Msg  string `json:"msg"`
	}
	var reply struct {
		Results []string `json:"results"`
		Errors  []fault  `json:"errors,omitempty"`
		Status  string   `json:"status"`
	}
	keys, err := q.list(request)
	reply.Results, reply.Status = append([]string{}, keys...), "success"
	if err != nil {
		code := 3000 // a syntax error
		if errors.Is(err, errNoIndex) {
			code = 4000
		}
		reply.Errors, reply.Status = []fault{{code, err.Error()}}, "fatal"
		w.WriteHeader(http.StatusBadRequest)
	}
	_ = json.NewEncoder(w).Encode(reply) // the client may be gone
}

var errNoIndex = errors.New("no index is available")

func (q queries) list(request *http.Request) (keys []string, err error) {
	var query struct {
		Statement   string
		Args        [2]string
		Consistency string `json:"scan_consistency"`
	}
	if err := json.NewDecoder(request.Body).Decode(&query); err != nil {
		return nil, err
	}
	names := listing.FindStringSubmatch(query.Statement)
	if names == nil || query.Consistency != "request_plus" || q.cluster.GetBucket(names[1]) == nil {
		return nil, errors.New("the mock cannot answer this query")
	} else if names[3] == "unindexed" {
		return nil, errNoIndex
	}
	bucket := q.cluster.GetBucket(names[1])
	_, collection, err := bucket.CollectionManifest().GetByName(names[2], names[3])
	if err != nil {
		return nil, err
	}
	revisions, err := bucket.Store().GetAll(0, uint(collection))
	exists := map[string]bool{}
	for _, document := range revisions { // the latest comes last
		exists[string(document.Key)] = !document.IsDeleted
	}
	for key := range exists {
		if exists[key] && key > query.Args[0] && key < query.Args[1] {
			keys = append(keys, key)
		}
	}
	return keys, err
}
