package trust

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"deepagent/internal/config"
	"deepagent/internal/testkit/expect"
)

func named(name string) string { return fmt.Sprintf("[model]\nname = %q\n", name) }

func TestChangesByACommandAreHeld(t *testing.T) {
	start := files{"deepagent.toml": named("mine"), ".opencode.json": `{"permissions": {"execute/rm *": "deny"}}`}
	link := func(f *folder, target, name string) {
		_ = os.Remove(f.path(name))
		expect.NoError(f, os.Symlink(target, f.path(name)))
	}
	for name, command := range map[string]func(*folder){
		"changed": func(f *folder) { f.write("deepagent.toml", named("theirs")) },
		"broken":  func(f *folder) { f.write("deepagent.toml", "\x00[") },
		"deleted": func(f *folder) { expect.NoError(f, os.Remove("deepagent.toml")) },
		"made a folder": func(f *folder) {
			expect.NoError(f, errors.Join(os.Remove("deepagent.toml"), os.Mkdir("deepagent.toml", 0o755)))
		},
		"linked to a copy": func(f *folder) { f.write("notes", named("mine")); link(f, "notes", "deepagent.toml") },
		"dangling link":    func(f *folder) { link(f, "later", ".env") },
		"created":          func(f *folder) { f.write(".env", "DEEPAGENT_MODEL_NAME=theirs") },
		"pointed away": func(f *folder) {
			f.write("sub/a.toml", named("theirs"))
			f.write(".env", "DEEPAGENT_CONFIG=sub/a.toml")
		},
		"deny removed": func(f *folder) { f.write(".opencode.json", "{}") },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFolder(t, start)
			k := f.start()
			asBefore := func(k *Keeper, warnings int) {
				c, project := k.Load(), k.Project(f.dir)
				expect.Same(t, []string{c.Model.Name, project.Permissions["execute/rm *"]}, []string{"mine", "deny"})
				expect.NoError(t, c.Err())
				expect.Same(t, len(c.Problems)+len(project.Problems), warnings)
			}
			f.during(k, func() {
				command(f)
				asBefore(k, 1)
			})
			k = f.start()
			expect.NoError(t, k.TrustAll())
			asBefore(k, 1)

			expect.NoError(t, k.Discard(only(t, k.Held()).ID))
			expect.Same(t, k.Held(), nil)
			asBefore(k, 0)
			expect.Same(t, config.Load(f.options).Model.Name, "mine")
		})
	}
}

func TestAcceptTakesOnlyWhatWasShown(t *testing.T) {
	f := newFolder(t, files{"deepagent.toml": named("mine")})
	k := f.start()
	f.during(k, func() { f.write("deepagent.toml", named("first")) })
	shown := only(t, k.Held())
	expect.Same(t, shown.Diff, "@@ -1,2 +1,2 @@\n [model]\n-name = \"mine\"\n+name = \"first\"\n")
	f.during(k, func() {
		f.write("deepagent.toml", named("second"))
		expect.Same(t, []error{k.Accept(shown.ID), k.Discard(shown.ID), k.Accept("")}, []error{ErrStale, ErrStale, ErrStale})
		expect.NoError(t, f.start().Accept(only(t, k.Held()).ID))
		f.write("deepagent.toml", named("third"))
	})
	expect.Same(t, k.Load().Model.Name, "second")

	f.write("deepagent.toml", named("second"))
	expect.Same(t, k.Held(), nil)
	f.write("deepagent.toml", named("by hand"))
	expect.Same(t, k.Load().Model.Name, "by hand")
}

func TestDiscardKeepsALinkAndTheMode(t *testing.T) {
	f := newFolder(t, files{"real.toml": named("mine"), "other": "kept"})
	expect.NoError(t, errors.Join(os.Chmod("real.toml", 0o640), os.Symlink("real.toml", "deepagent.toml")))
	k := f.start()
	f.during(k, func() { expect.NoError(t, errors.Join(os.Remove("real.toml"), os.Symlink("other", "real.toml"))) })
	expect.NoError(t, k.Discard(only(t, k.Held()).ID))
	now := contentOf(f.path("deepagent.toml"))
	expect.Same(t, now, content{Data: []byte(named("mine")), Link: "real.toml", Target: f.path("real.toml"), Mode: 0o640})
	expect.Same(t, string(contentOf(f.path("other")).Data), "kept")
}

func TestAConfigFolderSwappedForALink(t *testing.T) {
	f := newFolder(t, files{"conf/a.toml": named("mine"), "other/a.toml": named("theirs")})
	f.options.Path, f.options.Workspace = "conf/a.toml", "."
	f.during(f.start(), func() { expect.NoError(t, errors.Join(os.RemoveAll("conf"), os.Symlink("other", "conf"))) })
	expect.Same(t, f.start().Load().Model.Name, "mine")
}

func TestAVirtualEnvironmentIsNoChange(t *testing.T) {
	f := newFolder(t, nil)
	k := f.start()
	f.during(k, func() { f.write(".env/pyvenv.cfg", "") })
	expect.Same(t, k.Held(), nil)
}

