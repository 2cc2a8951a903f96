package sandbox

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"

	gitconfig "github.com/go-git/go-git/v5/plumbing/format/config"
)

// gitPathKeys are the settings that name more files. Git gives up if it cannot read some of them.
var gitPathKeys = []string{"core.excludesfile", "core.attributesfile", "core.hookspath", "commit.template", "init.templatedir"}

const maxGitFiles = 64

// gitFiles returns the user's git settings and the files that they name.
func (b *Box) gitFiles() (named []string) {
	settings := b.expand("~/.gitconfig $XDG_CONFIG_HOME/git/config")
	for i := 0; i < min(len(settings), maxGitFiles); i++ {
		if within(b.options.Workspace, resolved(settings[i])) {
			continue // commands could have written it
		}
		for key, value := range gitSettings(settings[i]) {
			switch {
			case key == "include.path" || key == "includeif.path":
				if value = b.locate(value); !filepath.IsAbs(value) {
					value = filepath.Join(filepath.Dir(settings[i]), value)
				}
				settings = append(settings, value)
			case slices.Contains(gitPathKeys, key):
				named = append(named, b.locate(value))
			}
		}
	}
	return append(named, settings...)
}

// gitSettings yields each "section.key" of a file, in lower case, with its value.
func gitSettings(file string) func(yield func(key, value string) bool) {
	return func(yield func(key, value string) bool) {
		text, _ := os.ReadFile(file)
		var parsed gitconfig.Config
		_ = gitconfig.NewDecoder(bytes.NewReader(text)).Decode(&parsed) // git reports the faults of its own files
		for _, section := range parsed.Sections {
			options := section.Options
			for _, subsection := range section.Subsections {
				options = append(options, subsection.Options...)
			}
			for _, option := range options {
				if !yield(strings.ToLower(section.Name+"."+option.Key), option.Value) {
					return
				}
			}
		}
	}
}
