//go:build unix

package shell

import (
	"context"
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"deepagent/internal/config"
	"deepagent/internal/permission"
	"deepagent/internal/sandbox"
	"deepagent/internal/testkit/expect"
	"deepagent/internal/thread"
	"deepagent/internal/tool"
)

func workspace(t testing.TB) string {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	expect.NoError(t, err)
	expect.NoError(t, os.MkdirAll(dir+"/sub/deep", 0o755))
	for _, name := range []string{".env", "sub/server.key", "a.go"} {
		expect.NoError(t, os.WriteFile(dir+"/"+name, nil, 0o644))
	}
	for link, target := range map[string]string{"plain": ".env", "dangling": "deepagent.toml", "down": "sub/deep", "loop": "loop"} {
		expect.NoError(t, os.Symlink(target, dir+"/"+link))
	}
	return dir
}

func TestNeeds(t *testing.T) {
	dir := workspace(t)
	for line, want := range map[string]string{
		`git status && touch x | wc -l`:         "run git status; run touch x; run wc -l",
		`"r"m \x 'a b' $'\x41'`:                 "run rm x 'a b' A",
		`echo $(touch x) <(ls)`:                 "run touch x; run ls; run echo $(touch x) <(ls)",
		`CI=1 go test ./... 2>&1 >/dev/null`:    "run go test ./...",
		`echo a >x 2>>y &>z >&w`:                "run echo a; write x; write y; write z; write w",
		`echo > dangling`:                       "run echo; write dangling; write deepagent.toml",
		`echo > down/../x`:                      "run echo; write x; write sub/x",
		`echo > loop`:                           "run echo; write loop",
		`echo > ~/x`:                            "run echo; write /nowhere/x",
		`cd sub && echo > x`:                    "run cd sub; run echo; write sub/x",
		`cd sub; echo > x`:                      "run cd sub; run echo; write x; write sub/x",
		`(cd sub); echo > x`:                    "run cd sub; run echo; write x",
		`{ ls; } > x`:                           "run ls; write x",
		"cat <<EOF\n$(ls)\nEOF":                 "run cat; run ls",
		"cat > x <<'EOF'\n$(ls)\nEOF":           "run cat; write x",
		`cat plain`:                             "read .env; run cat plain",
		`wc < .env`:                             "run wc; read .env",
		`cat .e* */*.key`:                       "read .env; read sub/server.key; run cat .e* */*.key",
		`git show HEAD:.env.local`:              "read .env.local; run git show HEAD:.env.local",
		`cat .e{n,x}v`:                          "read .env; vague cat .e{n,x}v",
		`jq .key a; echo .env; ls *.go`:         "run jq .key a; run echo .env; run ls *.go",
		`for f in .en?; do cat "$f"; done`:      `read .env; vague cat "$f"`,
		`if [ -f a ]; then echo $? $((1+2));fi`: "run [ -f a ]; run echo $? $((1+2))",
		`git commit -c HEAD; bash build.sh`:     "run git commit -c HEAD; run bash build.sh",

		strings.Repeat("( ", 300) + "ls" + strings.Repeat(" )", 300): "run ls",
	} {
		needs, err := needsOf(line, dir, "/nowhere")
		expect.NoError(t, err)
		var got []string
		for _, need := range needs {
			if need.Vague {
				need.Kind = "vague"
			}
			got = append(got, string(need.Kind)+" "+need.Target)
		}
		if strings.Join(got, "; ") != want {
			t.Errorf("%s\n got %s\nwant %s", line, strings.Join(got, "; "), want)
		}
	}
}

func verdict(t *testing.T, policy permission.Policy, dir, line string) permission.Verdict {
	t.Helper()
	needs, err := needsOf(line, dir, "/nowhere")
	expect.NoError(t, err)
	return policy.Check("execute", needs)
}

func TestAnAllowedPrefixCarriesNothingElse(t *testing.T) {
	dir, policy := workspace(t), permission.Policy{Rules: permission.RulesOf(map[string]string{"execute/git status *": "allow"})}
	for line, asks := range map[string]bool{
		"git status": false, "git status -s 2>/dev/null": false,
		"git status && touch x": true, "git status; touch x": true, "git status\ntouch x": true, "git status & touch x": true, "git status | tee x": true,
		"git status $(touch x)": true, "git status `touch x`": true, "git status <(touch x)": true, "git status > x": true, "git statusx": true,
		"env touch x": true, "env git status": true, "GIT_PAGER=touch git status": true, "./git status": true,
	} {
		if verdict(t, policy, dir, line).Ask != asks {
			t.Errorf("%q should ask: %v", line, asks)
		}
	}
	for _, line := range []string{"python3 a.py", "node -e 1", "bash build.sh", "npx tool"} {
		expect.Same(t, verdict(t, policy, dir, line).Rules, nil)
	}
}

