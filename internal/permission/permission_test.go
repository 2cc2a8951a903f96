package permission

import "testing"

func TestCheck(t *testing.T) {
	policy := Policy{ConfigFile: "conf/Agent.toml"}
	needs := func(kind Kind, targets ...string) (list []Need) {
		for _, target := range targets {
			list = append(list, Need{kind, target})
		}
		return list
	}
	for _, c := range []struct {
		ask, guard bool
		needs      []Need
	}{
		{false, false, needs(Read, "a.go", ".env.example", "id_rsa.pub", "environment", "deepagent.toml", ".git/config", "keys/notes.md")},
		{true, false, needs(Write, "a.go", ".gitignore", ".github/ci.yml", ".env.example", "agent.toml")},
		{true, false, needs(Effect, "repo_push", ".env")},
		{true, true, needs(Read, ".env", "app/.ENV.local", ".envrc", `app\.env`, ".env. ", ".env::$DATA", "/home/ann/.ssh/id_ed25519", "tls.key", "host:443.pem", ".env.example:real")},
		{true, true, needs(Write, "deepagent.toml", "sub/DeepAgent.toml.", ".opencode.json", ".git", "sub/.GIT/hooks/pre-commit", "conf/agent.toml", ".env.local")},
	} {
		for _, need := range c.needs {
			if got := policy.Check([]Need{need}); got.Ask != c.ask || (got.Guard != "") != c.guard {
				t.Errorf("%v: got %+v", need, got)
			}
		}
	}
	if got := policy.Check([]Need{{Write, "a"}, {Read, ".env"}, {Read, "b"}}); got.Guard == "" {
		t.Errorf("the strictest need must decide; got %+v", got)
	}
}
