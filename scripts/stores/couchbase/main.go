// Command mock serves gocaves, the mock that Couchbase tests its own drivers
// with, on Couchbase's usual ports, and its management API on port 9000. It has
// the user Administrator, whose password is "password", and no bucket.
//
// It adds what gocaves lacks: a valid certificate for TLS, which it writes to the
// file that its argument names; an answer to the one query that noam-store makes;
// a count of the bytes that the data service has received; and a way to lose an answer.
//
// It is a module of its own, so that the product does not depend on gocaves.
package main

import (
	"crypto/tls"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"time"

	"github.com/couchbase/gocbcore/v9/memd"
	"github.com/couchbaselabs/gocaves/mock"
	"github.com/couchbaselabs/gocaves/mock/mockauth"
	"github.com/couchbaselabs/gocaves/mock/mockimpl"
	"github.com/golang/snappy"
)

func main() {
	log.SetOutput(io.Discard) // gocaves logs every packet
	fmt.Fprintln(os.Stderr, "mock:", run())
	os.Exit(1)
}

func run() error {
	if len(os.Args) != 2 {
		return errors.New("usage: mock CERTIFICATE-FILE")
	}
	if err := checkIsolated(); err != nil {
		return err
	}
	cluster, err := mockimpl.NewCluster(mock.NewClusterOptions{NumVbuckets: 64})
	if err != nil {
		return err
	}
	err = cluster.Users().UpsertUser(mockauth.UpsertUserOptions{Username: "Administrator", Password: "password", Roles: []string{"admin"}})
	if err != nil {
		return err
	}
	node := cluster.Nodes()[0]
	advertiseOurPorts(cluster, node)
	cluster.KvInHooks().Add(decompress)

	data := &relay{to: fmt.Sprint("127.0.0.1:", node.KvService().ListenPort())}
	web := http.NewServeMux()
	web.Handle("POST /query/service", queries{cluster})
	web.HandleFunc("GET /received", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, data.received.Load()) })
	web.HandleFunc("POST /lose-an-answer", func(http.ResponseWriter, *http.Request) { data.hangUp.Store(true) })
	secure, err := certify(os.Args[1])
	if err != nil {
		return err
	}
	failure := make(chan error)
	for _, service := range []struct {
		port  string
		tls   *tls.Config
		serve func(net.Listener) error
	}{
		{"9000", nil, (&relay{to: fmt.Sprint("127.0.0.1:", node.MgmtService().ListenPort())}).serve},
		{"8093", nil, (&http.Server{Handler: web}).Serve},
		{"18093", secure, (&http.Server{Handler: web}).Serve},
		{"11207", secure, data.serve},
		{"11210", nil, data.serve}, // last, since this port tells that all are up
	} {
		listener, err := net.Listen("tcp", "127.0.0.1:"+service.port)
		if err != nil {
			return err
		}
		if service.tls != nil {
			listener = tls.NewListener(listener, service.tls)
		}
		go func() { failure <- service.serve(listener) }()
	}
	return <-failure
}

func checkIsolated() error {
	interfaces, err := net.Interfaces()
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 {
			return fmt.Errorf("gocaves would listen on %s too; start it with scripts/with-store couchbase", i.Name)
		}
	}
	return err
}

// advertiseOurPorts changes the cluster map, from which a driver learns where to connect.
func advertiseOurPorts(cluster mock.Cluster, node mock.ClusterNode) {
	data, query := node.KvService(), node.QueryService()
	ports := strings.NewReplacer(
		fmt.Sprintf(`"kv":%d`, data.ListenPort()), `"kv":11210`,
		fmt.Sprintf(`"kvSSL":%d`, data.ListenPortTLS()), `"kvSSL":11207`,
		fmt.Sprintf(`"n1ql":%d`, query.ListenPort()), `"n1ql":8093`,
		fmt.Sprintf(`"n1qlSSL":%d`, query.ListenPortTLS()), `"n1qlSSL":18093`,
		fmt.Sprintf(`:%d"`, data.ListenPort()), `:11210"`,
	)
	cluster.KvOutHooks().Add(func(_ mock.KvClient, packet *memd.Packet, _ time.Time, next func()) {
		if packet.Command == memd.CmdGetClusterConfig {
			packet.Value = []byte(ports.Replace(string(packet.Value)))
		}
		next()
	})
}

// decompress makes up for gocaves, which stores a compressed document as it
// comes, and then returns it from a look-up without saying that it is compressed.
func decompress(_ mock.KvClient, packet *memd.Packet, _ time.Time, next func()) {
	const compressed = uint8(memd.DatatypeFlagCompressed)
	if packet.Datatype&compressed != 0 {
		if plain, err := snappy.Decode(nil, packet.Value); err == nil {
			packet.Value, packet.Datatype = plain, packet.Datatype&^compressed
		}
	}
	next()
}

// certify borrows the certificate of Go's test servers, which is valid for 127.0.0.1.
func certify(file string) (*tls.Config, error) {
	server := httptest.NewTLSServer(nil)
	server.Close()
	return &tls.Config{Certificates: server.TLS.Certificates},
		os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600)
}