func TestUnclearLinesAskUnderAnyRule(t *testing.T) {
	dir, policy := workspace(t), permission.Policy{Rules: permission.RulesOf(map[string]string{"*": "allow"})}
	for _, line := range []string{
		`$X a`, `$(echo ls)`, `{ls,a}`, `./a.*`, `PATH=. ls`, `GIT_PAGER=x git log`, `x=1`, `export A=1`, `f() { ls; }`, `eval ls`, `. ./a`,
		`sh -c ls`, `ls | bash`, `env ls`, `/usr/bin/env ls`, `ls | xargs wc`, `find . -exec ls {} +`, `find . -delete`, `git -c a=b log`,
		`git -C sub -c a=b log`, `git diff --output=x`, `go test -exec x`, `echo > $X`, `echo > a.*`, `cd $X && ls`, `cd`, `> x`,
		`if true; then cd sub; fi; echo > x`, `echo $((x))`, `echo ${x@P}`, `echo ${x:=1}`, `echo ${!x}`, `[[ a -eq 1 ]]`, `printf -v a b`,
		`for PATH in .; do ls; done`, `echo {fd}>/dev/null`, `cat < /dev/tcp/host.invalid/1`, `echo > /proc/self/cwd/x`,
		"echo a\r#; ls", "echo a # \\\nls", "echo `echo \\`ls\\``", `trap ls EXIT`, `read PATH`,
		"echo " + strings.Repeat("{", 40_000) + strings.Repeat("}", 40_000), `cat {1..99999}`, "cat {1..9000}" + strings.Repeat("a", maxLine/2),
	} {
		if v := verdict(t, policy, dir, line); !v.Ask || v.Rules != nil {
			t.Errorf("%q: %+v", line, v)
		}
	}
}

func TestDenialsSeeThroughWrappers(t *testing.T) {
	dir := workspace(t)
	policy := permission.Policy{Auto: true, Rules: permission.RulesOf(map[string]string{"execute/touch *": "deny"})}
	for _, line := range []string{
		`env A=1 touch x`, `timeout 5 /bin/touch x`, `bash -lc 'ls; touch x'`, `eval "touch x"`, `find . -exec touch {} +`,
		`nohup sh -c 'touch x'`, `f() { touch x; }`, `export A=$(touch x)`, `echo ${a:-$(touch x)}`, `case a in a) touch x;; esac`,
	} {
		if !verdict(t, policy, dir, line).Deny {
			t.Errorf("%s is not denied", line)
		}
	}
	if verdict(t, policy, dir, `sh -c 'cat .env'`).Guard == "" {
		t.Error("a secret is read unasked")
	}
}

func plan(dir string, settings config.Sandbox, env *tool.Env, arguments args) (tool.Action, error) {
	box := sandbox.New(sandbox.Options{Workspace: dir, Home: dir + "/sub", Settings: settings})
	raw, _ := json.Marshal(arguments)
	return Tool(box).Plan(context.Background(), env, raw)
}

func execute(t *testing.T, dir string, env *tool.Env, arguments args) thread.Result {
	t.Helper()
	action, err := plan(dir, config.Sandbox{}, env, arguments)
	expect.NoError(t, err)
	result, err := action.Run(t.Context())
	expect.NoError(t, err)
	return result
}

