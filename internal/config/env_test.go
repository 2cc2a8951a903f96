package config

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"deepagent/internal/testkit/expect"
)

func TestPrecedence(t *testing.T) {
	p := newProject(t, files{
		"deepagent.toml": "[model]\nname = 'file'\nreasoning_effort = 'LOW'\nbase_url = 'file:1'",
		".env":           "DEEPAGENT_MODEL_NAME=dotenv\nOLLAMA_BASE_URL=dotenv:2\nOLLAMA_MODEL=alias",
	})
	c := clean(t, p.load(env{"DEEPAGENT_MODEL_NAME": "process", "OLLAMA_BASE_URL": " "}))
	expect.Same(t, []string{c.Model.Name, c.Model.BaseURL, c.Model.Reasoning}, []string{"process", "http://dotenv:2", "low"})
	expect.Same(t, c.ModelOverrides(), []string{"OLLAMA_BASE_URL", "DEEPAGENT_MODEL_NAME"})
}

func TestDotenvValues(t *testing.T) {
	for written, want := range map[string]string{
		`pa$SWORD1`:            "pa$SWORD1",
		`"pa$SWORD1" # note`:   "pa$SWORD1",
		`a#b # one # two`:      "a#b",
		`'${FIRST}\n'`:         `${FIRST}\n`,
		`${FIRST}-${UNKNOWN}`:  "one-${UNKNOWN}",
		`"say \"hi\" C:\data"`: `say "hi" C:\data`,
		"\"two\nlines\"":       "two\nlines",
		` {"a": "b=c"}  `:      `{"a": "b=c"}`,
	} {
		dotenv := "# login\nFIRST=one\n\nexport CHAINLIT_AUTH_PASSWORD =" + written + "\nCHAINLIT_AUTH_USERNAME=ada\nCHAINLIT_AUTH_SECRET=s"
		expect.Same(t, clean(t, newProject(t, files{".env": dotenv}).load(nil)).Auth.Users, map[string]string{"ada": want})
	}
}

func TestDotenvFaults(t *testing.T) {
	c := newProject(t, files{".env": "KEY='a\nb'\nstray hunter2\nCHAINLIT_AUTH_USERS=\"{\"a\":\"hunter2\"}\"\nOLLAMA_REASONING=max\nDEEPAGENT_MODEL_NAM=x"}).load(nil)
	hasProblems(t, c, "warning .env:3 NAME=value", "error .env:4 CHAINLIT_AUTH_USERS has quotes", "error .env:5 OLLAMA_REASONING", "warning .env:6 DEEPAGENT_MODEL_NAME?")
	expect.Same(t, strings.Contains(fmt.Sprint(c.Problems), "hunter2"), false)
	clean(t, newProject(t, files{".env/pyvenv.cfg": ""}).load(nil))
}

func TestVariablesCannotGrowWithoutEnd(t *testing.T) {
	load := func(with files) *Config { return newProject(t, with).load(nil) }
	hasProblems(t, load(files{".env": "A=x\n" + strings.Repeat("A=${A}${A}\n", 64)}), "error .env:0 limit of 1 MB")
	clean(t, load(files{".env": strings.Repeat("A=x\n# note\n", mostValues)}))
	hasProblems(t, load(files{".env": strings.Repeat("A=x\n", mostValues+1)}), "error .env:5001 limit of 5000 values")
	server := "[mcp.servers.a]\ncommand = 'a'\nargs = ['" + strings.Repeat("${A}", 100_000) + "']"
	expect.Has(t, fmt.Sprint(load(files{".env": "A=" + strings.Repeat("x", 100_000), "deepagent.toml": server}).Err()), "deepagent.toml: its ${variables}")
}

