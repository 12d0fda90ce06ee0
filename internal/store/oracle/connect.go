package oracle

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"strings"
	"sync/atomic"
	"time"

	"github.com/oracle/nosql-go-sdk/nosqldb"
	"github.com/oracle/nosql-go-sdk/nosqldb/auth"
	"github.com/oracle/nosql-go-sdk/nosqldb/auth/kvstore"
	"github.com/oracle/nosql-go-sdk/nosqldb/httputil"
	"github.com/oracle/nosql-go-sdk/nosqldb/logger"
	"github.com/oracle/nosql-go-sdk/nosqldb/nosqlerr"
	"github.com/oracle/nosql-go-sdk/nosqldb/types"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/store"
)

const (
	form           = "oracle-nosql://HOST:PORT/NAMESPACE"
	requestTimeout = 20 * time.Second
)

// Open takes a URL, and the password to use if that has none. It sends nothing.
func Open(address, password string) (*Store, error) {
	a, err := store.ParseAddress(address, password, form)
	namespace := strings.Join(a.Path, "/")
	switch {
	case err != nil:
		return nil, err
	case len(a.Hosts) > 1:
		return nil, fault.Usage("write %s, with the address of one HTTP proxy", form)
	case namespace != "" && !namespaceName.MatchString(namespace):
		return nil, fault.Usage("%.80q cannot name a namespace; start with a letter, and use only a-z, A-Z, 0-9, _ and dots", namespace)
	case a.User != "" && a.TLS == nil:
		return nil, fault.Usage("Oracle NoSQL takes a password only over TLS; add ?tls=true to the URL")
	case a.User != "" && a.Password == "":
		return nil, fault.Usage("the URL names a user; give the password in %s", store.PasswordVariable)
	}
	s := &Store{namespace: namespace}
	if s.client, err = newClient(a.Hosts[0], a.TLS); err != nil {
		return nil, err
	}
	if a.User != "" {
		s.session = &session{client: s.client, user: a.User, password: a.Password}
		s.client.AuthorizationProvider = s.session
		err = s.session.renew()
	}
	return s, err
}

func newClient(host string, secure *tls.Config) (*nosqldb.Client, error) {
	endpoint := "http://" + host
	if secure != nil {
		endpoint = "https://" + host
	}
	// Whether a request may be sent again is for client.Client to say.
	noRetries, err := nosqldb.NewDefaultRetryHandler(0, 0)
	if err != nil {
		return nil, err
	}
	client, err := nosqldb.NewClient(nosqldb.Config{
		Mode:          "onprem", // by default the SDK looks for credentials to Oracle's cloud
		Endpoint:      endpoint,
		RetryHandler:  noRetries,
		RequestConfig: nosqldb.RequestConfig{RequestTimeout: requestTimeout, TableRequestTimeout: requestTimeout, Consistency: types.Absolute},
		LoggingConfig: nosqldb.LoggingConfig{DisableLogging: true},
	})
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{TLSClientConfig: secure, MaxIdleConnsPerHost: inFlight, IdleConnTimeout: time.Minute}
	return client, setTransport(client.HTTPClient, statusChecker{transport})
}

// setTransport reaches the http.Client in a private field. The SDK has no other
// way to keep it from following a redirect to another server.
func setTransport(wrapper *httputil.HTTPClient, transport http.RoundTripper) error {
	field := reflect.ValueOf(wrapper).Elem().FieldByName("client")
	if !field.IsValid() || field.Type() != reflect.TypeFor[*http.Client]() {
		return errors.New("this program was built with a version of Oracle's SDK that it does not know")
	}
	(*http.Client)(field.UnsafePointer()).Transport = transport
	return nil
}

// A statusChecker turns redirects and the faults of gateways into a statusError.
type statusChecker struct{ http.RoundTripper }

func (c statusChecker) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := c.RoundTripper.RoundTrip(request)
	if err == nil && (response.StatusCode/100 == 3 || response.StatusCode/100 == 5) {
		_ = response.Body.Close() // the status says all
		return nil, statusError(response.StatusCode)
	}
	return response, err
}

type statusError int

func (code statusError) Error() string {
	if code/100 == 3 {
		return "the server answers with a redirect, which is not followed; give the address of the HTTP proxy itself"
	}
	return fmt.Sprintf("the server answers %d %s", int(code), http.StatusText(int(code)))
}

// A session logs in on the first request. The SDK would keep its token even
// when the store has forgotten it, as after a restart, so renew starts afresh.
type session struct {
	client         *nosqldb.Client
	user, password string
	tokens         atomic.Pointer[kvstore.AccessTokenProvider]
}

func (s *session) renew() error {
	tokens, err := kvstore.NewAccessTokenProvider(s.user, []byte(s.password), auth.ProviderOptions{
		Timeout: requestTimeout, HTTPClient: s.client.HTTPClient, Logger: logger.New(io.Discard, logger.Error, false),
	})
	if err == nil {
		s.tokens.Store(tokens.SetEndpoint(s.client.Endpoint))
	}
	return err
}

func (s *session) AuthorizationScheme() string         { return auth.BearerToken }
func (s *session) SignHTTPRequest(*http.Request) error { return nil }
func (s *session) GetLogger() *logger.Logger           { return nil }
func (s *session) Close() error                        { return s.tokens.Load().Close() }

func (s *session) AuthorizationString(request auth.Request) (string, error) {
	return s.tokens.Load().AuthorizationString(request)
}

// explain adds a hint to an error of the SDK. If a table is gone or a login has
// lapsed, it sees to it that the next try starts afresh.
func (s *Store) explain(err error) error {
	switch {
	case nosqlerr.IsTableNotFound(err):
		s.vetted.Clear()
	case nosqlerr.Is(err, nosqlerr.RetryAuthentication) && s.session != nil:
		return errors.Join(err, s.session.renew())
	case nosqlerr.Is(err, nosqlerr.InvalidAuthorization),
		nosqlerr.IsIllegalArgument(err) && strings.Contains(err.Error(), "Missing authentication information"):
		return fmt.Errorf("%w; name the user in the URL, and give the password in %s", err, store.PasswordVariable)
	}
	return store.ExplainTLS(err)
}

// IsTransient reports whether err is a broken connection, a lapsed login, a table
// that was just dropped, or a fault of the server.
func (s *Store) IsTransient(err error) bool {
	if refusal, ok := errors.AsType[*nosqlerr.Error](err); ok {
		return refusal.Retryable() && refusal.Code != nosqlerr.SizeLimitExceeded ||
			nosqlerr.Is(refusal, nosqlerr.RequestTimeout, nosqlerr.ServiceUnavailable, nosqlerr.TableNotFound)
	}
	if status, ok := errors.AsType[statusError](err); ok {
		return status/100 == 5
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted || errors.Is(err, http.ErrSchemeMismatch) {
		return false
	}
	return store.IsBroken(err)
}
