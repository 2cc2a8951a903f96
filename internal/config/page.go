package config

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

func commandName(written string) string { return strings.ToLower(strings.TrimLeft(written, "/")) }

func (l *loader) commands() {
	names := map[string]int{}
	for i, table := range l.file.Chainlit.Commands {
		k, command := key("chainlit.commands").item(i), Command(table)
		if command.Name = commandName(command.Name); command.Name == "" || strings.ContainsFunc(command.Name, unicode.IsSpace) {
			l.fail(l.doc.at(k.sub("name")), "must be one word")
		}
		l.unique(k.sub("name"), command.Name, names)
		if command.Target == "subagent" {
			l.checkSubagent(k.sub("value"), command.Value)
		}
		l.checkServer(k.sub("mcp_server"), command.MCPServer)
		l.config.Commands = append(l.config.Commands, command)
	}
}

func (l *loader) checkSubagent(k key, name string) {
	subagents := l.subagentNames()
	for _, table := range l.file.AsyncSubagents {
		subagents = append(subagents, table.Name)
	}
	if !slices.Contains(subagents, name) {
		l.fail(l.doc.at(k), "names %q, which is not a subagent%s", name, choices(name, subagents))
	}
}

func (l *loader) starters() {
	var known []string
	for i, table := range l.file.Chainlit.Starters {
		starter := Starter(table)
		if starter.Command = commandName(starter.Command); starter.Command != "" {
			if known == nil {
				known = l.commandNames()
			}
			if !slices.Contains(known, starter.Command) {
				l.warn(l.doc.at(key("chainlit.starters").item(i).sub("command")),
					"names %q, which is neither a command nor a skill's folder%s", starter.Command, suggest(starter.Command, known))
			}
		}
		l.config.Starters = append(l.config.Starters, starter)
	}
}

// commandNames lists what may follow a slash. Skills count by folder name.
func (l *loader) commandNames() []string {
	c := l.config
	names := []string{"compact"}
	for _, command := range c.Commands {
		names = append(names, command.Name)
	}
	for _, source := range slices.Concat(c.Agent.Skills, SkillFolders(c.Workspace, l.home)) {
		for _, name := range append(namesIn(source), ".") {
			folder := filepath.Join(source, name)
			if _, err := os.Stat(filepath.Join(folder, "SKILL.md")); err == nil {
				names = append(names, commandName(filepath.Base(folder)))
			}
		}
	}
	return names
}

// page reads chainlit.toml. It is only about looks, so its faults are warnings.
func (l *loader) page() {
	var file pageFile
	var problems report
	doc, _ := l.readTOML(filepath.Join(filepath.Dir(l.config.Path), "chainlit.toml"), &file, &problems)
	chat := l.file.Chainlit
	l.config.Page = Page{
		Name:            cmp.Or(file.App.Name, "deepagent"),
		Logo:            l.logo(file.App.Logo, doc.at("app.logo"), &problems),
		Accent:          accent(file.App.Accent, doc.at("app.accent"), &problems),
		CollapseDelay:   seconds(valueOr(file.Steps.CollapseDelay, 3)),
		ModelPicker:     valueOr(chat.ModelPicker, true),
		ReasoningPicker: valueOr(chat.ReasoningPicker, true),
		StartupStatus:   valueOr(chat.StartupStatus, true),
	}
	for _, problem := range problems.problems {
		if !problem.Warning {
			problem.Warning = true
			problem.Message += " (the default applies)"
		}
		l.problems = append(l.problems, problem)
	}
}

// logo takes only images, because the file is served before anyone signs in.
func (l *loader) logo(written string, at place, problems *report) string {
	if written == "" {
		return ""
	}
	path := l.locate(written)
	l.watch(path)
	kinds := []string{".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg", ".ico"}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		problems.fail(at, "names %s, which is not a file%s", written, suggestFile(path))
	} else if !slices.Contains(kinds, strings.ToLower(filepath.Ext(RealPath(path)))) {
		problems.fail(at, "must be an image: %s", strings.Join(kinds, " "))
	} else {
		return path
	}
	return ""
}

func accent(written string, at place, problems *report) string {
	digits := strings.ToLower(strings.TrimPrefix(written, "#"))
	if len(digits) == 3 {
		digits = string([]byte{digits[0], digits[0], digits[1], digits[1], digits[2], digits[2]})
	}
	if len(digits) == 6 && strings.Trim(digits, "0123456789abcdef") == "" {
		return "#" + digits
	}
	if written != "" {
		problems.fail(at, `must be a colour such as "#2563eb"`)
	}
	return ""
}
