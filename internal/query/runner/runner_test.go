package runner_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/base/shell"
	"github.com/deltapipe/deltapipe/internal/testkit/buckettest"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/internal/testkit/testbin"
)

// awkward is text that some shell, or GNU parallel, would like to act on.
const awkward = "it's \"$(touch pwned)\" `touch pwned` {} {1} {= 1 =} \\ ! é\nline;#"

// query1 is the paper's, less one owner's queues.
var query1 = `tau 2013-02-01@00:00:00 d365 | sigma type="queue" ` + shell.Quote("owner!="+awkward) +
	` | phi m15 workers,MAX tasks,MAX | psi name,CNT workers.MAX,SUM tasks.MAX,SUM | nu name.CNT workers.MAX.SUM tasks.MAX.SUM`

// A cluster is a directory with a history in it: whole, under an awkward name, and in two shards.
type cluster struct {
	*testing.T
	dir, db string
	want    string // from query 1
}

func newCluster(t *testing.T) *cluster {
	c := &cluster{T: t, dir: t.TempDir(), db: shell.Quote(awkward)}
	streamtest.Must(t, os.Mkdir(c.path("polls"), 0o700))
	for poll := range 40 {
		var snapshot strings.Builder
		for n := poll % 3; n < 9; n++ {
			owner := map[bool]string{true: awkward, false: "ann"}[n == 4]
			snapshot.WriteString(streamtest.Encode(map[string]any{"type": "queue", "name": n, "owner": owner, "workers": n * poll % 17, "tasks": n + poll}) + "\n")
		}
		write(t, c.path(fmt.Sprintf("polls/%d.jsonl", 1359676800+poll*9*86401)), snapshot.String())
	}
	write(t, c.path("sh"), saboteur)
	const ingest = "noam-ingest --id name --time-from @name polls "
	testbin.Output(t, c.dir, ingest+"--db "+c.db+" && "+ingest+"--db 1.db --shard 1/2 && "+ingest+"--db 2.db --shard 2/2")
	c.want = testbin.Output(t, c.dir, "export DELTAPIPE_DB="+c.db+"; "+query1)
	if rows := strings.Split(c.want, "\n"); len(rows) != 365*96+2 || rows[1] != "8\t0\t32" {
		t.Fatalf("query 1 has %d lines, and starts %q", len(rows), rows[:2])
	}
	return c
}

func (c *cluster) path(name string) string { return filepath.Join(c.dir, name) }

// run runs query 1 with an awkward TMPDIR, and checks that it leaves nothing there.
func (c *cluster) run(flags string) (stdout, stderr string, err error) {
	c.Helper()
	temporary := c.path("tmp " + awkward)
	streamtest.Must(c, os.Mkdir(temporary, 0o700))
	cmd := testbin.Shell(c, c.dir, "deltapipe run "+flags+" "+shell.Quote(query1))
	var messages strings.Builder
	cmd.Env, cmd.Stderr = append(cmd.Env, "HOME="+c.dir, "TMPDIR="+temporary), &messages
	output, err := cmd.Output()
	streamtest.Must(c, os.Remove(temporary))
	if _, err := os.Stat(c.path("pwned")); err == nil {
		c.Fatalf("%s: a shell ran the query's text", flags)
	}
	return string(output), messages.String(), err
}

func (c *cluster) answers(flags string) {
	c.Helper()
	if got, messages, err := c.run(flags); err != nil || got != c.want || messages != "" {
		c.Fatalf("%s: %v, and %d bytes for %d\n%s", flags, err, len(got), len(c.want), messages)
	}
}

func (c *cluster) fails(flags, message string) {
	c.Helper()
	if got, messages, err := c.run(flags); err == nil || got != "" || !strings.Contains(messages, message) {
		c.Fatalf("%s: %v, and %d bytes of output; wanted %q in:\n%s", flags, err, len(got), message, messages)
	}
}

// survivesAKill checks that two workers share four tasks, one of which is killed and run again.
func (c *cluster) survivesAKill(flags string) {
	c.Helper()
	write(c.T, c.path("kill"), "once")
	c.answers(flags + " --parts 4")
	ran, err := os.ReadFile(c.path("ran"))
	streamtest.Must(c, err)
	if workers := slices.Sorted(strings.Lines(string(ran))); len(workers) != 5 || len(slices.Compact(workers)) != 2 {
		c.Fatalf("the tasks ran on:\n%s", ran)
	}
}

// answersFromABucket asks with a filter that is too long for a command line.
func (c *cluster) answersFromABucket(flags string) {
	c.Helper()
	buckettest.Use(c.T, &buckettest.Memory{})
	url := shell.Quote(buckettest.URL + "/" + awkward)
	testbin.Output(c.T, c.dir, "deltapipe backup --db "+c.db+" "+url)
	var filters strings.Builder
	for n := range 1000 {
		fmt.Fprintf(&filters, " owner!=%0150d", n)
	}
	write(c.T, c.path("query"), strings.Replace(query1, "sigma", "sigma"+filters.String(), 1))
	if got := testbin.Output(c.T, c.dir, "HOME=$PWD deltapipe run "+flags+" --parts 2 --db "+url+" - <query"); got != c.want {
		c.Fatalf("%s: %d bytes from a bucket, for %d", flags, len(got), len(c.want))
	}
}

func TestLocal(t *testing.T) {
	c := newCluster(t)
	c.answers("--parts 7 --db " + c.db)
	c.answers("--split key --parts 3 --db " + c.db)
	c.answers("--db 1.db --db 2.db")
	c.answersFromABucket("")
	c.fails("--db 1.db --db ./1.db", "hold the same records")
}

func TestParallel(t *testing.T) {
	testbin.Long(t)
	c := newCluster(t)
	hosts := startSSH(t, c.dir)
	flags := "--engine parallel --hosts " + shell.Quote(strings.Join(hosts, ",")) + " --db " + c.db
	c.survivesAKill(flags)
	c.answers(flags + " --split key --parts 2")
	c.answersFromABucket("--engine parallel --hosts " + shell.Quote(strings.Join(hosts, ",")))

	streamtest.Must(t, os.Remove(c.path("ran")))
	part := func(host, db string) string { return " --db " + shell.Quote(host+":"+c.path(db)) }
	c.answers("--engine parallel" + part(hosts[0], "1.db") + part(hosts[1], "2.db"))
	if ran := testbin.Output(t, c.dir, "sort ran"); ran != "one\ntwo\n" {
		t.Fatalf("the shards were read on:\n%s", ran)
	}
	c.fails("--engine parallel"+part(hosts[0], "1.db")+part(hosts[1], "3.db"), "3.db")
	c.fails("--engine parallel"+part(hosts[0], "1.db")+part(hosts[1], awkward), "(shard 1/2) and")

	write(t, c.path("kill"), "always")
	c.fails(flags+" --parts 2", "of 2 failed on ssh")
}

func TestSpark(t *testing.T) {
	testbin.Long(t)
	c := newCluster(t)
	setUpSpark(t, c.dir)
	c.survivesAKill("--engine spark --master 'local-cluster[2,1,1024]' --db " + c.db)
	c.answersFromABucket("--engine spark --master 'local[2]'")

	write(t, c.path("kill"), "always")
	c.fails("--engine spark --master 'local[1]' --db "+c.db, "task 1 of 8 failed")
}
