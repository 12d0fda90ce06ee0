package conformance

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/internal/testkit/testbin"
)

const secret = "s3cret: @/+%?#"

// certify returns a file with a self-signed certificate for 127.0.0.1, and its key.
func certify(t *testing.T) string {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	streamtest.Must(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "deltapipe test"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true,
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	streamtest.Must(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	streamtest.Must(t, err)
	file := filepath.Join(t.TempDir(), "server.pem")
	streamtest.Must(t, os.WriteFile(file, append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})...), 0o600))
	return file
}

// with returns a kind whose server has more arguments. PORT stands for its port.
func (k kind) with(args ...string) kind {
	serve := k.serve
	k.serve = func(port, dir string) []string {
		command := serve(port, dir)
		for _, arg := range args {
			command = append(command, strings.ReplaceAll(arg, "PORT", port))
		}
		return command
	}
	return k
}

// A login is one try at incr. It is a process of its own, since Go reads the trusted certificates only once.
type login struct {
	url, password, trusted, refusal string
}

func (l login) try(t *testing.T) {
	t.Helper()
	incr := exec.Command(filepath.Join(testbin.Dir(t), "noam-store"), "incr", l.url, "Game:1", "n", "--retry", "0")
	incr.Env = append(os.Environ(), store.PasswordVariable+"="+l.password, "SSL_CERT_FILE="+l.trusted)
	output, err := incr.CombinedOutput()
	if (err != nil) != (l.refusal != "") || !strings.Contains(string(output), l.refusal) || strings.Contains(string(output), "s3cret") {
		t.Errorf("%+v: got %v: %s", l, err, output)
	}
}

func TestRedisWithTLSAndAPassword(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only on Linux does Go take its trusted certificates from SSL_CERT_FILE")
	}
	file := certify(t)
	host := redisKind.with("--port", "0", "--tls-port", "PORT", "--tls-cert-file", file, "--tls-key-file", file, "--tls-auth-clients", "no",
		"--requirepass", secret, "--user", "ann", "on", ">s3cret2", "~*", "+@all").start(t).host
	for _, l := range []login{
		{"rediss://" + host, secret, file, ""},
		{"rediss://ann@" + host, "s3cret2", file, ""},
		{"rediss://ann:s3cret2@" + host, "wrong", file, ""},
		{"rediss://" + host, "s3cret3", file, store.PasswordVariable},
		{"rediss://" + host, "", file, store.PasswordVariable},
		{"rediss://" + host, secret, certify(t), "certificate"},
	} {
		l.try(t)
	}
}

func TestMongoDBWithTLSAndAPassword(t *testing.T) {
	file := certify(t)
	host := nestedKind.with("--auth", "--tlsMode", "requireTLS", "--tlsCertificateKeyFile", file, "--tlsCAFile", file,
		"--tlsAllowConnectionsWithoutCertificates").start(t).host
	address := host + "/games?authSource=admin&tls=true&tlsCAFile="
	// A server with no user lets loopback create the first.
	admin := (&subject{address: "mongodb://" + address + file}).games(t).Database().Client().Database("admin")
	streamtest.Must(t, admin.RunCommand(t.Context(),
		bson.D{{Key: "createUser", Value: "ann"}, {Key: "pwd", Value: secret}, {Key: "roles", Value: bson.A{"readWriteAnyDatabase"}}}).Err())
	asAnn := "mongodb://ann@" + address + file
	for _, l := range []login{
		{url: asAnn, password: secret},
		{url: asAnn + "&authMechanism=SCRAM-SHA-256", password: secret},
		{url: asAnn + "&authMechanism=SCRAM-SHA-1&journal=true", password: secret},
		{url: asAnn + "&authMechanism=SCRAM-SHA-256", password: "s3cret3", refusal: "AuthenticationFailed"},
		{url: "mongodb://" + address + file, password: secret, refusal: "Unauthorized"},
		{url: "mongodb://ann@" + address + certify(t) + "&serverSelectionTimeoutMS=700", password: secret, refusal: "certificate"},
	} {
		l.try(t)
	}
}
