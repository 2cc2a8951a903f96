package e2e

import (
	"compress/gzip"
	"database/sql"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"deepagent/internal/app"
	"deepagent/internal/config"
	"deepagent/internal/testkit"
	"deepagent/internal/testkit/expect"
	"deepagent/internal/thread"
)

// unpacked returns a data folder that holds the fixture of a format.
func unpacked(t *testing.T, format int) string {
	packed := expect.Must(os.Open(fmt.Sprintf("testdata/format-%d.db.gz", format)))
	defer packed.Close()
	dir := t.TempDir()
	expect.OK(os.WriteFile(filepath.Join(dir, "deepagent.db"), expect.Must(io.ReadAll(expect.Must(gzip.NewReader(packed)))), 0o600))
	return dir
}

func formats() int { return len(expect.Must(filepath.Glob("testdata/format-*.db.gz"))) }

func query(t testing.TB, file, text string) (values []string) {
	db := expect.Must(sql.Open("sqlite", file))
	defer db.Close()
	rows := expect.Must(db.QueryContext(t.Context(), text))
	defer rows.Close()
	for rows.Next() {
		values = append(values, "")
		expect.OK(rows.Scan(&values[len(values)-1]))
	}
	expect.OK(rows.Err())
	return values
}

// whole checks that a server shows, and can go on with, all that fill left in that format.
func whole(s *server, format int) {
	t := s.t
	expect.Has(t, s.get("/chat/work").body, "Greenhouse", "Orchids été 蘭", "Water them", "general-purpose", "A notice.", "A report.", "plan mode", "Retry")
	expect.Has(t, s.get("/chat/work/file?path=/notes.txt").body, "Scratch words.")
	expect.Has(t, s.get("/memories").body, "Likes orchids.")
	expect.Has(t, s.get("/permissions").body, "sub.txt")
	expect.Has(t, s.get("/around?q=ete").body+s.get("/history?q=ete").body, "Greenhouse")
	expect.Has(t, s.get("/chat/versions").body, "Said First wording", "!Said Second wording")
	expect.Has(t, s.say("work", "heard"), "Earlier steps were replaced by this summary")
	expect.Has(t, s.get("/threads/paused").body, `"status":"interrupted"`)
	s.api("POST", "/threads/paused/runs/wait", `{"assistant_id":"supervisor","command":{"resume":true}}`)
	expect.Same(t, s.read("ran.txt"), "ran\n")
	expect.Same(t, s.do("POST", "/login", "username=admin&password=a+long+password").status, 303)
	expect.Same(t, strings.Count(s.command("", "token", "list").out, "admin"), 1)
	if format >= 2 {
		expect.Has(t, s.say("client", "heard"), `"seat":"12A"`, "user (1 pictures): Look")
		expect.Has(t, s.get("/threads/listed").body+s.get("/threads/listed/runs").body, `"team":"red"`, `"status":"success"`)
		expect.Has(t, s.get("/store/items?namespace=notes&key=k").body, `{"n":1}`)
	}
}

func TestEveryEarlierFormatOpensWhole(t *testing.T) {
	t.Parallel()
	for format := 1; format <= formats(); format++ {
		s := start(t, setup{script: stories()})
		s.stop()
		s.must(os.Rename(filepath.Join(unpacked(t, format), "deepagent.db"), filepath.Join(s.Config.DataDir, "deepagent.db")))
		s.restart()
		whole(s, format)
		expect.Same(t, query(t, filepath.Join(s.Config.DataDir, "deepagent.db"), `SELECT max(version_id) FROM migrations`), []string{fmt.Sprint(formats())})
	}
}

func TestTheNewestFixtureHasEveryKindOfEvent(t *testing.T) {
	kinds := query(t, filepath.Join(unpacked(t, formats()), "deepagent.db"), `SELECT kind FROM events UNION SELECT 'stop' UNION SELECT 'resume' ORDER BY 1`)
	expect.Same(t, kinds, thread.Kinds())
}

func TestExportAndImportMoveEverythingThroughPostgresAndBack(t *testing.T) {
	t.Parallel()
	for format := 1; format <= formats(); format++ {
		source, backup := unpacked(t, format), filepath.Join(t.TempDir(), "backup.db")
		before := expect.Must(os.ReadFile(filepath.Join(source, "deepagent.db")))
		there := start(t, setup{script: stories(), env: map[string]string{"DATABASE_URL": testkit.Postgres(t)}})
		expect.Has(t, there.command("", "import", source).out, "1 memory file and 1 account to PostgreSQL")
		expect.Same(t, expect.Must(os.ReadFile(filepath.Join(source, "deepagent.db"))), before)
		expect.Has(t, there.command("", "import", source).out, "Added 0 chats, 0 memory files", "Already here")
		expect.Same(t, there.command("", "export", backup).code, 0)
		expect.Has(t, there.command("", "export", backup).err, "exists already")
		expect.Same(t, expect.Must(os.Stat(backup)).Mode().Perm(), 0o600)
		whole(there, format)

		back := start(t, setup{script: stories()})
		expect.Same(t, back.command("", "import", backup).code, 0)
		whole(back, format)
		if format == formats() {
			sameRows(t, filepath.Join(source, "deepagent.db"), backup)
		}
	}
}

