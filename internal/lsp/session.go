package lsp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sourcegraph/jsonrpc2"

	"deepagent/internal/child"
)

const (
	// stuckAfter is how long a server may take to start, or leave its input unread.
	stuckAfter = time.Minute
	maxOpen    = 64
)

// session is one process of a server, and what it has been told.
type session struct {
	language
	dir     string
	process *child.Process
	conn    *jsonrpc2.Conn
	news    *news

	started  chan struct{}
	startErr error // set before started closes
	settled  bool  // it has been seen with nothing left to do

	known   map[string]stamp
	open    map[string]string // the text that it has
	version int
}

// pipes is a process's input and output as one stream.
type pipes struct{ *child.Process }

func (p pipes) Read(data []byte) (int, error) { return p.Stdout.Read(data) }
func (p pipes) Close() error                  { return p.Stdin.Close() }

func (p pipes) Write(data []byte) (int, error) {
	defer time.AfterFunc(stuckAfter, func() { p.Close() }).Stop()
	n, err := p.Stdin.Write(data)
	if err != nil {
		err = jsonrpc2.ErrClosed
	}
	return n, err
}

func startSession(life context.Context, dir string, l language) (*session, error) {
	cmd, options, err := l.prepare(dir)
	if err != nil {
		return nil, err
	}
	c := &session{language: l, dir: dir, news: newNews(dir), started: make(chan struct{}), known: stamps(dir, l), open: map[string]string{}}
	if c.process, err = child.Start(cmd, &child.Tail{}); err != nil {
		return nil, err
	}
	stream := jsonrpc2.NewBufferedStream(pipes{c.process}, jsonrpc2.VSCodeObjectCodec{})
	c.conn = jsonrpc2.NewConn(life, stream, c.news, jsonrpc2.SetLogger(log.New(io.Discard, "", 0)))
	go func() {
		<-c.process.Exited // a child that it left behind may keep the output open
		c.conn.Close()
	}()
	// The start goes on if its first caller gives up, so that the next finds it done.
	go func() {
		defer close(c.started)
		c.startErr = c.initialize(life, options)
	}()
	return c, nil
}

func (c *session) initialize(ctx context.Context, options object) error {
	ctx, cancel := context.WithTimeout(ctx, stuckAfter)
	defer cancel()
	root := uriOf(c.dir, "")
	err := c.conn.Call(ctx, "initialize", object{
		"processId": os.Getpid(), "clientInfo": object{"name": "deepagent"}, "initializationOptions": options,
		"rootUri": root, "workspaceFolders": []object{{"uri": root, "name": filepath.Base(c.dir)}},
		"capabilities": object{
			"window":    object{"workDoneProgress": true},
			"workspace": object{"didChangeWatchedFiles": object{"dynamicRegistration": true}},
			"textDocument": object{
				"synchronization": object{"didSave": true}, "publishDiagnostics": object{},
				"hover": object{"contentFormat": []string{"plaintext", "markdown"}},
			},
		},
	}, nil)
	if err != nil {
		return err
	}
	return c.notify("initialized", object{})
}

