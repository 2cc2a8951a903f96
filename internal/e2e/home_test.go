package e2e

import (
	"path/filepath"
	"testing"

	"deepagent/internal/testkit/expect"
)

func TestTheFirstAccountTakesTheHomeFoldersSkillsAway(t *testing.T) {
	s := prepare(t, setup{script: echo, files: files{"home/.claude/skills/diary/SKILL.md": "---\ndescription: Private habits\n---\nText"}})
	for _, name := range []string{"HOME", "USERPROFILE"} {
		t.Setenv(name, filepath.Join(s.dir, "home"))
	}
	s.restart()
	expect.Has(t, s.get("/overview").body, "Private habits")

	_, err := s.Auth.Add(t.Context(), "guest", "long enough", false)
	s.must(err)
	secret, _, err := s.Auth.NewToken(t.Context(), "guest", "")
	s.must(err)
	overview := s.do("GET", "/overview", "", "x-api-key", secret)
	expect.Same(t, overview.status, 200)
	expect.Lacks(t, overview.body, "Private habits")
}
