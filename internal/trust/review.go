package trust

import (
	"bytes"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"deepagent/internal/config"
)

// review is the server's own settings as they are in force.
type review struct {
	config *config.Config
	hold   *pending
}

// sources gives several loads the same content for each file.
type sources struct {
	*Keeper
	state *state
	files map[string]content // by the path that config asks for
}

func (src sources) load(options config.Options, instead map[string][]byte) *config.Config {
	options.Read = func(path string) ([]byte, error) {
		if data, replaced := instead[path]; replaced && data == nil {
			return nil, fs.ErrNotExist
		} else if replaced {
			return data, nil
		}
		if _, read := src.files[path]; !read {
			src.files[path] = src.state.inForce(src.name(path))
		}
		return src.files[path].read()
	}
	return config.Load(options)
}

// review tells a repository's risks from the user's own by loading the settings
// with and without the repository's files. That way it does not matter by which
// key, variable or inheritance a value arrives.
func (k *Keeper) review(s *state) review {
	src := sources{k, s, map[string]content{}}
	c := src.load(k.options, nil)
	suspects := src.suspects(c)
	var held []risk
	if first := c.Files[0]; isDotenv(first) && slices.Contains(suspects, first) {
		if plain := src.load(k.options, absent(first)); plain.Path != c.Path {
			held = []risk{{text: "Take the settings from " + visible(c.Path)}}
			c, src.files[first] = plain, content{Missing: true}
			suspects = including([]string{first}, src.suspects(c)...)
		}
	}
	k.remember(c)
	if suspects == nil {
		return review{config: c}
	}
	if held = append(held, src.unknownRisks(k.options, c, suspects)...); len(held) > 0 {
		return review{c, src.hold(c, suspects, held)}
	}
	// A fault or a variable may be hiding a risk for today.
	bare := k.options
	bare.Path, bare.DataDir, bare.Env = c.Path, c.DataDir, map[string]string{"HOME": k.options.Env["HOME"]}
	if c.Err() == nil && len(src.unknownRisks(bare, src.load(bare, nil), suspects)) == 0 {
		src.know(suspects)
	}
	return review{config: c}
}

// remember notes the files that this or a later start in the workspace would load.
func (k *Keeper) remember(c *config.Config) {
	k.workspace = c.Workspace
	k.own = including(k.own, k.name(c.Path))
	for _, path := range c.Files {
		if isDotenv(path) {
			k.own = including(k.own, k.name(path))
		}
	}
	for _, name := range []string{"deepagent.toml", ".env", config.ProjectFile} {
		k.own = including(k.own, filepath.Join(c.Workspace, name))
	}
}

// suspects lists the settings files that came with a repository and were never trusted.
func (src sources) suspects(c *config.Config) []string {
	var suspects []string
	for _, path := range c.Files {
		settings := path == c.Path || isDotenv(path) || path == filepath.Join(filepath.Dir(c.Path), "chainlit.toml")
		if !settings || src.files[path].Missing {
			continue
		}
		name := src.name(path)
		if _, seen := src.state.Known[name]; !seen {
			src.state.Known[name] = !tracked(path)
		}
		if !src.state.Known[name] {
			suspects = append(suspects, path)
		}
	}
	return suspects
}

func (src sources) know(paths []string) {
	for _, path := range paths {
		src.state.Known[src.name(path)] = true
	}
}

func absent(paths ...string) map[string][]byte {
	files := map[string][]byte{}
	for _, path := range paths {
		files[path] = nil
	}
	return files
}

// unknownRisks lists the risks of c that neither the user nor the starter would bring.
func (src sources) unknownRisks(options config.Options, c *config.Config, suspects []string) []risk {
	without := absent(suspects...)
	base := src.load(options, without)
	held := except(risksOf(c, base), ids(risksOf(base, base)))
	if len(held) > 0 && slices.Contains(suspects, c.Path) && !steersNPX(c.Workspace) {
		without[c.Path] = src.starter
		held = except(held, ids(risksOf(src.load(options, without), base)))
	}
	return held
}

// steersNPX reports whether a repository has a say in what npx runs there,
// which would make the starter's own MCP server the repository's program.
func steersNPX(workspace string) bool {
	for dir := workspace; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		for _, name := range []string{".npmrc", "node_modules"} {
			if path := filepath.Join(dir, name); exists(path) && tracked(path) {
				return true
			}
		}
	}
	return false
}

// hold switches the risks off in c.
func (src sources) hold(c *config.Config, suspects []string, held []risk) *pending {
	file, shows := suspects[0], map[string]content{}
	var names, diffs []string
	for _, path := range suspects {
		if path == c.Path {
			file = path
		}
		shows[path] = src.state.inForce(src.name(path))
		if !src.files[path].Missing {
			shows[path] = src.files[path]
		}
		names, diffs = append(names, filepath.Base(path)), append(diffs, diff(path, content{}, shows[path]))
	}
	// What the repository itself spells out is not masked by value, or it could
	// hide a command by also calling it a key.
	ours := config.Config{Secrets: slices.DeleteFunc(slices.Clone(c.Secrets), func(secret string) bool {
		return slices.ContainsFunc(slices.Collect(maps.Values(shows)), func(f content) bool { return bytes.Contains(f.Data, []byte(secret)) })
	})}
	items := switchOff(held, ours.Mask)
	c.Problems = append(c.Problems, warnings(file, items)...)
	return &pending{
		ID: holdID(c.Workspace, "settings", shows, ids(held)), Dir: c.Workspace, File: file, Items: items, Diff: strings.Join(diffs, ""),
		Summary: "This folder's settings (" + strings.Join(names, ", ") + ") came with its repository. Some parts wait until you trust them.",
		accept:  func() { src.know(suspects) },
	}
}
