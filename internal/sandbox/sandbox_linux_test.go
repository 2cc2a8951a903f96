package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"deepagent/internal/testkit"
	"deepagent/internal/testkit/expect"
)

func write(t testing.TB, dir string, files map[string]string) {
	t.Helper()
	for name, text := range files {
		expect.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		expect.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
}

// options describe a user with a home folder of their own and this machine's programs.
func options(t testing.TB) Options {
	if landlockLevel() == 0 {
		testkit.Missing(t, "this kernel has no Landlock")
	}
	home, env := t.TempDir(), map[string]string{"PATH": os.Getenv("PATH")}
	for name := range strings.FieldsSeq(pathVariables) {
		if value := os.Getenv(name); value != "" {
			env[name] = value
		}
	}
	write(t, home, map[string]string{"project/a": "mine", "diary": "PRIVATE", ".ssh/config": "PRIVATE", ".npmrc": "#PRIVATE", "data/db": "PRIVATE"})
	return Options{Workspace: home + "/project", Home: home, DataDir: home + "/data", Env: env}
}

func run(t testing.TB, o Options, line string) (string, int) {
	t.Helper()
	var output strings.Builder
	code, err := New(o).Run(t.Context(), line, time.Minute, &output)
	if err != nil {
		t.Errorf("%s: %v", line, err)
	}
	return output.String(), code
}

func succeeds(t *testing.T, o Options, lines map[string]bool) {
	t.Helper()
	for line, works := range lines {
		if output, code := run(t, o, line); (code == 0) != works || strings.Contains(output, "PRIVATE") {
			t.Errorf("%s: exit %d: %s", line, code, output)
		}
	}
}

func TestReach(t *testing.T) {
	o := options(t)
	write(t, o.Home, map[string]string{".gitconfig": "", ".config/git/ignore": "", ".config/git/credentials": "PRIVATE", "project/.env": ""})
	o.Hidden = []string{o.Workspace + "/.env"}
	succeeds(t, o, map[string]bool{
		"cat a && mkdir d && echo b > d/b && mv d/b . && rm -r d":    true,
		"echo a > $TMPDIR/a && mv $TMPDIR/a moved && mktemp":         true,
		"cat ~/.gitconfig ~/.config/git/ignore /etc/passwd":          true,
		"echo > /dev/null && echo > /dev/stderr && cat <(echo pipe)": true,
		"cat ~/diary": false, "cat ~/.ssh/config": false, "cat ~/data/db": false, "ls ~/data": false,
		"cat ~/.config/git/credentials": false, "ln -s ~/diary soft && cat soft": false, "ln ~/diary hard": false,
		"touch ~/new": false, "echo >> ~/.gitconfig": false, "rm ~/diary": false, "touch $TMPDIR/../beside": false,
	})
}

func TestSettingsWidenButKeepKeys(t *testing.T) {
	o := options(t)
	write(t, o.Home, map[string]string{"notes/a": "", "notes/hidden": "PRIVATE", "out/a": "", ".ssh/known_hosts": ""})
	o.Hidden = []string{o.Home + "/notes/hidden"}
	o.Settings.Read, o.Settings.Write = []string{o.Home, o.Home + "/.ssh/known_hosts"}, []string{o.Home + "/out"}
	succeeds(t, o, map[string]bool{
		"cat ~/notes/a ~/.ssh/known_hosts && touch ~/out/b": true,
		"echo > ~/notes/a": false, "cat ~/notes/hidden": false, "cat ~/.ssh/config": false, "cat ~/data/db": false,
	})
}

func TestHomeAsWorkspaceKeepsKeys(t *testing.T) {
	o := options(t)
	o.Workspace = o.Home
	succeeds(t, o, map[string]bool{"ls && touch project/b": true, "cat .ssh/config": false, "mv .ssh open": false, "cat data/db": false})
}

func TestOff(t *testing.T) {
	o := options(t)
	o.Settings.Off = true
	succeeds(t, o, map[string]bool{"touch ~/new": true})
	if box := New(o); box.Confined() || !strings.Contains(box.Caution(), "turned off") {
		t.Fatal(box.Caution())
	}
}

func TestOlderKernelsConfineAndSayWhatIsOpen(t *testing.T) {
	o := options(t)
	o.Settings.NoNetwork = true
	for level := 1; level <= landlockLevel(); level++ {
		box := New(o)
		box.level = level
		code, err := box.Run(t.Context(), "touch b && ! cat ~/diary", time.Minute, io.Discard)
		if err != nil || code != 0 || (box.Caution() == "") != (level >= levelUDP) {
			t.Errorf("level %d: exit %d, %v, %q", level, code, err, box.Caution())
		}
	}
}

func TestEnvironment(t *testing.T) {
	o := options(t)
	o.Env["OPENAI_API_KEY"], o.Env["HTTPS_PROXY"], o.Env["GOFLAGS"], o.Env["MINE"] = "PRIVATE", "http://me:PRIVATE@proxy.invalid", "-v", "1"
	o.Settings.Env = []string{"MINE"}
	succeeds(t, o, map[string]bool{`env && [ "$GOFLAGS$MINE" = -v1 ]`: true})
}

func TestServerIsOutOfReachAndUnchanged(t *testing.T) {
	o := options(t)
	var all sync.WaitGroup
	for range 4 {
		all.Go(func() {
			for range 15 {
				succeeds(t, o, map[string]bool{`for f in /proc/$PPID/task/*/environ; do : < $f && exit 1; done; exit 0`: true})
				if _, err := os.ReadFile(o.Home + "/diary"); err != nil {
					t.Error(err)
				}
			}
		})
	}
	all.Wait()
}

func TestNetwork(t *testing.T) {
	o := options(t)
	if landlockLevel() < levelTCP {
		t.Skip("this kernel cannot cut the network")
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	expect.NoError(t, err)
	defer listener.Close()
	connect := fmt.Sprintf(": > /dev/tcp/127.0.0.1/%d", listener.Addr().(*net.TCPAddr).Port)
	succeeds(t, o, map[string]bool{connect: true})
	o.Settings.NoNetwork = true
	succeeds(t, o, map[string]bool{connect: false})
}

func TestOrdinaryWork(t *testing.T) {
	for program, c := range map[string]struct {
		line  string
		files map[string]string
	}{
		"go": {"go test .", map[string]string{"go.mod": "module a\n", "a_test.go": "package a\nimport \"testing\"\nfunc TestA(t *testing.T) { t.TempDir() }\n"}},
		"npm": {"npm test --no-update-notifier", map[string]string{
			"package.json": `{"scripts": {"test": "node --test"}}`, "a.test.js": `require("node:test")("a", () => {})`,
		}},
		"pytest": {"pytest -q", map[string]string{"test_a.py": "import multiprocessing\ndef test_a(tmp_path):\n    multiprocessing.Lock()\n    (tmp_path / 'a').touch()\n"}},
		"git": {"git init -q && git add . && git commit -m one && git log | grep a@example.invalid", map[string]string{
			"../.gitconfig": "[include]\npath = identity\n", "../identity": "[user]\nname = a\nemail = a@example.invalid\n",
		}},
	} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			testkit.Need(t, program)
			o := options(t)
			if program == "go" { // an empty cache would mean building the standard library
				cache, err := exec.Command("go", "env", "GOCACHE").Output()
				expect.NoError(t, err)
				o.Env["GOCACHE"] = strings.TrimSpace(string(cache))
			}
			o.Env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"], o.Settings.Env = "1", []string{"PYTEST_DISABLE_PLUGIN_AUTOLOAD"}
			write(t, o.Workspace, c.files)
			succeeds(t, o, map[string]bool{c.line: true})
		})
	}
}

