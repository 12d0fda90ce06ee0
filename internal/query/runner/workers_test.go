package runner_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/internal/testkit/testbin"
)

// saboteur stands in for the workers' sh. It notes which worker ran each task.
// While the file "kill" exists it kills a task half way through its output, and
// removes that file unless it says "always".
const saboteur = `#!/bin/sh
dir=${0%/*}
[ $# = 0 ] || exec /bin/sh "$@"
script=$(cat)
case $script in *"deltapipe phi"*)
	echo "${WORKER:-$SPARK_LOCAL_DIRS}" >>"$dir/ran"
	if grep -qs always "$dir/kill" || rm "$dir/kill" 2>/dev/null; then
		printf '%s\n' "$script" | /bin/sh | head -n 5
		kill -9 $$
	fi
esac
printf '%s\n' "$script" | /bin/sh
`

func write(t *testing.T, path, text string) {
	t.Helper()
	streamtest.Must(t, os.WriteFile(path, []byte(text), 0o700))
}

// startSSH starts two SSH servers on loopback, with their own keys, and returns
// their names as GNU parallel takes them. The workers look for programs in dir first.
func startSSH(t *testing.T, dir string) (hosts []string) {
	t.Helper()
	t.Setenv("PATH", os.Getenv("PATH")+":/usr/sbin")
	testbin.Need(t, "parallel", "ssh", "ssh-keygen", "sshd")
	if _, err := os.Stat("/run/sshd"); err != nil && os.Getuid() == 0 {
		testbin.Skip(t, "sshd needs /run/sshd to run as root")
	}
	testbin.Output(t, dir, "ssh-keygen -q -t ed25519 -N '' -f key")
	client := fmt.Sprintf("HostName 127.0.0.1\nIdentityFile %s/key\nIdentitiesOnly yes\nBatchMode yes\nLogLevel ERROR\n"+
		"UserKnownHostsFile %[1]s/known_hosts\nStrictHostKeyChecking accept-new\n", dir)
	for _, name := range []string{"one", "two"} {
		client += fmt.Sprintf("Host %s\nPort %d\n", name, startServer(t, dir, name))
		hosts = append(hosts, fmt.Sprintf("1/ssh -F %s/ssh_config %s", dir, name))
	}
	write(t, filepath.Join(dir, "ssh_config"), client)
	return hosts
}

func startServer(t *testing.T, dir, name string) (port int) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	streamtest.Must(t, err)
	port = listener.Addr().(*net.TCPAddr).Port
	streamtest.Must(t, listener.Close())
	config := filepath.Join(dir, name+".conf")
	write(t, config, fmt.Sprintf("ListenAddress 127.0.0.1:%d\nHostKey %s/key\nAuthorizedKeysFile %[2]s/key.pub\nPidFile none\nStrictModes no\n"+
		"PasswordAuthentication no\nKbdInteractiveAuthentication no\nPermitUserRC no\nSetEnv AWS_ACCESS_KEY_ID=test AWS_SECRET_ACCESS_KEY=test AWS_EC2_METADATA_DISABLED=true HOME=%[2]s PATH=%[2]s:/usr/bin:/bin WORKER=%s\n", port, dir, name))
	sshd, err := exec.LookPath("sshd")
	streamtest.Must(t, err)
	server := exec.Command(sshd, "-D", "-e", "-f", config)
	log, err := server.StderrPipe()
	streamtest.Must(t, err)
	streamtest.Must(t, server.Start())
	t.Cleanup(func() { _, _ = server.Process.Kill(), server.Wait() })
	if line, _ := bufio.NewReader(log).ReadString('\n'); !strings.Contains(line, "listening") {
		t.Fatalf("sshd did not start: %s", line)
	}
	go func() { _, _ = io.Copy(io.Discard, log) }()
	return port
}

// setUpSpark keeps Spark on loopback and its files in dir, where its executors look for programs first.
func setUpSpark(t *testing.T, dir string) {
	t.Helper()
	path := os.Getenv("PATH")
	if bin := os.Getenv("DELTAPIPE_TEST_SPARK"); bin != "" {
		path = bin + ":" + path
	}
	t.Setenv("PATH", dir+":"+path)
	testbin.Need(t, "spark-submit", "java")
	t.Setenv("SPARK_LOCAL_IP", "127.0.0.1")
	t.Setenv("SPARK_LOCAL_HOSTNAME", "127.0.0.1")
	t.Setenv("SPARK_CONF_DIR", dir)
	write(t, filepath.Join(dir, "spark-defaults.conf"), "spark.ui.enabled false\nspark.master.rest.enabled false\nspark.local.dir "+dir+"\n"+
		// Both executors are up before the first task starts.
		"spark.cores.max 2\nspark.scheduler.minRegisteredResourcesRatio 1\nspark.scheduler.maxRegisteredResourcesWaitingTime 300s\n")
}
