package roster

import (
	"embed"
	"path/filepath"
	"slices"
	"strings"

	"deepagent/internal/config"
	"deepagent/internal/llm"
	"deepagent/internal/permission"
	"deepagent/internal/thread"
	"deepagent/internal/vfs"
)

// Shares of the window, in bytes per token of it: at about four bytes a token,
// a twentieth for the list of skills and an eighth for the project's notes.
const (
	skillsShare = 0.2
	notesShare  = 0.5
)

const projectNotes = "AGENTS.md"

//go:embed prompts
var prompts embed.FS

func prompt(name string) string {
	text, _ := prompts.ReadFile("prompts/" + name + ".md")
	return strings.TrimSpace(string(text))
}

func (b *builder) instructions(role role, settings config.Model, window int) string {
	parts := []string{role.SystemPrompt}
	if b.mode != thread.Ask {
		parts = append(parts, prompt("files"), llm.FamilyNote(settings.Name))
	}
	if b.mode != thread.Build {
		parts = append(parts, prompt("mode-"+string(b.mode)))
	}
	if role.Name != "" {
		parts = append(parts, prompt("report"))
	}
	if len(role.skills.Skills) > 0 && b.mode != thread.Ask {
		parts = append(parts, "Skills, to load with the skill tool:\n"+role.skills.Listing(int(skillsShare*float64(window))))
	}
	if notes := strings.TrimSpace(b.site.project.SystemPrompt + "\n\n" + b.site.notes()); notes != "" {
		parts = append(parts, "The project's own instructions:\n"+thread.Clip(notes, int(notesShare*float64(window))))
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n")
}

// notes returns the folder's AGENTS.md. A cloned repository could make that a
// link to a file which the agent may not read, so links are checked.
func (s site) notes() string {
	file := config.RealPath(filepath.Join(s.dir, projectNotes))
	if _, inside := vfs.Within(s.dir, file); !inside || permission.Secret(file) {
		return ""
	}
	text, _ := config.ReadText(file) // most folders have none
	return text
}
