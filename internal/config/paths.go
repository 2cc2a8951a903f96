package config

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strings"
)

func homeFolder(env map[string]string) string {
	if home := cmp.Or(env["HOME"], env["USERPROFILE"]); home != "" {
		return home
	}
	if account, err := user.Current(); err == nil {
		return account.HomeDir
	}
	return ""
}

// folders settles the workspace and the data folder.
func (l *loader) folders(options Options) {
	c := l.config
	c.Workspace = l.absolute(cmp.Or(options.Workspace, filepath.Dir(c.Path)))
	if options.Workspace != "" && !isFolder(c.Workspace) {
		l.fail(place{file: "--workspace"}, "%s is not a folder", c.Workspace)
	}
	c.Workspace = RealPath(c.Workspace)
	if name := filepath.Base(c.Path); name != "deepagent.toml" {
		c.Flags = append(c.Flags, "--config", name)
	}
	if options.Workspace != "" {
		c.Flags = append(c.Flags, "--workspace", c.Workspace)
	}

	switch base := dataHome(options.Env, l.home); {
	case options.DataDir != "":
		c.DataDir = l.absolute(options.DataDir)
		c.Flags = append(c.Flags, "--data-dir", c.DataDir)
	case base == "":
		l.fail(place{file: "--data-dir"}, "is needed, because there is no home folder")
		return
	default:
		hash := sha256.Sum256([]byte(c.Workspace))
		name := strings.Trim(filepath.Base(c.Workspace), `/\`)
		c.DataDir = filepath.Join(base, "deepagent", fmt.Sprintf("%.60s-%x", name, hash[:6]))
	}
	if contains(c.Workspace, RealPath(c.DataDir)) {
		l.fail(place{file: "--workspace"}, "%s contains the data folder %s, which the agent must not reach; "+
			"start in a project's folder, or pass another --workspace or --data-dir", c.Workspace, c.DataDir)
	}
}

// InWorkspace reports whether the agent can reach an absolute path.
func (c *Config) InWorkspace(path string) bool { return contains(c.Workspace, RealPath(path)) }

// ClonesSuffix turns the data folder's name into that of the usual folder for clones.
const ClonesSuffix = "-clones"

func (l *loader) clones() {
	c := l.config
	if c.ClonesDir = c.DataDir + ClonesSuffix; l.file.Server.ClonesDir != "" {
		c.ClonesDir = l.locate(l.file.Server.ClonesDir)
	}
	if _, inside := under(RealPath(c.DataDir), RealPath(c.ClonesDir)); inside && c.DataDir != "" {
		l.fail(l.doc.at("server.clones_dir"), "is in the data folder, which the agent must not reach")
	}
}

func dataHome(env map[string]string, home string) string {
	for _, name := range []string{"XDG_DATA_HOME", "LOCALAPPDATA"} {
		if filepath.IsAbs(env[name]) {
			return env[name]
		}
	}
	if !filepath.IsAbs(home) {
		return ""
	}
	return filepath.Join(home, ".local", "share")
}

// contains compares files rather than names, which some disks match without case.
func contains(folder, path string) bool {
	outer, err := os.Stat(folder)
	for err == nil {
		if info, err := os.Stat(path); err == nil && os.SameFile(outer, info) {
			return true
		}
		if path == filepath.Dir(path) {
			break
		}
		path = filepath.Dir(path)
	}
	return false
}

// RealPath resolves the links in an absolute path whose end may not exist yet,
// including a link to a file that does not.
func RealPath(path string) string {
	const mostLinks = 40
	missing := ""
	for links := 0; links < mostLinks; {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			return filepath.Join(resolved, missing)
		}
		// Nothing is cleaned on the way, since "link/.." is not where the link is.
		parent, name := filepath.Split(strings.TrimRight(filepath.FromSlash(path), string(filepath.Separator)))
		if target, err := os.Readlink(parent + name); err == nil {
			if path = target; !filepath.IsAbs(target) {
				path = parent + target
			}
			links++
		} else if name != "" {
			path, missing = parent, filepath.Join(name, missing)
		} else {
			break
		}
	}
	return filepath.Join(path, missing)
}

// absolute resolves a path from the command line or the environment.
func (l *loader) absolute(path string) string {
	if rest, ok := under("~", path); ok {
		return filepath.Join(l.home, rest)
	}
	if full, err := filepath.Abs(path); err == nil {
		return full
	}
	return path
}

// locate resolves a path written in a config file.
func (l *loader) locate(path string) string {
	c := l.config
	if _, onDisk := under(c.Workspace, path); onDisk {
		return filepath.Clean(path) // the workspace may itself lie under /workspace
	}
	if rest, ok := under("/workspace", path); ok {
		return filepath.Join(c.Workspace, rest)
	}
	if _, ok := under("~", path); ok || filepath.IsAbs(path) {
		return l.absolute(path)
	}
	return filepath.Join(filepath.Dir(c.Path), path)
}

func under(root, path string) (rest string, ok bool) {
	rest, ok = strings.CutPrefix(path, root)
	return rest, ok && (rest == "" || os.IsPathSeparator(rest[0]))
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func namesIn(folder string) []string {
	entries, _ := os.ReadDir(folder) // only for suggestions
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// suggestFile ends a message about a missing path with its nearest neighbour.
func suggestFile(path string) string {
	if _, err := os.Lstat(path); err == nil {
		return ""
	}
	return suggest(filepath.Base(path), namesIn(filepath.Dir(path)))
}

// SkillFolders lists where other agents' skills are kept by convention, under
// each of the roots that is not empty.
func SkillFolders(roots ...string) []string {
	var folders []string
	for _, root := range roots {
		if root != "" {
			folders = append(folders, filepath.Join(root, ".claude", "skills"), filepath.Join(root, ".agents", "skills"))
		}
	}
	return folders
}