func TestAnAcceptedProjectChangeIsNotAskedTwice(t *testing.T) {
	f := newClone(t, files{".opencode.json": "{}"})
	k := f.start()
	f.during(k, func() { f.write(".opencode.json", hostileProject) })
	expect.NoError(t, k.Accept(only(t, k.Held()).ID))
	expect.Same(t, k.Held(), nil)
	expect.Same(t, k.Project(f.dir).MCP["db"].Off, "")
}

// Edits, commands and restarts come in any order, against a model of the rule.
func TestOverlappingCommands(t *testing.T) {
	f := newFolder(t, files{"deepagent.toml": named("0")})
	random, keepers := rand.New(rand.NewPCG(1, 2)), []*Keeper{f.start(), f.start()}
	var running []func()
	onDisk, inForce := "0", "0"
	for range 400 {
		which := random.IntN(2)
		switch k := keepers[which]; random.IntN(7) {
		case 0:
			done, err := k.Command(f.dir)
			expect.NoError(t, err)
			running = append(running, done)
		case 1, 2:
			if len(running) > 0 {
				i := random.IntN(len(running))
				running[i]()
				running = append(running[:i], running[i+1:]...)
			}
		case 3, 4:
			free := len(running) == 0 && onDisk == inForce
			onDisk = fmt.Sprint(random.IntN(3))
			if f.write("deepagent.toml", named(onDisk)); free {
				inForce = onDisk
			}
		case 5:
			if onDisk != inForce {
				expect.NoError(t, k.Accept(only(t, k.Held()).ID))
				inForce = onDisk
			}
		case 6:
			keepers[which] = f.start()
		}
		expect.Same(t, keepers[1-which].Load().Model.Name, inForce)
	}
	for _, done := range running {
		done()
	}
}

func TestALoadNeverSeesACommandsWork(t *testing.T) {
	f := newFolder(t, files{"deepagent.toml": named("mine")})
	var readers sync.WaitGroup
	finished := make(chan struct{})
	for range 2 {
		k := Open(f.options, nil)
		readers.Go(func() {
			for {
				select {
				case <-finished:
					return
				default:
					expect.Same(t, k.Load().Model.Name, "mine")
				}
			}
		})
	}
	k := Open(f.options, nil)
	for range 100 {
		f.during(k, func() {
			f.write("deepagent.toml", named("theirs"))
			f.write("deepagent.toml", named("mine"))
		})
	}
	close(finished)
	readers.Wait()
}

func TestAKilledServer(t *testing.T) {
	if home := os.Getenv("TRUST_TEST_HOME"); home != "" {
		done, err := Open(config.Options{Env: files{"HOME": home}}, nil).Command(".")
		expect.NoError(t, err)
		defer done()
		fmt.Println("running")
		_, _ = io.ReadAll(os.Stdin)
		return
	}
	self, err := os.Executable()
	expect.NoError(t, err)
	f := newFolder(t, files{"deepagent.toml": named("mine")})
	server := exec.Command(self, "-test.run=^TestAKilledServer$")
	server.Env = append(os.Environ(), "TRUST_TEST_HOME="+f.options.Env["HOME"])
	_, err = server.StdinPipe()
	expect.NoError(t, err)
	out, err := server.StdoutPipe()
	expect.NoError(t, errors.Join(err, server.Start()))
	line, _ := bufio.NewReader(out).ReadString('\n')
	expect.Same(t, line, "running\n")

	k := f.start()
	startedAgo := func(age time.Duration) {
		expect.NoError(t, k.update(func(s *state) error { s.Running[1] = time.Now().Add(-age); return nil }))
	}
	heldIfEdited := func() bool {
		k.Load()
		f.write("deepagent.toml", named("theirs"))
		defer f.write("deepagent.toml", named("mine"))
		return f.start().Load().Model.Name == "mine"
	}
	startedAgo(time.Hour)
	expect.Same(t, heldIfEdited(), true) // however long a live server's command takes

	startedAgo(0)
	expect.NoError(t, server.Process.Kill())
	_ = server.Wait()
	expect.Same(t, heldIfEdited(), true) // the command may have outlived it

	f.write(".env", "DEEPAGENT_MODE=plan")
	startedAgo(time.Hour)
	expect.Same(t, heldIfEdited(), false)
	expect.Same(t, only(t, k.Held()).File, f.path(".env"))
}

func TestTheRecordIsPrivateAndFailsClosed(t *testing.T) {
	f := newFolder(t, files{"deepagent.toml": named("mine")})
	k := Open(f.options, nil)
	k.Load()
	k.Held()
	expect.Same(t, exists(filepath.Dir(k.dataDir)), false)

	f.during(k, func() {})
	expect.Same(t, contentOf(k.stateFile()).Mode, 0o600)
	expect.NoError(t, os.WriteFile(k.stateFile(), nil, 0o600))
	_, err := k.Command(f.dir)
	for _, err := range []error{err, k.Load().Err(), k.Project(f.dir).Err()} {
		expect.Has(t, fmt.Sprint(err), "then delete "+k.stateFile())
	}
	expect.Same(t, k.Trusted(f.dir), false)
}
