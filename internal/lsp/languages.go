package lsp

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"deepagent/internal/child"
	"deepagent/internal/config"
)

// language says how to run a server, and for which files.
type language struct {
	name       string
	command    string
	args       []string
	extensions []string
	manifests  []string // other files whose changes it must hear of
}

func builtin() []language {
	python, stdio := []string{".py", ".pyi"}, []string{"--stdio"}
	return []language{
		{"gopls", "gopls", nil, []string{".go"}, []string{"go.mod", "go.sum", "go.work"}},
		{"rust-analyzer", "rust-analyzer", nil, []string{".rs"}, []string{"Cargo.toml", "Cargo.lock"}},
		{"pyright", "pyright-langserver", stdio, python, []string{"pyproject.toml", "pyrightconfig.json"}},
		{"pylsp", "pylsp", nil, python, nil},
		{"typescript-language-server", "typescript-language-server", stdio, strings.Fields(".ts .tsx .mts .cts .js .jsx .mjs .cjs"), []string{"tsconfig.json", "package.json"}},
		{"clangd", "clangd", nil, strings.Fields(".c .h .cc .cpp .cxx .hh .hpp"), []string{"compile_commands.json"}},
	}
}

// languages puts the configured servers first. One that has the name or the
// program of a built-in server takes its place, and its defaults.
func languages(configured map[string]config.LanguageServer) (all []language) {
	rest := builtin()
	for _, name := range slices.Sorted(maps.Keys(configured)) {
		settings, l := configured[name], language{name: name, command: name}
		if at := slices.IndexFunc(rest, func(b language) bool { return b.name == name || b.command == programName(settings.Command) }); at >= 0 {
			l = rest[at]
			rest = slices.Delete(rest, at, at+1)
		}
		if settings.Command != "" && programName(settings.Command) != l.command || settings.Args != nil {
			l.args = settings.Args
		}
		if settings.Command != "" {
			l.command = settings.Command
		}
		if settings.Extensions != nil {
			l.extensions = settings.Extensions
		}
		if !settings.Off {
			all = append(all, l)
		}
	}
	return append(all, rest...)
}

func programName(command string) string { return strings.TrimSuffix(filepath.Base(command), ".exe") }

func (l language) isGopls() bool { return programName(l.command) == "gopls" }

func (l language) serves(file string) bool {
	return slices.Contains(l.extensions, strings.ToLower(filepath.Ext(file)))
}

func (l language) follows(file string) bool {
	return l.serves(file) || slices.Contains(l.manifests, filepath.Base(file))
}

// prepare returns the server's command and its initializationOptions. These
// keep it from running the folder's own code, as far as it has settings for that.
func (l language) prepare(dir string) (cmd *exec.Cmd, options object, err error) {
	program, err := findProgram(dir, l.command)
	if err != nil {
		return nil, nil, err
	}
	switch programName(l.command) {
	case "gopls":
		// With no delay at all it skips the pass that loads a new package.
		options = object{"verboseWorkDoneProgress": true, "diagnosticsDelay": "1ms"}
	case "rust-analyzer":
		off := object{"enable": false}
		options = object{"cargo": object{"buildScripts": off}, "procMacro": off, "checkOnSave": false}
	case "typescript-language-server": // which would prefer the TypeScript in node_modules
		tsserver, err := findProgram(dir, "tsserver")
		if err != nil {
			return nil, nil, err
		}
		options = object{"tsserver": object{"path": realPath(tsserver)}, "disableAutomaticTypingAcquisition": true}
	}
	cmd = exec.Command(program, l.args...)
	cmd.Dir, cmd.Env = dir, environment(dir)
	return cmd, options, nil
}

// findProgram never finds one inside the folder, where the agent or a repository's author could have put it.
func findProgram(dir, command string) (string, error) {
	candidates := []string{command}
	if filepath.Base(command) == command {
		candidates = nil
		for _, folder := range searchPath(dir) {
			candidates = append(candidates, filepath.Join(folder, command))
		}
	}
	for _, candidate := range candidates {
		if program, err := exec.LookPath(candidate); err == nil && outside(dir, program) {
			return program, nil
		}
	}
	return "", fmt.Errorf("%s is not installed outside the workspace", filepath.Base(command))
}

func searchPath(dir string) []string {
	return slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(folder string) bool { return !outside(dir, folder) })
}

func outside(dir, name string) bool {
	_, itself := relative(dir, filepath.Join(realPath(filepath.Dir(name)), filepath.Base(name)))
	_, target := relative(dir, realPath(name))
	return filepath.IsAbs(name) && !itself && !target
}

func relative(dir, name string) (string, bool) {
	rel, err := filepath.Rel(dir, name)
	return filepath.ToSlash(rel), err == nil && filepath.IsLocal(rel)
}

func realPath(name string) string {
	if found, err := filepath.EvalSymlinks(name); err == nil {
		return found
	}
	return name
}

func environment(dir string) []string {
	own := map[string]string{"PATH": strings.Join(searchPath(dir), string(filepath.ListSeparator))}
	for name := range strings.FieldsSeq(`GOROOT GOFLAGS GOCACHE GOMODCACHE GOPRIVATE GONOPROXY GONOSUMDB GOSUMDB GOTOOLCHAIN CGO_ENABLED
		CARGO_HOME RUSTUP_HOME RUSTUP_TOOLCHAIN SDKROOT DEVELOPER_DIR`) {
		if value, ok := os.LookupEnv(name); ok {
			own[name] = value
		}
	}
	return child.Environment(os.Environ(), own)
}
