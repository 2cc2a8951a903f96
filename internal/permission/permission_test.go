package permission

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

// policyOf reads rules written as "allow pattern; deny pattern".
func policyOf(text string) (p Policy) {
	for rule := range strings.SplitSeq(text, "; ") {
		if action, pattern, ok := strings.Cut(rule, " "); ok {
			p.Rules = append(p.Rules, Rule{Pattern: pattern, Action: Action(action)})
		}
		p.Auto = p.Auto || rule == "auto"
	}
	return p
}

// needsOf reads needs written as "run ls; write a".
func needsOf(text string) (needs []Need) {
	for need := range strings.SplitSeq(text, "; ") {
		if kind, target, _ := strings.Cut(need, " "); kind != "" {
			needs = append(needs, Need{Kind: Kind(kind), Target: target, Vague: strings.Contains(target, "$")})
		}
	}
	return needs
}

func outcome(v Verdict) string {
	switch {
	case v.Deny:
		return "deny"
	case v.Guard != "":
		return "guard"
	case v.Ask:
		return "ask"
	}
	return "allow"
}

func TestDecisions(t *testing.T) {
	for _, c := range []struct{ rules, tool, needs, want string }{
		{"", "read_file", "read a", "allow"},
		{"", "write_todos", "", "allow"},
		{"", "write_file", "write a", "ask"},
		{"", "web_fetch", "fetch https://a.example/.env", "ask"},
		{"", "repo_push", "effect", "ask"},
		{"", "execute", "run ls", "ask"},
		{"deny task", "task", "", "deny"},
		{"ask *", "read_file", "read a", "ask"},
		{"deny *; allow execute/ls *", "execute", "run ls", "allow"},
		{"deny */*; allow execute/ls *", "execute", "run ls", "deny"},
		{"allow shell/git status *", "execute", "run git status -s", "allow"},
		{"allow execute/git status *", "execute", "run git statusx", "ask"},
		{"allow execute/git status *", "execute", "run git status; run touch x", "ask"},
		{"allow execute/*", "execute", "run echo; write x", "ask"},
		{"allow execute; allow write/*", "execute", "run echo; write x", "allow"},
		{"allow execute/git *; ask execute/git push *", "execute", "run git push", "ask"},
		{"ask execute/git *; allow execute/git log *", "execute", "run git log", "allow"},
		{"deny execute/git *; allow execute/git log *", "execute", "run git log", "deny"},
		{"allow execute/ls *; ask shell/ls *", "execute", "run ls", "ask"},
		{"allow *; deny execute/rm *", "execute", "run /bin/rm x", "deny"},
		{"allow execute/ls *", "execute", "run ./ls", "ask"},
		{"allow *", "execute", "unclear eval x", "ask"},
		{"auto", "execute", "unclear eval x", "allow"},
		{"auto; deny execute/rm *", "execute", "run env rm x; unclear rm x", "deny"},
		{"allow execute/cat *", "execute", "run cat $f", "ask"},
		{"allow execute/*", "execute", "run cat $f", "allow"},
		{"allow execute/*; deny execute/git push *", "execute", "run git $x", "ask"},
		{"allow write/src/*", "apply_patch", "write src/a/b.go", "allow"},
		{"allow write/src/*", "apply_patch", "write src/a; write b", "ask"},
		{"allow write//workspace/src/*", "edit_file", "write src/a", "allow"},
		{"allow write/workspace/src/*", "edit_file", "write src/a", "allow"},
		{"allow write/w*", "edit_file", "write a", "ask"},
		{"allow write//workspace/*; ask write/src/*", "edit_file", "write src/a", "ask"},
		{"allow write//workspace/*", "execute", "write /etc/a", "ask"},
		{"allow *; deny write/docs/*", "edit_file", "write Docs/a", "deny"},
		{"ask write/*; allow edit_file/*", "edit_file", "write a", "allow"},
		{"deny read/private/*", "repo_show", "read private/a", "deny"},
		{"allow repo_*", "repo_push", "effect; read a; write a", "allow"},
		{"allow repo_*; ask repo_x", "repo_x", "effect", "ask"},
		{"allow write/*", "repo_push", "effect; write a", "ask"},
		{"allow web_fetch/https://a.example/*", "web_fetch", "fetch https://A.example", "allow"},
		{"allow web_fetch/https://a.example/*", "web_fetch", "fetch https://a.example@b.example/", "ask"},
		{"auto; allow *; allow read/.env", "read_file", "read .env", "guard"},
		{"auto; allow write/*", "execute", "run echo; write .git/hooks/pre-commit", "guard"},
		{"auto; deny write/b", "apply_patch", "write deepagent.toml; write b", "deny"},
		{"", "read_file", "read .env.example", "allow"},
	} {
		if got := outcome(policyOf(c.rules).Check(c.tool, needsOf(c.needs))); got != c.want {
			t.Errorf("rules %q, %s with %q: got %s, want %s", c.rules, c.tool, c.needs, got, c.want)
		}
	}
}

