package skills

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"deepagent/internal/skill"
)

func TestASkillIsLoadedWithItsFiles(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "forms.md"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	set := skill.Set{Skills: []skill.Skill{{Name: "pdf", Body: "Fill it in.", Dir: dir}}}
	action, err := Tool(set).Plan(t.Context(), nil, []byte(`{"name":"/pdf"}`))
	if err != nil {
		t.Fatal(err)
	}
	result, _ := action.Run(t.Context())
	if result.Text != "Fill it in.\n\nThis skill's files, in /skills/pdf/:\nforms.md" || Mounts(set)["/skills/pdf"] != dir {
		t.Errorf("got %q and %v", result.Text, Mounts(set))
	}
	if _, err := Tool(set).Plan(t.Context(), nil, []byte(`{"name":"pdfs"}`)); !strings.Contains(fmt.Sprint(err), `Did you mean "pdf"?`) {
		t.Errorf("got %v", err)
	}
}
