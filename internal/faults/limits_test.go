//go:build linux

package faults

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"deepagent/internal/testkit/expect"
)

const (
	megabyte  = 1 << 20
	memoryCap = 512 * megabyte
)

func TestEachLimitHoldsFromBothSidesUnderAMemoryCap(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "", obey)
	server := w.Serve()
	expect.NoError(t, unix.Prlimit(server.Pid, unix.RLIMIT_DATA, &unix.Rlimit{Cur: memoryCap, Max: memoryCap}, nil))
	post := func(path, body string) string {
		said, err := server.Do(t.Context(), "POST", path, body)
		return fmt.Sprint(said, " error: ", err)
	}
	run := func(text string) string {
		return fmt.Sprintf(`{"assistant_id":"supervisor","input":{"messages":[%q]}}`, text)
	}
	upload := func(size int) string {
		return "--part\r\nContent-Disposition: form-data; name=\"files\"; filename=\"big.txt\"\r\n\r\n" + strings.Repeat("x", size) + "\r\n--part--"
	}
	padded := func(text string, size int) string { return text + strings.Repeat(" ", size-len(text)) }

	expect.Has(t, post("/runs/wait", run(padded("long", megabyte))), "Finished long.")
	expect.Has(t, post("/runs/wait", run(padded("long", megabyte+1))), "413", "limit of 1 MB")
	expect.Has(t, post("/chat/a/start", upload(25*megabyte)), "error: <nil>")
	expect.Has(t, post("/chat/b/start", upload(25*megabyte+1)), "25 MB")
	expect.Has(t, post("/runs/wait", padded(run("wide"), 32*megabyte)), "Finished wide.")
	expect.Lacks(t, post("/runs/wait", padded(run("wide"), 32*megabyte+1)), "error: <nil>") // the refusal may come as a closed connection
	expect.Has(t, post("/runs/wait", run("busy"+strings.Repeat(" read", 99))), "Finished busy.")
	expect.Has(t, post("/runs/wait", run("busy"+strings.Repeat(" read", 100))), "100 steps")

	w.Write("deepagent.toml", padded("", megabyte+1))
	expect.Eventually(t, "the settings to be refused", func() bool {
		return strings.Contains(expect.Must(server.Do(t.Context(), "GET", "/", "")), "limit of 1 MB")
	})
	expect.Has(t, post("/runs/wait", run("alive")), "Finished alive.")
}