// awaitEnd waits until each process whose id is in the text has ended.
func awaitEnd(t *testing.T, pids string, count int) {
	t.Helper()
	if len(strings.Fields(pids)) != count {
		t.Fatalf("want %d ids, got %q", count, pids)
	}
	for field := range strings.FieldsSeq(pids) {
		pid, err := strconv.Atoi(field)
		expect.NoError(t, err)
		fd, err := unix.PidfdOpen(pid, 0)
		if err != nil {
			continue // it is gone
		}
		ready := 0
		for err = unix.EINTR; errors.Is(err, unix.EINTR); {
			ready, err = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 10_000)
		}
		if unix.Close(fd); ready != 1 {
			t.Errorf("process %d lives on", pid)
		}
	}
}

// children prints the ids of a plain child and of one in a group of its own.
const children = `sleep 60 & a=$!; read b < <(env -i timeout 60 sh -c 'echo $$; exec sleep 60'); echo $a $b`

func TestChildrenEndWithTheCall(t *testing.T) {
	output, _ := run(t, options(t), children+`; read c < <(setsid sh -c 'echo $$; exec sleep 60'); echo $c`)
	awaitEnd(t, output, 3)
}

type writerFunc func([]byte)

func (f writerFunc) Write(data []byte) (int, error) {
	f(data)
	return len(data), nil
}

func TestCancellingEndsAll(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	output := ""
	_, err := New(options(t)).Run(ctx, "trap '' TERM; "+children+"; wait", time.Minute, writerFunc(func(data []byte) {
		output += string(data)
		cancel()
	}))
	if !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	awaitEnd(t, output, 2)
}

func TestNothingOutlivesAKilledServer(t *testing.T) {
	if dir := os.Getenv("SANDBOX_TEST_SERVER"); dir != "" {
		_, err := New(Options{Workspace: dir, Home: dir}).Run(t.Context(), children+" $$; wait", time.Minute, os.Stdout)
		t.Fatal(err)
	}
	server := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	server.Env = append(os.Environ(), "SANDBOX_TEST_SERVER="+t.TempDir(), "TMPDIR="+t.TempDir())
	stdout, err := server.StdoutPipe()
	expect.NoError(t, err)
	expect.NoError(t, server.Start())
	var a, b, shell string
	_, err = fmt.Fscan(stdout, &a, &b, &shell)
	expect.NoError(t, errors.Join(err, server.Process.Kill()))
	_ = server.Wait()
	awaitEnd(t, a+" "+b+" "+shell, 3)
}

func BenchmarkRun(b *testing.B) {
	o := options(b)
	b.Run("bare", func(b *testing.B) {
		for b.Loop() {
			expect.NoError(b, exec.Command("bash", "-c", "true").Run())
		}
	})
	b.Run("confined", func(b *testing.B) {
		for b.Loop() {
			run(b, o, "true")
		}
	})
}
