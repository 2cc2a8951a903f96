// Package skill finds and reads skills: folders with a SKILL.md whose
// instructions an agent loads when it needs them.
package skill

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"deepagent/internal/config"
)

const fileName = "SKILL.md"

// Skill is one loaded skill.
type Skill struct {
	Name        string // lower case, and safe as one word of a command or a path
	Description string // one line
	Dir         string
	File        string
	Body        string // what follows the frontmatter
}

// Skipped is a skill that did not load.
type Skipped struct {
	File   string
	Reason string
}

// Set is the skills of one agent, sorted by name.
type Set struct {
	Skills  []Skill
	Skipped []Skipped

	watched []string
}

// Discover lists the folders in which skills are kept by convention. Home may
// be empty.
func Discover(workspace, home string) []string { return config.SkillFolders(workspace, home) }

// Load reads each source, which is a folder of skills or one skill's folder.
// A missing source is no fault. Of two skills with one name the earlier wins.
func Load(sources []string) Set {
	l := loader{files: map[string]string{}}
	for _, source := range sources {
		l.watched = append(l.watched, source)
		entries, isSkill := l.folder(source)
		if isSkill {
			continue
		}
		for _, entry := range entries {
			if !entry.Type().IsRegular() && !strings.HasPrefix(entry.Name(), ".") {
				l.folder(filepath.Join(source, entry.Name()))
			}
		}
	}
	slices.SortFunc(l.Skills, func(a, b Skill) int { return strings.Compare(a.Name, b.Name) })
	return l.Set
}

type loader struct {
	Set
	files map[string]string // each name's SKILL.md
}

// folder loads the skill in dir, if there is one.
func (l *loader) folder(dir string) (entries []fs.DirEntry, isSkill bool) {
	l.watched = append(l.watched, filepath.Join(dir, fileName))
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
		l.skip(dir, fmt.Sprintf("the folder cannot be read: %v", errors.Unwrap(err)))
	}
	misnamed := ""
	for _, entry := range entries {
		switch name := strings.ToLower(entry.Name()); name {
		case "skill.md":
			l.file(dir, entry.Name())
			return entries, true
		case "skill.md.txt", "skill.md.md", "skill.txt":
			misnamed = entry.Name()
		}
	}
	if misnamed != "" {
		l.skip(filepath.Join(dir, misnamed), "it must be named "+fileName)
	}
	return entries, false
}

func (l *loader) file(dir, name string) {
	file := filepath.Join(dir, name)
	if name != fileName {
		l.watched = append(l.watched, file)
	}
	text, err := config.ReadText(file)
	if err != nil {
		l.skip(file, err.Error())
		return
	}
	skill, err := parse(text, filepath.Base(dir))
	switch first, taken := l.files[skill.Name]; {
	case err != nil:
		l.skip(file, err.Error())
	case !taken:
		skill.Dir, skill.File = dir, file
		l.Skills, l.files[skill.Name] = append(l.Skills, skill), file
	case config.RealPath(first) != config.RealPath(file): // two sources may well reach one skill
		l.skip(file, fmt.Sprintf("the name %q is taken by %s", skill.Name, first))
	}
}

func (l *loader) skip(file, reason string) {
	if skipped := (Skipped{file, reason}); !slices.Contains(l.Skipped, skipped) {
		l.Skipped = append(l.Skipped, skipped)
	}
}

// Find looks a skill up by name, however that is capitalised or spaced.
func (s Set) Find(name string) (Skill, bool) {
	name = slug(name)
	for _, skill := range s.Skills {
		if skill.Name == name {
			return skill, true
		}
	}
	return Skill{}, false
}

// Watched lists the paths whose change could alter the set, for config.Watch.
func (s Set) Watched() []string { return s.watched }

// Files lists up to 50 of the skill's other files, nearest first, as paths
// with slashes relative to Dir. Hidden files and installed packages are left out.
func (s Skill) Files() []string {
	const mostFiles, mostFolders = 50, 200
	var files []string
	folders := []string{""}
	for i := 0; i < len(folders) && i < mostFolders; i++ {
		entries, _ := os.ReadDir(filepath.Join(s.Dir, folders[i])) // what cannot be listed cannot be read either
		for _, entry := range entries {
			switch name := entry.Name(); {
			case strings.HasPrefix(name, "."), name == "node_modules", name == "__pycache__", i == 0 && name == filepath.Base(s.File):
			case entry.IsDir():
				folders = append(folders, folders[i]+name+"/")
			case len(files) == mostFiles:
				return files
			default:
				files = append(files, folders[i]+name)
			}
		}
	}
	return files
}
