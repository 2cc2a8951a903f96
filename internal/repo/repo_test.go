package repo_test

import (
	"errors"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"deepagent/internal/config"
	"deepagent/internal/repo"
	"deepagent/internal/store"
	"deepagent/internal/testkit"
	"deepagent/internal/testkit/expect"
)

type fixture struct {
	*repo.Service
	t                  testing.TB
	db                 *store.Store
	workspace, dataDir string
}

func tempDir(t testing.TB) string { return config.RealPath(t.TempDir()) }

func start(t testing.TB) *fixture {
	f := &fixture{t: t, db: expect.Must(store.OpenMemory(t.Context())), workspace: tempDir(t), dataDir: filepath.Join(tempDir(t), "data")}
	expect.NoError(t, os.Mkdir(f.dataDir, 0o700))
	t.Cleanup(func() { _ = f.db.Close() })
	f.restart()
	return f
}

func (f *fixture) restart() {
	if f.Service != nil {
		f.Close()
	}
	f.Service = repo.New(f.db, f.workspace, f.dataDir)
	f.t.Cleanup(f.Close)
}

func (f *fixture) open(request repo.Request) (repo.Repo, error) {
	return f.Open(f.t.Context(), request)
}

// write takes pairs of name and content.
func write(t testing.TB, dir string, files ...string) string {
	for i := 0; i < len(files); i += 2 {
		file := filepath.Join(dir, files[i])
		expect.NoError(t, errors.Join(os.MkdirAll(filepath.Dir(file), 0o777), os.WriteFile(file, []byte(files[i+1]), 0o666)))
	}
	return dir
}

// origin makes a git repository named project.
func origin(t *testing.T) string {
	git, dir := testkit.Need(t, "git"), write(t, filepath.Join(tempDir(t), "project"), "main.go", "package main\n")
	for _, args := range []string{"init -q", "add .", "-c user.name=t -c user.email=t@example.invalid -c commit.gpgsign=false commit -qm one"} {
		if out, err := exec.Command(git, append([]string{"-C", dir}, strings.Fields(args)...)...).CombinedOutput(); err != nil {
			t.Fatalf("git %s: %s", args, out)
		}
	}
	return dir
}

func refused(t *testing.T, err error, status int, words string) {
	t.Helper()
	if refusal, ok := errors.AsType[repo.Refusal](err); !ok || refusal.Status != status || !strings.Contains(refusal.Message, words) {
		t.Errorf("got %#v, want status %d with %q", err, status, words)
	}
}

func until(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("timed out waiting for " + what)
		}
	}
}

func TestAFolderIsUsedInPlaceAndOnlyForgotten(t *testing.T) {
	f, dir := start(t), write(t, filepath.Join(tempDir(t), "my notes"), "a.txt", "a")
	opened := expect.Must(f.open(repo.Request{LocalPath: ` "` + dir + `/" `}))
	f.restart()
	if again := expect.Must(f.open(repo.Request{LocalPath: dir})); again != opened || opened.Dir != dir || opened.Name != "my notes" {
		t.Fatalf("opened %+v, then %+v", opened, again)
	}
	if list := expect.Must(f.List(t.Context())); len(list) != 2 || list[0].ID != repo.Default || list[0].Dir != f.workspace || list[1] != opened {
		t.Fatalf("list: %+v", list)
	}
	expect.NoError(t, f.Forget(t.Context(), opened.ID))
	_, err := f.Get(t.Context(), opened.ID)
	refused(t, err, http.StatusNotFound, "not open")
	if entries := expect.Must(os.ReadDir(dir)); len(entries) != 1 {
		t.Errorf("the folder now holds %v", entries)
	}
	if again := expect.Must(f.open(repo.Request{LocalPath: dir})); again.ID != opened.ID {
		t.Errorf("its id changed from %s to %s, so its chats are lost", opened.ID, again.ID)
	}
}

func TestBadRequestsOpenNothing(t *testing.T) {
	f, dir := start(t), write(t, tempDir(t), "file", "")
	expect.NoError(t, os.Symlink(filepath.Dir(f.dataDir), filepath.Join(dir, "link")))
	for request, words := range map[repo.Request]string{
		{}:                                      "either",
		{LocalPath: dir, GitURL: "file:///x"}:   "either",
		{LocalPath: "relative"}:                 "full path",
		{LocalPath: dir + "/file"}:              "not a folder",
		{LocalPath: dir + "/missing"}:           "not a folder",
		{LocalPath: f.dataDir}:                  "data folder",
		{LocalPath: dir + "/link"}:              "data folder",
		{LocalPath: dir, ID: "../up"}:           "repo_id",
		{GitURL: dir, Dest: f.dataDir + "/sub"}: "data folder",
		{GitURL: "--upload-pack=x"}:             "not a git URL",
		{GitURL: "-o:x"}:                        "not a git URL",
		{GitURL: "ext::true"}:                   "not a git URL",
		{GitURL: "ext::true file://x"}:          "not a git URL",
		{GitURL: "ssh://-oOption=x/y"}:          "not a git URL",
		{GitURL: "file:///x?token=y"}:           "not a git URL",
		{GitURL: "just words"}:                  "not a git URL",
	} {
		_, err := f.open(request)
		refused(t, err, http.StatusBadRequest, words)
	}
	_, err := f.open(repo.Request{LocalPath: dir, ID: repo.Default})
	refused(t, err, http.StatusConflict, "already has the id")
	if list := expect.Must(f.List(t.Context())); len(list) != 1 {
		t.Errorf("list: %+v", list)
	}
}

