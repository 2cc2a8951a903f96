package trust

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/aymanbagabas/go-udiff"

	"deepagent/internal/config"
)

const hidden = "[secret]"

// diff masks after comparing, so that a changed key still shows as a changed line.
func diff(path string, before, now content) string {
	unified := udiff.Unified("a", "b", textOf(before), textOf(now))
	mask := maskLine
	if isDotenv(path) {
		mask = maskVariable
	}
	var out strings.Builder
	for line := range strings.Lines(strings.TrimPrefix(unified, "--- a\n+++ b\n")) {
		if line[0] != '@' {
			line = line[:1] + visible(mask(strings.TrimSuffix(line[1:], "\n"))) + "\n"
		}
		out.WriteString(line)
	}
	return out.String()
}

func textOf(file content) string {
	text, err := config.Text(file.Data)
	if err != nil {
		return "# " + err.Error() + "\n"
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return text
}

// Only a value that looks like a token is masked, so that a mask hides no command.
var credential = sync.OnceValue(func() *regexp.Regexp {
	const (
		name    = `(?:key|token|secret|passw(?:or)?d|authorization|cookie|credentials?)(?:[_-][\w-]*)?`
		setting = name + `["']?\s*[=:]\s*["']?(?:(?:bearer|basic|token) )?`
		flag    = `--[\w-]*` + name + `(?: |["'],\s*["'])`
		token   = `\w[\w.+/=~@!#%^*-]*`
	)
	return regexp.MustCompile(`(?i)(` + setting + `|` + flag + `)` + token + `|(://[\w.%-]*:)[^\s/\\"'@;|&$]+(@)`)
})

func maskLine(line string) string {
	return credential().ReplaceAllString(line, "${1}${2}"+hidden+"${3}")
}

// maskVariable hides every value of a .env but those of our own plain settings,
// since another program's variable may be a secret under any name.
func maskVariable(line string) string {
	name, value, assigns := strings.Cut(line, "=")
	variable := strings.TrimSpace(strings.TrimPrefix(strings.TrimLeft(name, "# \t"), "export "))
	ours := slices.ContainsFunc([]string{"DEEPAGENT_", "CHAINLIT_ASYNC_", "OLLAMA_"}, func(prefix string) bool { return strings.HasPrefix(variable, prefix) })
	switch {
	case !assigns && (variable == "" || strings.HasPrefix(strings.TrimSpace(line), "#")):
		return maskLine(line)
	case !assigns, variable != strings.ToUpper(variable) && strings.Trim(value, `="' `) == "":
		return hidden // part of a value of several lines, such as a key in base64
	case value == "", ours && !strings.HasSuffix(variable, "_KEY") && !strings.HasSuffix(variable, "_TOKEN"):
		return maskLine(line)
	}
	return name + "=" + hidden
}

// visible spells out characters that could hide or reorder text on a page or a terminal.
func visible(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) || r == '\t' {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}

func commandLine(env map[string]string, command string, args []string) string {
	var words []string
	for _, name := range slices.Sorted(maps.Keys(env)) {
		words = append(words, name+"="+env[name])
	}
	words = slices.Concat(words, []string{command}, args)
	for i, word := range words {
		if word == "" || strings.ContainsAny(word, " \"") || visible(word) != word {
			words[i] = strconv.Quote(word)
		}
	}
	return maskLine(strings.Join(words, " "))
}
