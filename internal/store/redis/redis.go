// Package redis keeps each block as a hash at its key, with a field per entry:
//
//	HGETALL Player:mary  →  @version 1767225600000000  name Mary  games[1] {"game":"Game:7"}
//
// It also keeps rankings, as sorted sets, and some classes as plain strings.
package redis

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	goredis "github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/store"
)

// A Store is one Redis database.
type Store struct {
	// GuessTypes reads another program's text as JSON where it can be, so that 42 is a number.
	GuessTypes bool

	client        *goredis.Client
	wanted        []*Rank       // those that this process was asked to keep
	strings       StringClasses // likewise
	cannotRestore atomic.Bool
	// textCopies holds the classes that are copies of another program's hashes.
	textCopies []string

	run         atomic.Pointer[string] // the run_id of the server last connected to, if it told
	opened      time.Time
	connections atomic.Int64 // all that were ever made
}

// Open prepares to connect. The password counts only if the URL has none.
func Open(address, password string, ranks []*Rank, strings StringClasses) (*Store, error) {
	options, err := goredis.ParseURL(address)
	if quoting, ok := errors.AsType[*url.Error](err); ok {
		err = quoting.Err
	}
	if err != nil {
		return nil, fault.Usage("%v; write redis://HOST:PORT/DB, where DB is a number", err)
	}
	logging.Disable()
	options.Password = cmp.Or(options.Password, password)
	options.MaxRetries, options.DialerRetries = -1, 1 // the Client retries, and knows when that is safe
	options.ReadTimeout = cmp.Or(options.ReadTimeout, 30*time.Second)
	options.Protocol = cmp.Or(options.Protocol, 2)
	options.DisableIdentity = true
	options.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	s := &Store{wanted: ranks, strings: strings, opened: time.Now()}
	options.OnConnect = s.noteRun
	s.client = goredis.NewClient(options)
	s.client.AddHook(&refusals{})
	return s, nil
}

// Close closes the connections.
func (s *Store) Close() error { return s.client.Close() }

// IsTransient reports whether err is a broken connection or a server that is not ready.
func (s *Store) IsTransient(err error) bool {
	if store.IsBroken(err) {
		return true
	}
	return slices.ContainsFunc([]string{"LOADING ", "BUSY ", "TRYAGAIN ", "MASTERDOWN ", "READONLY ", "max number of clients"},
		func(prefix string) bool { return goredis.HasErrorPrefix(err, prefix) })
}

// explain adds a hint to the errors that a user can mend.
func explain(err error) error {
	if !isRefusal(err) {
		return err
	}
	if _, moved := goredis.IsMovedError(err); moved || goredis.HasErrorPrefix(err, "CROSSSLOT") {
		return fmt.Errorf("%w; this is a Redis Cluster, and only a single primary will do", err)
	}
	for prefix, cure := range map[string]string{
		"OOM ":        "free some memory, or raise maxmemory",
		"NOREPLICAS ": "bring the replicas back, or lower min-replicas-to-write",
		"READONLY ":   "name the primary in the URL",
	} {
		if goredis.HasErrorPrefix(err, prefix) {
			return fmt.Errorf("%w; %s", err, cure)
		}
	}
	if goredis.IsAuthError(err) {
		return fmt.Errorf("%w; give the right password in %s", err, store.PasswordVariable)
	}
	return err
}

func isWrongType(err error) bool { return goredis.HasErrorPrefix(err, "WRONGTYPE") }
