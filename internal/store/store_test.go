package store

import (
	"context"
	"errors"
	"os"
	subprocess "os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/riverqueue/river"

	"deepagent/internal/llm"
	"deepagent/internal/testkit"
	"deepagent/internal/testkit/expect"
	"deepagent/internal/thread"
)

var ctx = context.Background()

// address returns where a new database of this kind is.
func address(t testing.TB, kind string) string {
	switch kind {
	case "sqlite":
		return filepath.Join(t.TempDir(), "odd name?#%.db")
	case "postgres":
		return testkit.Postgres(t)
	}
	return kind
}

func connect(address string) (*Store, error) {
	switch {
	case address == "memory":
		return OpenMemory(ctx)
	case strings.HasPrefix(address, "postgresql:"):
		return OpenPostgres(ctx, address)
	}
	return OpenSQLite(ctx, address)
}

func open(t testing.TB, address string) *Store {
	s := expect.Must(connect(address))
	t.Cleanup(func() { expect.OK(s.Close()) })
	return s
}

func everywhere(t *testing.T, test func(*testing.T, *Store)) {
	for _, kind := range []string{"sqlite", "memory", "postgres"} {
		t.Run(kind, func(t *testing.T) { test(t, open(t, address(t, kind))) })
	}
}

func fails(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got the error %v, want %v", err, want)
	}
}

func errorOf[T any](_ T, err error) error { return err }

// chat is a thread whose lease the test holds.
type chat struct {
	Thread
	store *Store
	lease Lease
}

func letter(text string) []thread.Mail {
	return []thread.Mail{(&thread.Said{ID: text, Text: text}).Mail()}
}

func reply(text string) *thread.Replied {
	return &thread.Replied{Text: text}
}

func newChat(s *Store, owner, id string, said ...string) *chat {
	receipt := expect.Must(s.Deliver(ctx, Delivery{Thread: Thread{Owner: owner, ID: id}, Mail: letter("hello")}))
	c := &chat{receipt.Thread, s, *receipt.Lease}
	var bodies []thread.Body
	for _, text := range said {
		bodies = append(bodies, &thread.Said{Text: text})
	}
	expect.Must(c.write(Batch{Taken: []string{"said:hello"}}, bodies...))
	return c
}

func (c *chat) write(batch Batch, bodies ...thread.Body) (int, error) {
	batch.Thread = c.Key
	for i, body := range bodies {
		batch.Events = append(batch.Events, thread.Event{Seq: c.Seq + int64(i) + 1, At: 1, Body: body})
	}
	unread, err := c.store.Append(ctx, c.lease, batch)
	if err == nil {
		c.Seq += int64(len(bodies))
	}
	return unread, err
}

func (c *chat) add(bodies ...thread.Body) { expect.Must(c.write(Batch{}, bodies...)) }

func (c *chat) child() *chat {
	return &chat{expect.Must(c.store.EnsureThread(ctx, Thread{Key: "call", ID: "call", Owner: c.Owner, Parent: c.Key})), c.store, c.lease}
}

func (c *chat) row() Thread { return expect.Must(c.store.ThreadByKey(ctx, c.Key)) }

func TestProcessesMigrateAtOnce(t *testing.T) {
	if address := os.Getenv("STORE_TO_OPEN"); address != "" {
		s := open(t, address)
		expect.Must(s.Queue(ctx, &river.Config{}))
		newChat(s, "ann", llm.NewID("chat"))
		return
	}
	for _, kind := range []string{"sqlite", "postgres"} {
		t.Run(kind, func(t *testing.T) {
			address := address(t, kind)
			var processes sync.WaitGroup
			for range 4 {
				process := subprocess.Command(os.Args[0], "-test.run=^TestProcessesMigrateAtOnce$")
				process.Env = append(os.Environ(), "STORE_TO_OPEN="+address)
				processes.Go(func() {
					if output, err := process.CombinedOutput(); err != nil {
						t.Errorf("%v\n%s", err, output)
					}
				})
			}
			processes.Wait()
			expect.Same(t, len(expect.Must(open(t, address).History(ctx, "ann", false, Cursor{}, 10))), 4)
		})
	}
}

func TestNewerFormatIsRefused(t *testing.T) {
	for _, kind := range []string{"sqlite", "postgres"} {
		t.Run(kind, func(t *testing.T) {
			address := address(t, kind)
			s := open(t, address)
			c := newChat(s, "ann", "a", "hi")
			expect.OK(do(ctx, s.writer, `UPDATE events SET version = version + 1`))
			expect.OK(do(ctx, s.writer, `INSERT INTO migrations (version_id, is_applied) VALUES ($1, TRUE)`, formatVersion+1))
			for _, err := range []error{errorOf(connect(address)), errorOf(s.Event(ctx, c.Key, 1))} {
				if err == nil || !strings.Contains(err.Error(), "upgrade") {
					t.Errorf("got %v, want advice to upgrade", err)
				}
			}
		})
	}
}

func TestPostgresFailuresNameTheRemedyAndNoPassword(t *testing.T) {
	_, place, _ := strings.Cut(testkit.Postgres(t), "@")
	for url, want := range map[string]string{
		"postgresql://test:hunter2@" + place:                "check the user, password and database",
		"postgresql://test:hunter2@/db?host=" + t.TempDir(): "start it",
		"postgresql://test:hunter2@:port/":                  "not a PostgreSQL address",
	} {
		if _, err := OpenPostgres(ctx, url); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", url, err, want)
		}
	}
}
