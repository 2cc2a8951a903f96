package config

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"
)

const (
	duckDuckGoURL = "https://html.duckduckgo.com/html/"
	braveURL      = "https://api.search.brave.com/res/v1/web/search"
)

func (l *loader) mode(flag string) {
	table := l.file.Agent
	l.override(&table, "Mode", "DEEPAGENT_MODE")
	field, _ := reflect.TypeFor[agentTable]().FieldByName("Mode")
	flag, err := asText(strings.TrimSpace(flag), field.Tag.Get("enum"))
	if err != nil {
		l.fail(place{file: "--mode"}, "%v", err)
	}
	l.config.Agent.Mode = cmp.Or(flag, table.Mode, "build")
}

func (l *loader) sandbox() {
	table := l.file.Sandbox
	l.config.Sandbox = Sandbox{
		Off:       !valueOr(table.Enabled, true),
		Read:      l.paths("sandbox.read", table.Read),
		Write:     l.paths("sandbox.write", table.Write),
		NoNetwork: !valueOr(table.Network, true),
		Env:       nonBlank(table.Env),
	}
	for i, name := range table.Env {
		if strings.ContainsFunc(strings.TrimSpace(name), func(r rune) bool { return !isNameRune(r) }) {
			l.fail(l.doc.at(key("sandbox.env").item(i)), "must be only a variable's name, such as JAVA_HOME")
		}
	}
	if l.config.Sandbox.Off && l.config.Sandbox.NoNetwork {
		l.warnOfUnused("sandbox", "the sandbox is not enabled", "network")
	}
}

func (l *loader) paths(k key, written []string) []string {
	var paths []string
	for i, path := range written {
		e := &expansion{loader: l}
		if path = e.text(k.item(i), strings.TrimSpace(path)); path == "" {
			l.fail(l.doc.at(k.item(i)), "is empty; name a folder or a file")
		} else if e.complete("it is ignored") {
			paths = append(paths, l.locate(path))
		}
	}
	return paths
}

func (l *loader) search() {
	table, braveKey := l.file.Search, l.setting("BRAVE_API_KEY")
	l.hide(braveKey)
	if table.Engine == "" {
		l.warnOfUnused("search", "no engine is set", "url", "api_key")
	}
	if table.Engine == "" || table.Engine == "none" {
		return
	}
	e := &expansion{loader: l}
	address, apiKey := e.text("search.url", table.URL), e.text("search.api_key", table.APIKey)
	if !e.complete("web_search is off") {
		return
	}
	l.hide(apiKey)
	usual := map[string]string{"duckduckgo": duckDuckGoURL, "brave": braveURL}[table.Engine]
	search := Search{Engine: table.Engine, URL: cmp.Or(l.baseURL(l.doc.at("search.url"), address), usual), APIKey: apiKey}
	if search.URL == braveURL { // the key is for Brave alone
		search.APIKey = cmp.Or(apiKey, braveKey)
	}
	switch {
	case search.URL == "":
		l.fail(l.doc.at("search.url"), "is required for searxng")
	case search.URL == braveURL && search.APIKey == "":
		l.warn(l.doc.at("search.api_key"), "or BRAVE_API_KEY is needed, so web_search is off")
	default:
		l.config.Search = search
	}
}

func (l *loader) languages() {
	l.config.Languages = map[string]LanguageServer{}
	for _, name := range slices.Sorted(maps.Keys(l.file.LSP)) {
		l.config.Languages[name] = l.language(key("lsp").sub(name), l.file.LSP[name])
	}
}

func (l *loader) language(k key, table lspTable) LanguageServer {
	e := &expansion{loader: l}
	server := LanguageServer{Command: e.text(k.sub("command"), table.Command)}
	if _, inHome := under("~", server.Command); inHome {
		server.Command = l.absolute(server.Command)
	}
	for i, arg := range table.Args {
		server.Args = append(server.Args, e.text(k.sub("args").item(i), arg))
	}
	for _, extension := range nonBlank(table.Extensions) {
		server.Extensions = append(server.Extensions, "."+strings.ToLower(strings.TrimLeft(extension, "*.")))
	}
	server.Off = !valueOr(table.Enabled, true) || !e.complete("this server is off")
	return server
}
