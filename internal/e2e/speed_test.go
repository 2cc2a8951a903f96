package e2e

import (
	"fmt"
	"strings"
	"testing"

	"deepagent/internal/testkit"
	"deepagent/internal/testkit/expect"
)

func onBothDatabases(b *testing.B, run func(*testing.B, map[string]string)) {
	b.Run("sqlite", func(b *testing.B) { run(b, nil) })
	b.Run("postgres", func(b *testing.B) { run(b, map[string]string{"DATABASE_URL": testkit.Postgres(b)}) })
}

func BenchmarkOpenAChatOf2000Messages(b *testing.B) {
	onBothDatabases(b, func(b *testing.B, env map[string]string) {
		s := start(b, setup{env: env, window: 1 << 30, script: func(r request) reply {
			return reply{Text: "## " + r.User + "\n\n" + strings.Repeat("Some **words** about it. ", 30) + "\n\n```go\nfunc f() { return } // " + r.User + "\n```"}
		}})
		for i := range 1000 {
			s.say("long", fmt.Sprint("Question ", i))
		}
		for b.Loop() {
			expect.Has(b, s.get("/chat/long").body, "Question 999")
		}
	})
}