func TestClonesNeverReplaceAnything(t *testing.T) {
	f, url, full := start(t), "file://"+origin(t), write(t, tempDir(t), "keep", "mine")
	first := expect.Must(f.open(repo.Request{GitURL: url}))
	if first.Dir != filepath.Join(f.dataDir+"-clones", "project") || first.Source != url || expect.Must(f.open(repo.Request{GitURL: url})) != first {
		t.Errorf("cloned %+v", first)
	}
	expect.NoError(t, os.RemoveAll(first.Dir))
	if namesake := expect.Must(f.open(repo.Request{GitURL: origin(t)})); namesake.Name != "project-2" {
		t.Errorf("another project of that name became %+v", namesake)
	}
	for _, dest := range []string{full, filepath.Join(full, "keep")} {
		_, err := f.open(repo.Request{GitURL: url, Dest: dest})
		refused(t, err, http.StatusConflict, "nothing in it was touched")
	}
	for _, dest := range []string{tempDir(t), filepath.Join(full, "new", "deep")} {
		folder := expect.Must(f.Folder(t.Context(), expect.Must(f.open(repo.Request{GitURL: url, Dest: dest})).ID))
		if text := expect.Must(folder.Read(t.Context(), "main.go")); folder.Dir != dest || !strings.HasPrefix(text, "package main") {
			t.Errorf("%s holds %q", folder.Dir, text)
		}
	}
	if kept := expect.Must(os.ReadFile(filepath.Join(full, "keep"))); string(kept) != "mine" || f.Clones() != nil {
		t.Errorf("keep holds %q; clones: %v", kept, f.Clones())
	}
}

func TestAFailedCloneLeavesNothing(t *testing.T) {
	testkit.Need(t, "git")
	f, dir := start(t), tempDir(t)
	_, err := f.open(repo.Request{GitURL: "file://" + dir + "/absent", Dest: filepath.Join(dir, "new", "deep")})
	refused(t, err, http.StatusUnprocessableEntity, "does not appear to be a git repository")
	if left := expect.Must(os.ReadDir(dir)); len(left) > 0 || len(expect.Must(f.List(t.Context()))) != 1 {
		t.Errorf("left behind: %v", left)
	}
}

func TestACloneReportsProgressAndCanBeCancelled(t *testing.T) {
	f, asked := start(t), make(chan struct{})
	done := expect.Must(f.StartClone(t.Context(), repo.Request{GitURL: "file://" + origin(t)}))
	until(t, "the clone", func() bool { return f.Clones()[0].Repo != "" })
	if clone := f.Clones()[0]; clone.Percent < 80 || clone.Phase == done.Phase {
		t.Errorf("progress: %+v", clone)
	}
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		close(asked)
		<-r.Context().Done()
	}))
	defer silent.Close()
	t.Setenv("no_proxy", "*")
	dir := tempDir(t)
	request := repo.Request{GitURL: silent.URL + "/x.git", Dest: filepath.Join(dir, "x")}
	stuck := expect.Must(f.StartClone(t.Context(), request))
	<-asked
	_, err := f.StartClone(t.Context(), request)
	refused(t, err, http.StatusConflict, "in use")
	f.Dismiss(stuck.ID)
	until(t, "the clean-up", func() bool { return len(expect.Must(os.ReadDir(dir))) == 0 })
}

func TestCredentialsAreUsedButNotKept(t *testing.T) {
	const password = "hunter2-marker"
	root, home := filepath.Dir(origin(t)), write(t, tempDir(t), ".gitconfig", "[credential]\nhelper = store\n")
	backend := &cgi.Handler{Path: testkit.Need(t, "git"), Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1"}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, given, _ := r.BasicAuth(); given == password+"/$" || user == password {
			backend.ServeHTTP(w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", "Basic")
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer server.Close()
	t.Setenv("HOME", home)
	t.Setenv("no_proxy", "*")
	f, url := start(t), server.URL+"/project"
	as := func(user string) repo.Request {
		return repo.Request{GitURL: strings.Replace(url, "://", "://"+user, 1), Dest: expect.Must(os.MkdirTemp(home, ""))}
	}
	_, err := f.open(as(""))
	refused(t, err, http.StatusUnprocessableEntity, "private or does not exist")
	_, err = f.open(as("me:not-" + password + "@"))
	if refused(t, err, http.StatusUnprocessableEntity, "Authentication failed"); strings.Contains(err.Error(), password) {
		t.Error(err)
	}
	for _, user := range []string{"me:" + password + "%2F%24@", password + "@"} {
		if opened := expect.Must(f.open(as(user))); opened.Source != url {
			t.Errorf("source: %s", opened.Source)
		}
	}
	expect.NoError(t, filepath.WalkDir(home, func(file string, _ os.DirEntry, err error) error {
		if data, _ := os.ReadFile(file); strings.Contains(string(data), password) {
			t.Errorf("%s holds the password", file)
		}
		return err
	}))
}
