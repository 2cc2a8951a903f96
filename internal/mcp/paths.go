package mcp

import (
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"deepagent/internal/config"
	"deepagent/internal/permission"
	"deepagent/internal/vfs"
)

// The last word of an argument's name hints at what it holds.
const (
	pathWords = " path filepath pathname file filename dir directory folder cwd root source destination src dst dest "
	textWords = " content text string body message query pattern regex title description comment prompt code "
)

// pathFinder picks out the arguments that look like files, so that the rules
// for secret and config files cover MCP tools too.
type pathFinder struct {
	workspace string
	settings  config.MCPServer
	found     map[string]bool
}

// walk returns the value as the server should get it.
func (f *pathFinder) walk(name string, value any) any {
	switch value := value.(type) {
	case map[string]any:
		for name, field := range value {
			value[name] = f.walk(name, field)
		}
	case []any:
		for i, item := range value {
			value[i] = f.walk(name, item)
		}
	case string:
		return f.inspect(name, value)
	}
	return value
}

func (f *pathFinder) inspect(name, value string) string {
	const longestPath = 4096
	named := hints(name, pathWords)
	if !named && (hints(name, textWords) || len(value) > longestPath) {
		return value
	}
	// The reference filesystem server ignores spaces and quotes around a path.
	path := strings.Trim(value, " \t\r\n\"'")
	address, err := url.Parse(path)
	isURL := err == nil && address.Scheme == "file"
	if isURL {
		path = address.Path
	} else if err == nil && address.Scheme != "" && address.Host != "" {
		return value
	}
	if path == "" || !named && !f.looksLikePath(path) {
		return value
	}
	onDisk := f.onDisk(path)
	f.note(onDisk)
	switch {
	case onDisk == path || !f.sharesDisk():
		return value
	case isURL:
		return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(onDisk), "/")}).String()
	}
	return onDisk
}

func hints(name, list string) bool {
	all := words(name)
	return len(all) > 0 && strings.Contains(list, " "+all[len(all)-1]+" ")
}

func (f *pathFinder) looksLikePath(text string) bool {
	if strings.Contains(text, "\n") {
		return false
	}
	if _, err := os.Lstat(filepath.Join(f.base(), text)); err == nil || filepath.IsAbs(text) {
		return true
	}
	// A file that is not there yet matters only if it could be a guarded one.
	hidden := strings.Contains("/"+filepath.ToSlash(text), "/.")
	return !strings.Contains(text, " ") && (hidden || filepath.Ext(text) == ".toml" || permission.Secret(text))
}

// onDisk translates the /workspace/ that the model knows from the file tools.
func (f *pathFinder) onDisk(path string) string {
	rest, virtual := strings.CutPrefix(path, "/workspace")
	if !virtual || rest != "" && rest[0] != '/' || strings.HasPrefix(path+"/", f.workspace+"/") {
		return path
	}
	return f.workspace + filepath.FromSlash(rest)
}

// sharesDisk is false for a container, which has paths of its own.
func (f *pathFinder) sharesDisk() bool {
	program := strings.TrimSuffix(filepath.Base(f.settings.Command), ".exe")
	return f.settings.Transport == "stdio" && program != "docker" && program != "podman"
}

func (f *pathFinder) base() string {
	if f.settings.Dir == "" {
		return f.workspace
	}
	return f.settings.Dir
}

// note records each file that a server could take the path to mean. Servers
// differ on where a relative path starts: their own folder, or one that they
// were given as an argument.
func (f *pathFinder) note(path string) {
	const separator = string(filepath.Separator)
	if home, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(path, "~/")) {
		path = home + path[1:]
	}
	if filepath.IsAbs(path) {
		f.add(path)
		return
	}
	f.add(f.base() + separator + path)
	for _, root := range f.settings.Args {
		if !filepath.IsAbs(root) {
			root = filepath.Join(f.base(), root)
		}
		if info, err := os.Stat(root); err == nil && info.IsDir() {
			f.add(root + separator + path)
		}
	}
}

// add covers "link/.." as both the system and Node read it, and a link as well
// as the file behind it.
func (f *pathFinder) add(path string) {
	clean := filepath.Clean(path)
	for _, file := range []string{config.RealPath(path), config.RealPath(clean), filepath.Join(config.RealPath(filepath.Dir(clean)), filepath.Base(clean))} {
		file, _ = vfs.Within(f.workspace, file)
		if f.found == nil {
			f.found = map[string]bool{}
		}
		f.found[filepath.ToSlash(file)] = true
	}
}

func (f *pathFinder) files() []string { return slices.Sorted(maps.Keys(f.found)) }
