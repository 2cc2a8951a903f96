package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

func (l *loader) mcpServers() {
	tables := l.file.MCP.Servers
	l.config.MCP = map[string]MCPServer{}
	for _, name := range slices.Sorted(maps.Keys(tables)) {
		l.config.MCP[name] = l.mcpServer(key("mcp.servers").sub(name), name, tables[name])
	}
}

func (l *loader) mcpServer(k key, name string, table mcpServerTable) MCPServer {
	e := &expansion{loader: l}
	server := MCPServer{Name: name, Prefix: valueOr(l.file.MCP.Prefix, true), URL: e.text(k.sub("url"), table.URL)}
	server.Protocol, server.ShareState = table.Protocol, table.ShareState
	switch server.Transport = transportOf(table, server.URL); server.Transport {
	case "":
		l.fail(l.doc.at(k), "needs a command or a url")
	case "stdio":
		e, server.URL = &expansion{loader: l}, ""
		e.localServer(k, table, &server)
	default:
		e.remoteServer(k, table, &server)
	}
	if !e.complete("this server is off") {
		server.Off = fmt.Sprintf("the variable %s %s", e.unset, e.lack())
	}
	return server
}

func transportOf(table mcpServerTable, address string) string {
	switch {
	case strings.HasPrefix(table.Transport, "streamable"):
		return "http"
	case table.Transport != "":
		return table.Transport
	case table.Command != "":
		return "stdio"
	case strings.HasPrefix(address, "ws://"), strings.HasPrefix(address, "wss://"):
		return "websocket"
	case strings.HasSuffix(strings.TrimRight(address, "/"), "/sse"):
		return "sse"
	case address != "":
		return "http"
	}
	return ""
}

func (e *expansion) localServer(k key, table mcpServerTable, server *MCPServer) {
	e.warnOfUnused(k, "a stdio server does not use it", "url", "headers")
	if table.Command == "" {
		e.fail(e.doc.at(k.sub("command")), "is required for the stdio transport")
	}
	server.Command = e.text(k.sub("command"), table.Command)
	if _, inHome := under("~", server.Command); inHome {
		server.Command = e.absolute(server.Command)
	}
	for i, arg := range table.Args {
		server.Args = append(server.Args, e.text(k.sub("args").item(i), arg))
		e.hidePassword(server.Args[i])
	}
	server.Env = e.table(k.sub("env"), table.Env)
	server.Dir = e.config.Workspace
	if table.Cwd == "" {
		return
	}
	server.Dir = e.locate(e.text(k.sub("cwd"), table.Cwd))
	if e.unset == "" && !isFolder(server.Dir) {
		e.warn(e.doc.at(k.sub("cwd")), "names %s, which is not a folder%s", table.Cwd, suggestFile(server.Dir))
	}
}

func (e *expansion) remoteServer(k key, table mcpServerTable, server *MCPServer) {
	e.warnOfUnused(k, "only a stdio server uses it", "command", "args", "cwd", "env")
	schemes := []string{"http", "https"}
	if server.Transport == "websocket" {
		schemes = []string{"ws", "wss", "http", "https"}
	}
	e.hidePassword(server.URL)
	at := e.doc.at(k.sub("url"))
	switch address, err := parseURL(server.URL, schemes...); {
	case table.URL == "":
		e.fail(at, "is required for the %s transport", server.Transport)
	case err == nil:
		server.URL = address.String()
	case e.unset == "":
		e.fail(at, "%v", err)
	}
	server.Headers = e.headers(k.sub("headers"), table.Headers)
}