// readsBack holds that any text is read to its end, and that it survives being a quoted value.
func readsBack(t *testing.T, text string) {
	unset := func(string) (string, bool) { return "", false }
	for left := text; left != ""; {
		_, _, rest, _ := nextAssignment(left, unset)
		if len(rest) >= len(left) || !strings.HasSuffix(left, rest) {
			t.Fatalf("%q is followed by %q", left, rest)
		}
		left = rest
	}
	quoted := `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "${", "$${").Replace(text) + `"`
	if name, value, rest, err := nextAssignment("A="+quoted+" # note\nB=", unset); name != "A" || value != text || rest != "B=" {
		t.Fatalf("%s was read as %q (%v)", quoted, value, err)
	}
}

func TestRandomDotenvTextReadsBack(t *testing.T) {
	parts := []string{"A", "=", "export ", `"`, "'", `\`, "n", "\n", " #", "$", "${", ":-", "}", "\u00a0"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		text := ""
		for range random.IntN(10) {
			text += parts[random.IntN(len(parts))]
		}
		readsBack(t, text)
	}
}

func FuzzDotenv(f *testing.F) {
	f.Add("export A = 'x\ny' # c\nB=\"${A:-d}\\n\"\nstray")
	f.Fuzz(readsBack)
}

func TestDatabase(t *testing.T) {
	const address = "postgresql://u:p%40ssword@h/db"
	theirs := newProject(t, files{".env": "DATABASE_URL=mysql://h/app"})
	c := clean(t, theirs.load(nil))
	expect.Same(t, []any{c.DatabaseURL, len(c.Notes)}, []any{"", 1})
	expect.Same(t, theirs.load(env{"DATABASE_URL": "memory"}).DatabaseURL, "memory")
	c = clean(t, theirs.load(env{"DEEPAGENT_DATABASE_URL": address}))
	expect.Same(t, []any{c.DatabaseURL, len(c.Notes)}, []any{address, 0})
	expect.Same(t, c.Mask(address+" p@ssword"), "postgresql://u:[secret]@h/db [secret]")

	ours := newProject(t, files{".env": "CHAINLIT_HOST=x\nDATABASE_URL=postgresql+asyncpg://h/db"})
	expect.Same(t, clean(t, ours.load(nil)).DatabaseURL, "postgresql://h/db")
	hasProblems(t, ours.load(env{"DATABASE_URL": "sqlite:///x"}), "error DATABASE_URL:0 postgresql://")
	hasProblems(t, ours.load(env{"DATABASE_URL": "postgres://u:a#b%@h/db"}), "error DATABASE_URL:0 percent-encode")
}

func TestLoginIsWholeOrAnError(t *testing.T) {
	names := []string{"CHAINLIT_AUTH_SECRET", "CHAINLIT_AUTH_USERNAME", "CHAINLIT_AUTH_PASSWORD", "CHAINLIT_AUTH_USERS"}
	values := []string{"secret", "ada", "password", `{"bo": "other"}`}
	usersOf := map[int]int{0b0000: 0, 0b0111: 1, 0b1000: 1, 0b1001: 1, 0b1111: 2}
	p := newProject(t, nil)
	for mix := range 16 {
		variables := env{}
		for i, name := range names {
			if mix>>i&1 == 1 {
				variables[name] = values[i]
			}
		}
		c := p.load(variables)
		if users, valid := usersOf[mix]; valid != (c.Err() == nil) || valid && len(c.Auth.Users) != users {
			t.Errorf("%v: users %v, error %v", variables, c.Auth.Users, c.Err())
		}
	}
	for _, bad := range []string{"ada:password", "{}", `{"ada": ""}`} {
		expect.Same(t, p.load(env{"CHAINLIT_AUTH_USERS": bad}).Err() != nil, true)
	}
}

func TestMask(t *testing.T) {
	c := &Config{Secrets: []string{"short", "short-and-then-longer", "1"}}
	expect.Same(t, c.Mask("1 short short-and-then-longer"), "1 [secret] [secret]")
	expect.Same(t, c.MaskLong("1 short short-and-then-longer"), "1 short [secret]")
}