func (c *session) ready(ctx context.Context) error {
	select {
	case <-c.started:
		return c.startErr
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *session) notify(method string, params object) error {
	return c.conn.Notify(context.Background(), method, params)
}

// broken reports whether an error leaves the session of no more use.
func (c *session) broken(err error) bool {
	select {
	case <-c.started:
		return c.startErr != nil || errors.Is(err, jsonrpc2.ErrClosed)
	default:
		return false
	}
}

func (c *session) obituary(err error) error {
	switch state, words := c.process.Outcome(); {
	case state == nil && !errors.Is(err, jsonrpc2.ErrClosed):
		return fmt.Errorf("could not start (%s)", err.Error())
	case state == nil:
		return errors.New("closed the connection")
	case words == "":
		return fmt.Errorf("stopped (%s)", state)
	default:
		return fmt.Errorf("stopped (%s) after printing: %.300s", state, strings.TrimRight(words, ". \r\n"))
	}
}

// close needs no shutdown request: servers exit when their input ends, and the others are killed.
func (c *session) close() {
	c.conn.Close()
	c.process.Stop()
}

// sync tells the server what has changed on disk, and opens the files.
func (c *session) sync(ctx context.Context, files []string) error {
	select {
	case <-c.conn.DisconnectNotify():
		return jsonrpc2.ErrClosed
	default:
	}
	var err error
	events, fresh := c.changes()
	if events != nil {
		c.news.expect("")
		err = c.notify("workspace/didChangeWatchedFiles", object{"changes": events})
	}
	crowded := len(c.open) > maxOpen
	for file := range c.open {
		if crowded && !slices.Contains(files, file) {
			err = errors.Join(err, c.shut(file))
		} else {
			err = errors.Join(err, c.show(file))
		}
	}
	for _, file := range slices.Concat(files, fresh[:min(len(fresh), maxOpen/4)]) {
		if _, open := c.open[file]; open || err != nil {
			continue
		}
		// gopls loads a new package only when a file of it is opened, and gives that up at the next change.
		if err = c.show(file); err == nil && c.isGopls() && slices.Contains(fresh, file) {
			err = c.settle(ctx)
		}
	}
	return err
}

// changes returns the events since it was last asked, and a new source file from each folder that has one.
func (c *session) changes() (events []object, fresh []string) {
	folders := map[string]bool{}
	now := stamps(c.dir, c.language)
	for file, stamp := range now {
		if old, known := c.known[file]; !known {
			events = append(events, object{"uri": uriOf(c.dir, file), "type": created})
			if c.serves(file) && !folders[path.Dir(file)] {
				fresh, folders[path.Dir(file)] = append(fresh, file), true
			}
		} else if old != stamp {
			events = append(events, object{"uri": uriOf(c.dir, file), "type": changed})
		}
	}
	for file := range c.known {
		if _, there := now[file]; !there {
			c.news.forget(file)
			events = append(events, object{"uri": uriOf(c.dir, file), "type": deleted})
		}
	}
	c.known = now
	return events, fresh
}

// show gives the server a file's text, unless it has it.
func (c *session) show(file string) error {
	text, err := readText(c.dir, file)
	if err != nil {
		return c.shut(file)
	}
	old, open := c.open[file]
	if open && old == text {
		return nil
	}
	uri := uriOf(c.dir, file)
	c.open[file] = text
	c.version++
	c.news.expect(file)
	if !open {
		return c.notify("textDocument/didOpen", object{"textDocument": object{"uri": uri, "languageId": languageID(file), "version": c.version, "text": text}})
	}
	return errors.Join(
		c.notify("textDocument/didChange", object{"textDocument": object{"uri": uri, "version": c.version}, "contentChanges": []object{{"text": text}}}),
		c.notify("textDocument/didSave", object{"textDocument": object{"uri": uri}}),
	)
}

func (c *session) shut(file string) error {
	if _, open := c.open[file]; !open {
		return nil
	}
	delete(c.open, file)
	return c.notify("textDocument/didClose", object{"textDocument": object{"uri": uriOf(c.dir, file)}})
}

// settle waits until the server has said what it makes of all that it was told.
// The protocol has no word for that, so most servers are judged by their silence.
// gopls announces each piece of work before it reads the next message, so once it
// has answered any request, even by refusing it, its announcements are enough.
func (c *session) settle(ctx context.Context) error {
	announces := c.isGopls()
	if announces {
		err := c.conn.Call(ctx, "$/ping", object{}, nil)
		if _, refused := errors.AsType[*jsonrpc2.Error](err); err != nil && !refused {
			return err
		}
	}
	for {
		wait := c.news.patience(announces)
		if wait <= 0 {
			c.settled = true
			return nil
		}
		select {
		case <-c.news.arrived:
		case <-time.After(wait):
		case <-c.conn.DisconnectNotify():
			return jsonrpc2.ErrClosed
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