func TestDenialNamesItsRule(t *testing.T) {
	why := Policy{Rules: RulesOf(map[string]string{"shell/rm *": "deny"})}.Check("execute", needsOf("run rm x")).Why
	if !strings.Contains(why, `"shell/rm *"`) || !strings.Contains(why, "`rm x`") {
		t.Fatal(why)
	}
}

func TestOfferedRules(t *testing.T) {
	for _, c := range []struct{ rules, tool, needs, want string }{
		{"", "execute", "run git status -s; run git status; write out.txt", "execute/git status *; write/out.txt"},
		{"allow execute/cd *", "execute", "run cd a; run npm run build", "execute/npm run build *"},
		{"", "execute", "run rm -rf build", "execute/rm -rf build"},
		{"", "execute", "run go run .", "execute/go run ."},
		{"", "execute", "run git -C a log", "execute/git -C a log"},
		{"", "execute", "run rm *.o", ""},
		{"", "execute", "run ls; run /usr/bin/python3.12 a.py", ""},
		{"", "execute", "run env ls; unclear env ls", ""},
		{"", "execute", "run cat $f", ""},
		{"", "execute", "run cat .env; read .env", ""},
		{"ask execute/git push *", "execute", "run git push", ""},
		{"", "web_fetch", "fetch https://a.example:8443/b?c", "web_fetch/https://a.example:8443/*"},
		{"", "web_search", "fetch go generics", "web_search"},
		{"", "repo_push", "effect; read a; write a", "repo_push"},
	} {
		if got := strings.Join(policyOf(c.rules).Check(c.tool, needsOf(c.needs)).Rules, "; "); got != c.want {
			t.Errorf("%q: got %q, want %q", c.needs, got, c.want)
		}
	}
}

func TestReadable(t *testing.T) {
	p := policyOf("ask *; deny read/a/*; deny read_file/b/*; ask grep/c/*; allow read/.env")
	for file, want := range map[string]bool{"a/x": false, "b/x": false, "c/x": false, "d/x": true, ".env": false} {
		if p.Readable(file) != want {
			t.Errorf("%s: want %v", file, want)
		}
	}
}

// holds checks what must be true of every verdict.
func holds(t *testing.T, p Policy, tool string, needs []Need) {
	t.Helper()
	verdict := p.Check(tool, needs)
	fail := func(what string) { t.Fatalf("%s: %+v, %s %+v gave %+v", what, p, tool, needs, verdict) }
	reversed := Policy{Auto: p.Auto, Rules: slices.Clone(p.Rules)}
	if slices.Reverse(reversed.Rules); outcome(reversed.Check(tool, needs)) != outcome(verdict) {
		fail("the order of rules matters")
	}
	order, worst := []string{"allow", "ask", "guard", "deny"}, 0
	for _, need := range needs {
		worst = max(worst, slices.Index(order, outcome(p.Check(tool, []Need{need}))))
	}
	if len(needs) > 0 && outcome(verdict) != order[worst] {
		fail("a call is not as strict as its strictest need")
	}
	if auto := (Policy{Rules: p.Rules, Auto: true}).Check(tool, needs); auto.Deny != verdict.Deny || auto.Guard != verdict.Guard || auto.Ask != (auto.Guard != "") {
		fail("auto-approve does more or less than lift an ask")
	}
	for _, pattern := range verdict.Rules {
		p.Rules = append(p.Rules, Rule{Pattern: pattern, Action: Allow})
	}
	if verdict.Rules != nil && outcome(p.Check(tool, needs)) != "allow" {
		fail("the offered rules do not let the call pass")
	}
}

func TestVerdictsAreConsistent(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	for range 5000 {
		var rules, needs []string
		for range random.IntN(5) {
			rules = append(rules, pick("allow ", "allow ", "ask ", "deny ")+pick("*", "execute", "shell", "write", "read", "repo_*")+
				pick("", "/*", "/git *", "/git push *", "/a/*", "//workspace/a/b", "/*b"))
		}
		for range random.IntN(4) {
			needs = append(needs, pick("run git push", "run git log b", "run git $x", "unclear env", "write a/b", "write .env", "read a/b", "effect"))
		}
		holds(t, policyOf(strings.Join(rules, "; ")), pick("execute", "edit_file", "repo_x"), needsOf(strings.Join(needs, "; ")))
	}
}

func FuzzCheck(f *testing.F) {
	f.Add("allow execute/git *; ask shell/git push *", "execute", "run git push; write a")
	f.Add("deny write//workspace/a/*", "web_fetch", "fetch http://a.example; write a/b")
	f.Fuzz(func(t *testing.T, rules, tool, needs string) {
		p := policyOf(rules)
		p.Rules = slices.DeleteFunc(p.Rules, func(rule Rule) bool { return rule.Action != Allow && rule.Action != Ask && rule.Action != Deny })
		holds(t, p, tool, needsOf(needs))
	})
}

func FuzzWildcard(f *testing.F) {
	f.Add("a*b*b", "ab/b")
	f.Add("ab*ba", "aba")
	f.Fuzz(func(t *testing.T, pattern, text string) {
		oracle, err := regexp.Compile("(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$")
		if err == nil && utf8.ValidString(text) && wildcard(pattern, text) != oracle.MatchString(text) {
			t.Fatalf("%q on %q", pattern, text)
		}
	})
}