// Bash is the judge here: a line that passes as mere echoing must make no file.
func TestLinesThatPassAsEchoDoNothingElse(t *testing.T) {
	pieces := []string{
		" ", " ", "a", "'", `"`, `\`, "\n", ";", "#", "$(", ")", "`", "&", "|", "$", "{", "}", "(", ">", "<<a\n", "\na\n", "\\\n",
		"touch made", ";touch made;", "$(touch made)", "echo ", "$'", "<<'a'\n", "${a}",
	}
	random, dir, ran := rand.New(rand.NewPCG(3, 4)), t.TempDir(), 0
	policy := permission.Policy{Rules: permission.RulesOf(map[string]string{"execute/echo *": "allow"})}
	for ran < 150 {
		line := "echo "
		for range 2 + random.IntN(8) {
			line += pieces[random.IntN(len(pieces))]
		}
		needs, err := needsOf(line, dir, dir)
		if err != nil || !strings.Contains(line, "touch") || policy.Check("execute", needs).Ask {
			continue
		}
		ran++
		execute(t, dir, &tool.Env{}, args{Command: line})
		if made, _ := os.ReadDir(dir); len(made) > 0 {
			t.Errorf("%q made %s", line, made[0].Name())
			dir = t.TempDir()
		}
	}
}

func FuzzNeeds(f *testing.F) {
	f.Add("cd sub && A=1 env sh -c 'cat <<a > x\n$(ls ${b:-`c`})\na' | { d; } 2>&1")
	dir := workspace(f)
	f.Fuzz(func(t *testing.T, line string) {
		needs, err := needsOf(line, dir, dir)
		if err == nil && !(permission.Policy{}).Check("execute", needs).Ask {
			t.Fatalf("%q runs unasked", line)
		}
	})
}

func TestResults(t *testing.T) {
	dir, live := workspace(t), ""
	env := &tool.Env{Output: func(more string) { live += more }}
	result := execute(t, dir, env, args{Command: `echo one; echo two >&2; cat; printf '\e[31mthree\e[0m'; exit 3`})
	if result.Text != "one\ntwo\nthree\n[exit code 3]" || live != "one\ntwo\nthree" || !result.Failed || result.View.Summary != "exit 3" {
		t.Errorf("%+v, live %q", result, live)
	}
	if result := execute(t, dir, env, args{Command: "ls a.go"}); result.Failed || result.Text != "a.go\n[exit code 0]" {
		t.Errorf("%+v", result)
	}
	if result := execute(t, dir, env, args{Command: "ls /workspace/a.go"}); !strings.Contains(result.Text, "relative paths") {
		t.Errorf("%+v", result)
	}
	result = execute(t, dir, env, args{Command: "echo begun; sleep 60", Timeout: 1})
	if !result.Failed || !strings.HasPrefix(result.Text, "begun\n[killed after 1 s") || result.View.Summary != "timed out" {
		t.Errorf("%+v", result)
	}
	text := execute(t, dir, &tool.Env{}, args{Command: "echo first; yes é€ | head -n 2000000; echo last"}).Text
	if len(text) > 3*keep || !utf8.ValidString(text) || !strings.HasPrefix(text, "first\n") || !strings.Contains(text, "left out") || !strings.HasSuffix(text, "last\n[exit code 0]") {
		t.Errorf("%d bytes, ending %q", len(text), text[len(text)-40:])
	}
}

func TestRefusals(t *testing.T) {
	dir := workspace(t)
	for want, arguments := range map[string]args{
		"empty":          {Command: " "},
		"not valid bash": {Command: "ls\necho 'a"},
		"longer than":    {Command: strings.Repeat("a", maxLine+1)},
		"parts":          {Command: strings.Repeat("a;", 2*maxCommands)},
		"too deeply":     {Command: strings.Repeat("(", maxLine)},
		"The line nests": {Command: "eval '" + strings.Repeat(`( ")"; `, maxLine/10) + "'"},
		"too many files": {Command: "cat {1..9000}" + strings.Repeat("/a", 200)},
		"NUL":            {Command: "a\x00"},
		"seconds":        {Command: "ls", Timeout: 120_000},
	} {
		if _, err := plan(dir, config.Sandbox{}, &tool.Env{}, arguments); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", want, err)
		}
	}
}

func TestDefinitionIsSmallAndPreviewWarns(t *testing.T) {
	definition := Tool(sandbox.New(sandbox.Options{}))
	if size := len(definition.Name) + len(definition.Description) + len(definition.Schema); size >= 450 {
		t.Errorf("%d bytes", size)
	}
	action, err := plan(t.TempDir(), config.Sandbox{Off: true}, &tool.Env{}, args{Command: "ls"})
	if err != nil || action.Preview.Caution == "" {
		t.Errorf("%+v, %v", action.Preview, err)
	}
}

func TestOutputIsTheSameHoweverItIsSplit(t *testing.T) {
	raw := []byte("\x1b[1;31mé€\x1b[0m\r\n10%\r\x1b[K20%\n\x1b]8;;link\x1b\\a\x1b]0;title\a\x1b(Bb\x00\xff\x1b]broken\nc\xe2\x82")
	const want = "é€\n10%\n20%\nab\uFFFD\nc\uFFFD\n"
	for size := 1; size <= len(raw); size++ {
		output := newOutput(func(more string) {
			if !utf8.ValidString(more) {
				t.Errorf("a split rune in %q", more)
			}
		})
		for chunk := range slices.Chunk(raw, size) {
			_, err := output.Write(chunk)
			expect.NoError(t, err)
		}
		if got := output.finish(); got != want {
			t.Fatalf("in pieces of %d: %q", size, got)
		}
	}
}
