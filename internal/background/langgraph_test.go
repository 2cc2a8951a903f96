//go:build unix

package background

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"deepagent/internal/config"
	"deepagent/internal/testkit"
	"deepagent/internal/testkit/expect"
)

// langGraph starts LangGraph's own development server, and returns its address.
func langGraph(t *testing.T) string {
	modules, dir, port := testkit.NodeModules(t), t.TempDir(), expect.Must(testkit.FreePort())
	expect.OK(os.CopyFS(dir, os.DirFS("testdata")))
	expect.OK(os.Symlink(modules, filepath.Join(dir, "node_modules")))
	server := exec.Command(filepath.Join(modules, ".bin", "langgraphjs"), "dev", "--no-browser", "--host", "127.0.0.1", "--port", port)
	server.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "LANGGRAPH_CLI_NO_ANALYTICS=1", "LANGSMITH_TRACING=false"}
	server.Dir, server.SysProcAttr = dir, &syscall.SysProcAttr{Setpgid: true}
	output := expect.Must(server.StdoutPipe())
	server.Stderr = server.Stdout
	expect.OK(server.Start())
	kill := func() { _ = syscall.Kill(-server.Process.Pid, syscall.SIGKILL) }
	t.Cleanup(func() {
		kill()
		_ = server.Wait()
	})
	defer time.AfterFunc(2*patience, kill).Stop()
	var said strings.Builder
	for lines := bufio.NewScanner(io.TeeReader(output, &said)); lines.Scan(); {
		if strings.Contains(lines.Text(), "Server running at") {
			go func() { _, _ = io.Copy(io.Discard, output) }()
			return "http://127.0.0.1:" + port
		}
	}
	t.Fatal("the LangGraph server did not start:\n" + said.String())
	return ""
}

func TestTasksOnALangGraphServer(t *testing.T) {
	t.Parallel()
	far := config.AsyncSubagent{Name: "far", GraphID: "researcher", URL: langGraph(t)}
	r := onSQLite(t, far)

	id := r.start(far, "slow")
	expect.OK(r.Update(ctx, id, "hello"))
	r.same(r.reports(1), []string{"success echo: hello"})
	messages := expect.Must(r.Messages(ctx, expect.Must(r.Find(ctx, id))))
	r.same(messages[len(messages)-1].Type+" "+messages[len(messages)-1].Text(), "ai echo: hello")

	expect.OK(r.Cancel(ctx, r.start(far, "slow")))
	r.same(r.reports(2)[1], "cancelled")
	r.start(far, "fail")
	r.holds(r.reports(3)[2], "the graph broke")
	r.start(far, "ask")
	r.holds(r.reports(4)[3], "interrupted The remote agent is waiting for an approval")

	far.GraphID = "missing"
	_, err := r.Start(ctx, far, "hello")
	r.holds(fmt.Sprint(err), "missing")
	r.same(len(r.reports(4)), 4)
}
