// Package connect opens the store that a URL names, and keeps the URL's secrets
// out of messages. It is the only package that links every driver.
package connect

import (
	"context"
	"net/url"
	"os"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/internal/store/cassandra"
	"github.com/deltapipe/deltapipe/internal/store/couchbase"
	"github.com/deltapipe/deltapipe/internal/store/dynamo"
	"github.com/deltapipe/deltapipe/internal/store/hbase"
	"github.com/deltapipe/deltapipe/internal/store/mongo"
	"github.com/deltapipe/deltapipe/internal/store/oracle"
	"github.com/deltapipe/deltapipe/internal/store/redis"
)

// Options are the settings that only one kind of store has.
type Options struct {
	Ranks                 []*redis.Rank
	Strings               redis.StringClasses
	Layout, Numbers       string
	Endpoint, TablePrefix string
	// GuessTypes suits a command on one record, which makes no copy; see redis.Store.
	GuessTypes bool
}

// kinds names the store of each scheme.
var kinds = map[string]string{
	"redis":        "Redis",
	"rediss":       "Redis",
	"mongodb":      "MongoDB",
	"mongodb+srv":  "MongoDB",
	"dynamodb":     "DynamoDB",
	"cassandra":    "Cassandra",
	"hbase":        "HBase",
	"oracle-nosql": "Oracle NoSQL",
	"couchbase":    "Couchbase",
	"couchbases":   "Couchbase",
}

// Open returns the store at address. It need not have answered yet.
func Open(ctx context.Context, address string, o Options) (store.Store, error) {
	scheme, rest, isURL := strings.Cut(address, "://")
	kind := kinds[scheme]
	if kind == "" || !isURL {
		return nil, fault.Usage("the store comes first, as a URL that starts with redis://, mongodb://, dynamodb://, " +
			"cassandra://, hbase://, oracle-nosql:// or couchbase://; noam-store --help has their forms")
	}
	if err := o.check(kind); err != nil {
		return nil, err
	}
	if err := checkUser(rest); err != nil {
		return nil, err
	}
	password := os.Getenv(store.PasswordVariable)
	switch kind {
	case "Redis":
		opened, err := redis.Open(address, password, o.Ranks, o.Strings)
		if err != nil {
			return nil, err
		}
		opened.GuessTypes = o.GuessTypes || o.Numbers == string(mongo.Plain)
		return opened, nil
	case "HBase":
		return hbase.Open(address, password)
	case "Oracle NoSQL":
		return oracle.Open(address, password)
	case "Cassandra":
		return cassandra.Open(address, password)
	case "Couchbase":
		return couchbase.Open(address, password)
	case "MongoDB":
		opened, err := mongo.Open(address, password, mongo.Layout(o.Layout))
		if err != nil {
			return nil, err
		}
		opened.Numbers = mongo.Numbers(o.Numbers)
		return opened, nil
	}
	return dynamo.Open(ctx, dynamo.Options{Region: strings.TrimSuffix(rest, "/"), Endpoint: o.Endpoint, TablePrefix: o.TablePrefix})
}

func (o Options) check(kind string) error {
	for _, flag := range []struct {
		name, kind string
		set        bool
	}{
		{"--rank", "Redis", len(o.Ranks) > 0},
		{"--string", "Redis", len(o.Strings) > 0},
		{"--layout", "MongoDB", o.Layout != ""},
		{"--endpoint", "DynamoDB", o.Endpoint != ""},
		{"--table-prefix", "DynamoDB", o.TablePrefix != ""},
	} {
		if flag.set && flag.kind != kind {
			return fault.Usage("%s is for %s, and this is %s; leave it out", flag.name, flag.kind, kind)
		}
	}
	if layout := mongo.Layout(o.Layout); layout != "" && layout != mongo.Nested && layout != mongo.Flat {
		return fault.Usage("there is no layout %q; choose nested or flat", o.Layout)
	}
	if numbers := mongo.Numbers(o.Numbers); numbers != "" && numbers != mongo.Plain && numbers != mongo.Typed {
		return fault.Usage("--numbers takes plain or typed, not %q", o.Numbers)
	}
	return nil
}

// checkUser refuses a password that a driver would misread, and quote in part
// as a host, a path or a bad escape.
func checkUser(afterScheme string) error {
	user := afterScheme[:max(0, strings.LastIndexByte(afterScheme, '@'))]
	if _, err := url.PathUnescape(user); err != nil || strings.ContainsAny(user, "/?#@") {
		return fault.Usage("percent-encode / ? # @ and %% in the URL's user, password and options, or give the password in %s", store.PasswordVariable)
	}
	return nil
}