// sameRows compares every column of every table, so that one which export forgets shows.
func sameRows(t *testing.T, a, b string) {
	for _, table := range query(t, a, `SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'text_index*' AND name NOT GLOB 'river*' AND name NOT IN ('migrations', 'sqlite_sequence')`) {
		columns := query(t, a, `SELECT 'quote(' || name || ')' FROM pragma_table_info('`+table+`') WHERE name NOT IN ('n', 'lease_until', 'terms')`)
		all := "SELECT " + strings.Join(columns, " || ") + " FROM " + table + " ORDER BY 1"
		expect.Same(t, query(t, b, all), query(t, a, all))
	}
}

func TestImportOverwritesNothing(t *testing.T) {
	s := start(t, setup{script: stories()})
	expect.Same(t, s.command("another password\n", "user", "add", "admin").code, 0)
	s.say("work", `call write_file {"file_path":"/memories/AGENTS.md","content":"Likes ferns."}`)
	expect.Has(t, s.command("", "import", unpacked(t, formats())).out, "made longer: 2", "left alone: 1")
	expect.Has(t, s.get("/memories").body, "Likes ferns.", "Likes orchids.")
	expect.Has(t, s.get("/").body, "Greenhouse", "Likes ferns")
	expect.Has(t, s.command("", "import", s.write("notes.db", "not a database, whatever its name")).err, "not a deepagent export")
}

func TestANewerFormatIsRefusedUntouched(t *testing.T) {
	dir := unpacked(t, formats())
	file := filepath.Join(dir, "deepagent.db")
	query(t, file, `INSERT INTO migrations (version_id, is_applied) VALUES (999, 1)`)
	before, s := expect.Must(os.ReadFile(file)), prepare(t, setup{})
	expect.Has(t, s.command("", "user", "list", "--data-dir", dir).err, "format 999", "upgrade deepagent")
	expect.Has(t, s.command("", "import", file).err, "format 999")
	expect.Same(t, expect.Must(os.ReadFile(file)), before)
}

func TestAnEmptyStartPointsToEarlierChats(t *testing.T) {
	s := start(t, setup{script: echo})
	s.say("t", "Orchids")
	old := s.Config.DataDir
	expect.Lacks(t, s.get("/probe").body, "deepagent import")

	s.env["DATABASE_URL"] = testkit.Postgres(t)
	s.restart()
	expect.Has(t, s.get("/probe").body, "1 chat from before the switch to PostgreSQL", "deepagent import "+old)
	s.stop()

	delete(s.env, "DATABASE_URL")
	moved := filepath.Join(t.TempDir(), "renamed")
	s.must(os.Rename(s.dir, moved))
	s.env["DEEPAGENT_CONFIG"] = filepath.Join(moved, "deepagent.toml")
	s.restart()
	expect.Has(t, s.get("/probe").body, "1 chat from "+s.dir, "cd "+moved+" &amp;&amp; deepagent import "+old)
	expect.Has(t, s.command("", "import", old).out, "Added 1 chat")
	expect.Has(t, s.get("/chat/t").body, "You said: Orchids")
	expect.Lacks(t, s.get("/probe").body, "deepagent import")
}

func TestThePointerToEarlierChatsNamesTheServersOwnPlaces(t *testing.T) {
	s := start(t, setup{script: echo})
	s.say("t", "Orchids")
	s.stop()
	s.env["DATABASE_URL"] = testkit.Postgres(t)
	settings := expect.Must(app.Load(config.Options{Path: s.write("other.toml", ""), Workspace: s.dir, DataDir: s.Config.DataDir, Env: s.env}, nil, false))
	db := expect.Must(app.OpenStore(t.Context(), settings.Config))
	defer db.Close()
	expect.Has(t, app.Earlier(t.Context(), settings.Config, db)[0].Command, " --config other.toml --workspace "+s.dir+" --data-dir "+s.Config.DataDir)
}

func TestAnExportIntoTheWorkspaceIsPointedOut(t *testing.T) {
	s := prepare(t, setup{})
	expect.Has(t, s.command("", "export", filepath.Join(s.dir, "backup.db")).err, "in the workspace")
	expect.Same(t, s.command("", "export", filepath.Join(t.TempDir(), "backup.db")).err, "")
}

// stored returns the size of a database after a chat of so many turns, each with a tool call.
func stored(t testing.TB, turns int) (sizes []int64) {
	s := start(t, setup{script: func(r request) reply {
		if r.Results == nil {
			return does(call("ls", "path", "/workspace"))(r)
		}
		return reply{Text: strings.Repeat("Some words about it. ", 25)}
	}, window: 1 << 30})
	for turn := range turns + 1 {
		if slices.Contains([]int{0, turns / 10, turns}, turn) {
			file := filepath.Join(t.TempDir(), "export")
			expect.Must(s.Store.Export(t.Context(), file))
			sizes = append(sizes, expect.Must(os.Stat(file)).Size())
		}
		s.say("long", fmt.Sprint("Question ", turn))
	}
	return []int64{sizes[1] - sizes[0], sizes[2] - sizes[0]}
}

func TestStorageGrowsWithTheTurns(t *testing.T) {
	t.Parallel()
	if sizes := stored(t, 200); sizes[1] > 12*sizes[0] {
		t.Errorf("20 turns take %d bytes, and 200 take %d", sizes[0], sizes[1])
	}
}

func BenchmarkStorageOf1000Turns(b *testing.B) {
	for b.Loop() {
		sizes := stored(b, 1000)
		b.ReportMetric(float64(sizes[0])/1024, "KB/100turns")
		b.ReportMetric(float64(sizes[1])/1024, "KB/1000turns")
	}
}
