package bucket

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
)

// Program is the command that has the network code.
const Program = "deltapipe-bucket"

// A message is a request or its reply. In the pipe it is a line of JSON, and then its data.
type message struct {
	ID      int
	Request Request `json:",omitzero"`
	Reply   Reply   `json:",omitzero"`
	Failure failure `json:",omitzero"`
	Length  int
	data    []byte
}

// A failure is an error that has crossed the pipe. Reason is its place in reasons, from 1.
type failure struct {
	Text   string
	Reason int
}

func (f failure) Error() string { return f.Text }

func (f failure) Is(target error) bool { return f.Reason > 0 && reasons[f.Reason-1] == target }

func failureOf(err error) failure {
	if err == nil {
		return failure{}
	}
	return failure{err.Error(), 1 + slices.IndexFunc(reasons, func(reason error) bool { return errors.Is(err, reason) })}
}

// A sender keeps the messages of several goroutines apart.
type sender struct {
	mutex sync.Mutex
	out   io.Writer
}

func (s *sender) send(m message) error {
	m.Length = len(m.data)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if err := json.NewEncoder(s.out).Encode(m); err != nil || m.Length == 0 {
		return err
	}
	_, err := s.out.Write(m.data)
	return err
}

func receive(in *bufio.Reader) (m message, err error) {
	line, err := in.ReadBytes('\n')
	if err != nil {
		return m, err
	}
	if json.Unmarshal(line, &m) != nil || m.Length < 0 {
		return m, errors.New("the input is not from another deltapipe command")
	}
	m.data = make([]byte, m.Length)
	_, err = io.ReadFull(in, m.data)
	return m, err
}

// Serve answers requests, side by side, until in ends. Nobody then waits for those that are still under way.
func Serve(store Store, in io.Reader, out io.Writer) error {
	requests, replies := bufio.NewReader(in), &sender{out: out}
	for {
		m, err := receive(requests)
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return nil
		} else if err != nil {
			return err
		}
		go func() {
			m.Request.Data = m.data
			reply, err := store(m.Request)
			_ = replies.send(message{ID: m.ID, Reply: reply, Failure: failureOf(err), data: reply.Data}) // whoever asked has gone
		}()
	}
}

// A client is the other end of Serve.
type client struct {
	requests sender

	mutex   sync.Mutex
	sent    int
	waiting map[int]chan message // nil once the replies have ended
}

var errEnded = errors.New(Program + " ended before it had answered")

func newClient(requests io.Writer, replies io.Reader) Store {
	c := &client{requests: sender{out: requests}, waiting: map[int]chan message{}}
	go c.deliver(bufio.NewReader(replies))
	return c.do
}

func (c *client) deliver(replies *bufio.Reader) {
	for m, err := receive(replies); err == nil; m, err = receive(replies) {
		c.mutex.Lock()
		c.waiting[m.ID] <- m
		delete(c.waiting, m.ID)
		c.mutex.Unlock()
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, answer := range c.waiting {
		close(answer)
	}
	c.waiting = nil
}

func (c *client) do(r Request) (Reply, error) {
	answer := make(chan message, 1)
	c.mutex.Lock()
	c.sent++
	id, ended := c.sent, c.waiting == nil
	if !ended {
		c.waiting[id] = answer
	}
	c.mutex.Unlock()
	if ended || c.requests.send(message{ID: id, Request: r, data: r.Data}) != nil {
		return Reply{}, errEnded
	}
	m, answered := <-answer
	if !answered {
		return Reply{}, errEnded
	} else if m.Failure.Text != "" {
		return Reply{}, m.Failure
	}
	m.Reply.Data = m.data
	return m.Reply, nil
}

// Connect returns the store at a URL. Its first request starts Program, which ends when this process does.
func Connect(url string) Store {
	started := sync.OnceValues(func() (Store, error) { return start(url) })
	return func(r Request) (Reply, error) {
		store, err := started()
		if err != nil {
			return Reply{}, err
		}
		return store(r)
	}
}

func start(url string) (Store, error) {
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	if err != nil {
		return nil, errors.New("cannot find " + Program + ": " + err.Error())
	}
	cmd := exec.Command(filepath.Join(filepath.Dir(self), Program), url)
	cmd.Stderr = os.Stderr
	requests, inErr := cmd.StdinPipe()
	replies, outErr := cmd.StdoutPipe()
	if err = errors.Join(inErr, outErr); err == nil {
		err = cmd.Start()
	}
	if err != nil { // which is not wrapped, lest it be taken for a missing object
		return nil, fmt.Errorf("%s needs %s (%s); install all the commands together, with make install", url, Program, err.Error())
	}
	return newClient(requests, replies), nil
}
