package e2e

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"deepagent/internal/testkit"
)

// layers is the table of docs/architecture.md. A package imports only earlier rows.
var layers = [][]string{
	{"config"},
	{"child"},
	{"llm", "permission", "markdown", "vfs", "skill", "auth", "snapshot", "sandbox", "lsp", "form"},
	{"llm/wire", "repo", "trust"},
	{"llm/ollama", "llm/openai", "llm/anthropic", "llm/scripted", "thread"},
	{"tool"},
	{"tool/*", "mcp", "attach"},
	{"store", "agent", "protocol"},
	{"runner", "export", "agui", "agentproto"},
	{"roster", "background", "demo"},
	{"templates", "edge"},
	{"web", "api"},
	{"app"},
	{"cli"},
	{"deepagent"},
}

// confined names the only packages that may import a library.
var confined = map[string][]string{
	"github.com/gofiber/": {"web", "api", "edge", "app"},
	"database/sql":        {"store"},
}

func layerOf(name string) int {
	return slices.IndexFunc(layers, func(row []string) bool {
		return slices.Contains(row, name) || strings.HasPrefix(name, "tool/") && slices.Contains(row, "tool/*")
	})
}

func TestImportsPointOneWay(t *testing.T) {
	out, err := exec.Command(testkit.Need(t, "go"), "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "deepagent/...").Output()
	if err != nil {
		t.Fatal(err)
	}
	short := strings.NewReplacer("deepagent/internal/", "", "deepagent/", "").Replace
	for line := range strings.Lines(string(out)) {
		name, imports := short(strings.Fields(line)[0]), strings.Fields(line)[1:]
		if name == "e2e" || name == "faults" || name == "bench" || strings.HasPrefix(name, "testkit") || strings.HasPrefix(name, "examples/") {
			continue
		}
		if layerOf(name) < 0 {
			t.Errorf("%s is in no layer", name)
		}
		for _, imported := range imports {
			if strings.HasPrefix(imported, "deepagent/") && layerOf(short(imported)) >= layerOf(name) {
				t.Errorf("%s imports %s", name, imported)
			}
			for library, users := range confined {
				if strings.HasPrefix(imported, library) && !slices.Contains(users, name) {
					t.Errorf("%s imports %s", name, imported)
				}
			}
		}
	}
}
