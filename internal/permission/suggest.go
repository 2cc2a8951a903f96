package permission

import (
	"net/url"
	"path"
	"slices"
	"strings"
)

// Lists of programs, each with a space on either side.
const (
	// interpreters run whatever their arguments say, so no rule is offered for them.
	interpreters = " sh bash dash zsh ksh fish pwsh powershell cmd python pypy ipython node nodejs deno tsx ts-node perl ruby php lua luajit" +
		" Rscript R julia java osascript tclsh awk gawk mawk sed npx bunx pnpx uvx pipx ssh sqlite psql mysql "
	// everyday programs are offered with any arguments.
	everyday = " cd pwd ls cat head tail wc echo printf true false test sleep date which file stat du df diff cmp cut tr grep rg find jq" +
		" mkdir basename dirname realpath pytest jest vitest tsc eslint prettier mypy gofmt "
	// suites are offered with any arguments to one subcommand.
	suites = " git go cargo npm pnpm yarn bun pip uv poetry make just mvn gradle gradlew dotnet ruff golangci-lint "
	// scripted suites have a "run" that names one of the project's scripts.
	scripted = " npm pnpm yarn "
	// openEnded subcommands run or set up other programs.
	openEnded = " run exec x dlx tool config env submodule bisect rebase "
)

func among(list, word string) bool { return word != "" && strings.Contains(list, " "+word+" ") }

// suggest returns the narrow rules under which none of these needs would ask.
func (p Policy) suggest(tool string, asking []Need) (patterns []string) {
	p.Rules = slices.Clone(p.Rules)
	for _, need := range asking {
		if p.decide(tool, need).Action == Allow {
			continue // a rule offered for an earlier need covers it
		}
		pattern := narrowRule(tool, need)
		p.Rules = append(p.Rules, Rule{Pattern: pattern, Action: Allow})
		if pattern == "" || p.decide(tool, need).Action != Allow {
			return nil
		}
		patterns = append(patterns, pattern)
	}
	return patterns
}

func narrowRule(tool string, need Need) string {
	switch need.Kind {
	case Unclear:
		return ""
	case Run:
		return commandRule(need.Target)
	case Read, Write:
		return exactly(string(need.Kind), need.Target, "")
	case Fetch:
		if site, err := url.Parse(address(need.Target)); err == nil && site.Host != "" {
			return exactly(tool, site.Scheme+"://"+site.Host, "/*")
		}
	}
	return tool
}

func commandRule(command string) string {
	words := append(strings.SplitN(command, " ", 4), "", "")
	program, sub := words[0], words[1]
	switch name := strings.TrimRight(strings.TrimSuffix(path.Base(program), ".exe"), "0123456789."); {
	case among(interpreters, name):
		return ""
	case among(everyday, name):
		return exactly(shellTool, program, " *")
	case among(scripted, name) && sub == "run" && plain(words[2]):
		return exactly(shellTool, program+" run "+words[2], " *")
	case among(suites, name) && plain(sub) && !among(openEnded, sub):
		return exactly(shellTool, program+" "+sub, " *")
	}
	return exactly(shellTool, command, "")
}

// plain reports whether a word looks like the name of a subcommand.
func plain(word string) bool {
	return word != "" && word[0] != '-' && strings.Trim(word, "abcdefghijklmnopqrstuvwxyz0123456789-_:") == ""
}

// exactly makes a pattern, unless the text would match more than itself.
func exactly(tool, text, tail string) string {
	if text == "" || strings.Contains(text, "*") || text != strings.TrimSpace(text) {
		return ""
	}
	return tool + "/" + text + tail
}
