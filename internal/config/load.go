package config

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"time"
)

// Options are the command line's flags and the process environment. Relative
// paths start from the current folder.
type Options struct {
	Path      string
	Workspace string
	DataDir   string
	Mode      string
	Env       map[string]string
	// Read supplies the content of settings files in place of ReadBytes.
	Read func(path string) ([]byte, error)
}

// loader is the state of one Load.
type loader struct {
	report
	config *Config
	doc    *document
	file   configFile
	source func(path string) ([]byte, error)

	env             map[string]variable
	settings        []string // the variables that were asked for
	foreignDatabase string   // the .env whose DATABASE_URL is not meant for us
	home            string
	sealed          bool // the file gets no variables
	expanded        int  // bytes that variables have been replaced with
}

// Load reads the settings and writes nothing. It always returns a Config, with
// every fault in Problems; one whose Err is not nil must not be run.
func Load(options Options) *Config {
	l := &loader{config: &Config{}, env: map[string]variable{}, home: homeFolder(options.Env), source: options.Read}
	if l.source == nil {
		l.source = ReadBytes
	}
	for name, value := range options.Env {
		l.env[name] = variable{value, place{file: name, key: name}}
	}
	l.readConfig(options.Path)
	l.folders(options)
	l.models()
	l.mcpServers()
	l.agents()
	l.mode(options.Mode)
	l.config.Permissions = l.rules("permissions", l.file.Permissions)
	l.sandbox()
	l.search()
	l.languages()
	l.commands()
	l.starters()
	l.page()
	l.server()
	l.clones()
	l.auth()
	l.database()
	l.log()
	l.warnOfMisspeltVariables()

	c := l.config
	slices.Sort(c.Secrets)
	c.Secrets = slices.Compact(c.Secrets)
	c.Problems = l.problems
	slices.SortStableFunc(c.Problems, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(slices.Index(c.Files, a.File), slices.Index(c.Files, b.File)), cmp.Compare(a.Line, b.Line))
	})
	return c
}

// readConfig finds and reads deepagent.toml and the .env beside it.
func (l *loader) readConfig(flag string) {
	c := l.config
	named := cmp.Or(flag, l.setting("DEEPAGENT_CONFIG"))
	if named == "" {
		l.readDotenv(l.absolute(".env"))
		named = l.getenv("DEEPAGENT_CONFIG")
	}
	c.Path = l.absolute(cmp.Or(named, "deepagent.toml"))
	if dotenv := filepath.Join(filepath.Dir(c.Path), ".env"); !slices.Contains(c.Files, dotenv) {
		l.readDotenv(dotenv)
	}
	l.doc, c.Found = l.readTOML(c.Path, &l.file, &l.report)
	if !c.Found && named != "" {
		l.fail(place{file: c.Path}, "does not exist; correct --config or DEEPAGENT_CONFIG, or create it with `deepagent init`")
	}
}

// readTOML fills target from a file that may be missing.
func (l *loader) readTOML(path string, target any, problems *report) (doc *document, found bool) {
	text, err := l.read(path)
	found = !errors.Is(err, fs.ErrNotExist)
	if err != nil && found {
		problems.fail(place{file: path}, "cannot be read: %v", err)
	}
	doc, line, err := parseDocument(path, text)
	if err != nil {
		problems.fail(place{file: path, line: line}, "invalid TOML: %v", err)
	}
	binder{doc, problems}.into(target)
	return doc, found
}

func (l *loader) read(path string) (string, error) {
	l.watch(path)
	raw, err := l.source(path)
	if err != nil {
		return "", err
	}
	return Text(raw)
}

func (l *loader) watch(path string) {
	if !slices.Contains(l.config.Files, path) {
		l.config.Files = append(l.config.Files, path)
	}
}

func valueOr[T any](given *T, otherwise T) T {
	if given == nil {
		return otherwise
	}
	return *given
}

func seconds(n float64) time.Duration { return time.Duration(n * float64(time.Second)) }
