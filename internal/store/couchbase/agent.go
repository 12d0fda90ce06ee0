package couchbase

import (
	"context"
	"crypto/x509"
	"fmt"
	"strings"
	"time"

	"github.com/couchbase/gocbcore/v10"
)

const (
	connectTimeout = 5 * time.Second
	requestTimeout = 5 * time.Second
	queryTimeout   = 10 * time.Minute // it includes reading the keys
)

func deadline() time.Time { return time.Now().Add(requestTimeout) }

// Close closes the connections.
func (s *Store) Close() error {
	s.connecting.Lock()
	defer s.connecting.Unlock()
	if s.agent == nil {
		return nil
	}
	return s.agent.Close()
}

// connected connects if need be. From then on, the agent follows the cluster by itself.
func (s *Store) connected(ctx context.Context) (_ *gocbcore.Agent, err error) {
	s.connecting.Lock()
	defer s.connecting.Unlock()
	if s.agent == nil {
		s.agent, err = s.connect(ctx)
	}
	return s.agent, err
}

func (s *Store) connect(ctx context.Context) (*gocbcore.Agent, error) {
	scheme, config := "couchbase://", gocbcore.AgentConfig{
		UserAgent: "deltapipe", BucketName: s.bucket,
		SecurityConfig:    gocbcore.SecurityConfig{Auth: gocbcore.PasswordAuthProvider{Username: s.address.User, Password: s.address.Password}},
		IoConfig:          gocbcore.IoConfig{UseCollections: true, UseOutOfOrderResponses: true, UseClusterMapNotifications: true},
		KVConfig:          gocbcore.KVConfig{ConnectTimeout: connectTimeout},
		CompressionConfig: gocbcore.CompressionConfig{Enabled: true},
		// This never repeats a write that may have been made.
		DefaultRetryStrategy: gocbcore.NewBestEffortRetryStrategy(nil),
	}
	if secure := s.address.TLS; secure != nil {
		// A provider that returned nil would turn verification off.
		if scheme = "couchbases://"; secure.RootCAs != nil {
			config.SecurityConfig.TLSRootCAProvider = func() *x509.CertPool { return secure.RootCAs }
		}
	}
	if err := config.FromConnStr(scheme + strings.Join(s.address.Hosts, ",")); err != nil {
		return nil, fmt.Errorf("%w; give no port, or that of the data service, such as 11210", err)
	}
	agent, err := gocbcore.CreateAgent(&config)
	if err != nil {
		return nil, err
	}
	_, err = await(ctx, func(done func(*gocbcore.WaitUntilReadyResult, error)) (gocbcore.PendingOp, error) {
		return agent.WaitUntilReady(time.Now().Add(connectTimeout), gocbcore.WaitUntilReadyOptions{
			DesiredState: gocbcore.ClusterStateDegraded, ServiceTypes: []gocbcore.ServiceType{gocbcore.MemdService},
			RetryStrategy: firstContact{hosts: len(s.address.Hosts), since: time.Now()},
		}, done)
	})
	if err != nil {
		go func() { _ = agent.Close() }() // which waits for the next try to connect
		if err = s.explain(err); s.IsTransient(err) {
			err = fmt.Errorf("%w (the data service usually has port 11210 for couchbase://, and 11207 for couchbases://)", err)
		}
		return nil, err
	}
	return agent, nil
}

// firstContact stops waiting for a connection once it has failed. The agent
// would go on until its deadline, and then report only a timeout.
type firstContact struct {
	hosts int
	since time.Time
}

func (f firstContact) RetryAfter(_ gocbcore.RetryRequest, reason gocbcore.RetryReason) gocbcore.RetryAction {
	failed := reason == gocbcore.ConnectionErrorRetryReason || reason == gocbcore.BucketNotReadyReason
	if othersMayAnswer := f.hosts > 1 && time.Since(f.since) < connectTimeout/2; failed && !othersMayAnswer {
		return &gocbcore.NoRetryRetryAction{}
	}
	return &gocbcore.WithDurationRetryAction{WithDuration: 10 * time.Millisecond}
}

// await starts one of the agent's operations, and waits until it calls back.
func await[Result any](ctx context.Context, start func(done func(*Result, error)) (gocbcore.PendingOp, error)) (*Result, error) {
	var result *Result
	outcome := make(chan error, 1)
	pending, err := start(func(r *Result, err error) {
		result = r
		outcome <- err
	})
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, pending.Cancel)()
	err = <-outcome
	return result, err
}

// request runs an operation that takes options and a callback, such as (*gocbcore.Agent).Get.
func request[Options, Result any, Callback ~func(*Result, error)](
	ctx context.Context, s *Store, operation func(*gocbcore.Agent, Options, Callback) (gocbcore.PendingOp, error), options Options,
) (*Result, error) {
	agent, err := s.connected(ctx)
	if err != nil {
		return nil, err
	}
	result, err := await(ctx, func(done func(*Result, error)) (gocbcore.PendingOp, error) { return operation(agent, options, done) })
	return result, s.explain(err)
}
