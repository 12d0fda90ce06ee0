package hbase

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"os"
	"os/user"
	"regexp"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/store"
)

const (
	znodeOption       = "znode"
	certificateOption = "tlsCertificateKeyFile"
)

var legalNamespace = regexp.MustCompile(`^\w{1,255}$`)

func (s *Store) configure(address, password string) error {
	a, err := store.ParseAddress(address, "", "hbase://HOST:PORT/NAMESPACE with ZooKeeper's host and port", znodeOption, certificateOption)
	if err != nil {
		return err
	}
	// With no user in the URL, the variable is meant for another store of the pipeline.
	if a.Password != "" || a.User != "" && password != "" {
		return fault.Usage("HBase has no passwords, and noam-store has no Kerberos; name only the user, and leave %s unset", store.PasswordVariable)
	}
	if s.caller.user = a.User; a.User == "" {
		s.caller.user = loginName()
	}
	for _, host := range a.Hosts {
		s.registry.hosts = append(s.registry.hosts, store.WithPort(host, "2181"))
	}
	if s.registry.parent = cmp.Or(a.Options.Get(znodeOption), "/hbase"); !strings.HasPrefix(s.registry.parent, "/") {
		return fault.Usage("%s is a path in ZooKeeper, such as /hbase", znodeOption)
	}
	s.namespace = cmp.Or(strings.Join(a.Path, "/"), defaultNamespace)
	if !legalNamespace.MatchString(s.namespace) || s.namespace == "hbase" || s.namespace == "zookeeper" {
		return fault.Usage("%.80q cannot be the namespace, which is up to 255 of a-z, A-Z, 0-9 and _, and neither hbase nor zookeeper; "+
			"if it is HBase's path in ZooKeeper, write ?%s=PATH", s.namespace, znodeOption)
	}
	s.caller.tls = a.TLS
	return s.caller.present(a.Options.Get(certificateOption))
}

// loginName is the user that HBase's own client would claim to be.
func loginName() string {
	if name := os.Getenv("HADOOP_USER_NAME"); name != "" {
		return name
	}
	if current, err := user.Current(); err == nil {
		return current.Username
	}
	return "deltapipe" // a container's user may have no name
}

// present makes c show the server the certificate in a file, if one is named.
func (c *caller) present(file string) error {
	if file == "" {
		return nil
	} else if c.tls == nil {
		return fault.Usage("%s needs tls=true in the URL", certificateOption)
	}
	pair, err := tls.LoadX509KeyPair(file, file)
	if err != nil {
		return fmt.Errorf("%s needs a certificate and its key in one PEM file: %w", certificateOption, err)
	}
	c.tls.Certificates = []tls.Certificate{pair}
	return nil
}
