// Package oracleproxy is a fake of the HTTP proxy of Oracle NoSQL Database, with
// its tables in memory:
//
//	server := httptest.NewServer(oracleproxy.New())
//
// It is written from version 4 of the protocol, and knows only the requests and
// statements that the driver and its tests send.
package oracleproxy

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/oracle/nosql-go-sdk/nosqldb"
	"github.com/oracle/nosql-go-sdk/nosqldb/nosqlerr"
)

const maxRequest = 64 << 20

// The codes of the operations.
const (
	opDelete          = 0
	opDeleteIfVersion = 1
	opGet             = 2
	opPut             = 3
	opPutIfAbsent     = 4
	opPutIfVersion    = 6
	opQuery           = 7
	opGetTable        = 11
	opTableRequest    = 15
	opSystemRequest   = 23
)

// A Proxy is an empty store behind its proxy.
type Proxy struct {
	// User, if set, must log in with Password.
	User, Password string

	mu         sync.Mutex
	tokens     map[string]bool
	namespaces map[string]bool   // in lower case
	tables     map[string]*table // by full name, in lower case
	serial     int               // the last number given to a table or to a version of a row
}

// New returns a store with no table.
func New() *Proxy {
	return &Proxy{tokens: map[string]bool{}, namespaces: map[string]bool{"": true}, tables: map[string]*table{}}
}

// EndSessions forgets who has logged in, as a store does when it restarts.
func (p *Proxy) EndSessions() {
	p.mu.Lock()
	defer p.mu.Unlock()
	clear(p.tokens)
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequest))
	if err != nil {
		http.Error(w, err.Error(), http.StatusRequestEntityTooLarge)
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	switch path.Clean(r.URL.Path) {
	case "/V2/nosql/security/login":
		if user, password, _ := r.BasicAuth(); user != p.User || password != p.Password {
			http.Error(w, "Authentication failed", http.StatusBadRequest)
			return
		}
		token = rand.Text()
		p.tokens[token] = true
		_, _ = fmt.Fprintf(w, `{"token":%q,"expireAt":%d}`, token, time.Now().Add(time.Hour).UnixMilli()) // the client may be gone
	case "/V2/nosql/security/logout":
		delete(p.tokens, token)
	case "/V2/nosql/data":
		request := reader{bytes.NewBuffer(body[2:])}.value().(object) // after the protocol's version
		_, _ = w.Write(appendValue(nil, p.answer(token, request[nosqldb.HEADER].(object), request[nosqldb.PAYLOAD].(object))))
	default:
		http.NotFound(w, r)
	}
}

func refusal(code nosqlerr.ErrorCode, format string, args ...any) object {
	return object{nosqldb.ERROR_CODE: int32(code), nosqldb.EXCEPTION: fmt.Sprintf(format, args...)}
}

func (p *Proxy) answer(token string, header, payload object) object {
	switch {
	case p.User != "" && token == "":
		return refusal(nosqlerr.IllegalArgument, "Missing authentication information")
	case p.User != "" && !p.tokens[token]:
		return refusal(nosqlerr.RetryAuthentication, "Authentication required")
	}
	op := header[nosqldb.OP_CODE].(int32)
	switch op {
	case opSystemRequest:
		return p.createNamespace(string(payload[nosqldb.STATEMENT].([]byte)))
	case opTableRequest:
		return p.defineTable(payload[nosqldb.STATEMENT].(string))
	case opQuery:
		return p.query(payload)
	}
	name, _ := header[nosqldb.TABLE_NAME].(string)
	t := p.tables[strings.ToLower(name)]
	if t == nil {
		return refusal(nosqlerr.TableNotFound, "Table not found: %s", name)
	}
	switch op {
	case opGetTable:
		return object{nosqldb.TABLE_NAME: name, nosqldb.TABLE_STATE: active, nosqldb.TABLE_SCHEMA: t.schema}
	case opGet:
		return t.get(payload)
	case opPut, opPutIfAbsent, opPutIfVersion:
		return t.put(payload, op == opPutIfAbsent, p.nextVersion())
	case opDelete, opDeleteIfVersion:
		return t.delete(payload)
	}
	return refusal(nosqlerr.UnknownOperation, "the fake lacks the operation %d", op)
}

func (p *Proxy) nextVersion() []byte {
	p.serial++
	return fmt.Append(nil, p.serial)
}
