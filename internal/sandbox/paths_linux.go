package sandbox

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Lists of paths. One that starts with a variable follows it, or its usual value.
const (
	systemPaths = `/usr /bin /sbin /lib /lib32 /lib64 /libx32 /etc /etc/resolv.conf /opt /proc /sys /nix /gnu /snap
		/run/current-system /home/linuxbrew /var/lib/dpkg /var/lib/ca-certificates /var/cache/fontconfig`
	devices = `/dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty`
	// toolchains are all that commands see of the home folder, besides the caches and PATH.
	toolchains = `$XDG_CONFIG_HOME/git $GOPATH/bin ~/sdk $XDG_CONFIG_HOME/go $CARGO_HOME/bin $CARGO_HOME/config.toml ~/.rustup
		~/.pyenv ~/.virtualenvs ~/.local/bin ~/.local/lib ~/.local/pipx ~/miniconda3 ~/anaconda3 ~/miniforge3 ~/.conda/envs
		~/.nvm ~/.volta ~/.bun ~/.deno ~/.rbenv ~/.rvm ~/.sdkman ~/.asdf ~/.tool-versions $XDG_CONFIG_HOME/mise
		$XDG_DATA_HOME/mise $XDG_DATA_HOME/fnm $XDG_DATA_HOME/pnpm $XDG_DATA_HOME/pipx $XDG_DATA_HOME/virtualenvs
		$XDG_DATA_HOME/uv/python $XDG_DATA_HOME/uv/tools $XDG_CACHE_HOME/ms-playwright`
	// caches has a line for each program, with what it must be able to write.
	caches = `go $GOCACHE $GOMODCACHE $GOPATH/pkg/sumdb
		golangci-lint $XDG_CACHE_HOME/golangci-lint
		staticcheck $XDG_CACHE_HOME/staticcheck
		npm ~/.npm $XDG_CACHE_HOME/node-gyp $XDG_CACHE_HOME/node
		yarn $XDG_CACHE_HOME/yarn ~/.yarn/berry
		pnpm $XDG_CACHE_HOME/pnpm $XDG_DATA_HOME/pnpm/store
		bun ~/.bun/install/cache
		deno $XDG_CACHE_HOME/deno
		pip $XDG_CACHE_HOME/pip
		uv $XDG_CACHE_HOME/uv
		poetry $XDG_CACHE_HOME/pypoetry
		pre-commit $XDG_CACHE_HOME/pre-commit
		cargo $CARGO_HOME/registry $CARGO_HOME/git
		mvn ~/.m2/repository
		gradle ~/.gradle/caches ~/.gradle/wrapper ~/.gradle/daemon ~/.gradle/native ~/.gradle/.tmp
		dotnet ~/.nuget/packages
		ccache $XDG_CACHE_HOME/ccache`
	// keys stay hidden even when a folder around them is open.
	keys = `~/.ssh ~/.aws ~/.azure ~/.gnupg ~/.kube ~/.docker ~/.netrc ~/.pgpass ~/.npmrc ~/.pypirc ~/.git-credentials
		~/.password-store ~/.vault-token ~/.m2/settings.xml ~/.gradle/gradle.properties $CARGO_HOME/credentials.toml
		$XDG_CONFIG_HOME/gh $XDG_CONFIG_HOME/gcloud $XDG_CONFIG_HOME/git/credentials $XDG_DATA_HOME/keyrings
		$XDG_CACHE_HOME/huggingface/token`
	// rootKeys are kept from other users by their modes.
	rootKeys = `/etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow- /etc/ssh /etc/ssl/private /etc/letsencrypt`
)

var usualValues = map[string]string{
	"XDG_CONFIG_HOME": "~/.config", "XDG_DATA_HOME": "~/.local/share", "XDG_CACHE_HOME": "~/.cache", "CARGO_HOME": "~/.cargo",
	"GOPATH": "~/go", "GOCACHE": "$XDG_CACHE_HOME/go-build", "GOMODCACHE": "$GOPATH/pkg/mod",
}

// grant opens a path, and everything under it, to commands.
type grant struct {
	path   string
	rights uint64
}

// grants lists all that a command may reach. Landlock can only add rights, so
// a folder with something hidden in it is opened entry by entry.
func (b *Box) grants(temp string) (all []grant) {
	hidden, workspace := b.hidden(), b.options.Workspace
	// Commands can make links in the workspace, so no path is followed out of it.
	open := func(rights uint64, asked bool, paths ...string) {
		for _, path := range paths {
			if !filepath.IsAbs(path) || within(workspace, path) {
				continue
			}
			path = resolved(path)
			if asked || !slices.ContainsFunc(hidden, func(secret string) bool { return within(secret, path) }) {
				all = append(all, around(grant{path, rights}, hidden)...)
			}
		}
	}
	open(mayRead, false, slices.Concat(b.expand(systemPaths), b.expand(toolchains), b.installed(), b.gitFiles())...)
	open(mayWrite, false, slices.Concat(b.expand(devices), b.caches())...)
	open(mayWrite&^mayList, false, "/dev/shm") // for semaphores; other programs' names stay unknown
	open(mayRead, true, b.options.Settings.Read...)
	open(mayWrite, true, b.options.Settings.Write...)
	all = append(all, grant{resolved(temp), mayWrite}, grant{workspace, mayList})
	return append(all, around(grant{workspace, mayWrite}, hidden)...)
}

// hidden returns the paths to keep closed that exist, with links resolved.
func (b *Box) hidden() (paths []string) {
	wanted := append(b.expand(keys), b.options.DataDir)
	if os.Geteuid() == 0 {
		wanted = append(wanted, b.expand(rootKeys)...)
	}
	for _, path := range b.options.Hidden {
		// Hiding a file of the workspace would stop commands from making any beside it.
		if !within(b.options.Workspace, resolved(path)) {
			wanted = append(wanted, path)
		}
	}
	for _, path := range wanted {
		if path, err := filepath.EvalSymlinks(path); err == nil && filepath.IsAbs(path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// around splits a grant into ones that leave out what is hidden under it.
func around(whole grant, hidden []string) (parts []grant) {
	if !slices.ContainsFunc(hidden, func(secret string) bool { return secret != whole.path && within(whole.path, secret) }) {
		return []grant{whole}
	}
	entries, _ := os.ReadDir(whole.path)
	for _, entry := range entries {
		if path := filepath.Join(whole.path, entry.Name()); entry.Type() != fs.ModeSymlink && !slices.Contains(hidden, path) {
			parts = append(parts, around(grant{path, whole.rights}, hidden)...)
		}
	}
	return parts
}

// installed returns the toolchains that the environment points to.
func (b *Box) installed() (paths []string) {
	for name := range strings.FieldsSeq(pathVariables) {
		paths = append(paths, b.options.Env[name])
	}
	for _, dir := range filepath.SplitList(b.options.Env["PATH"]) {
		paths = append(paths, dir)
		// A bin beside a lib is a toolchain's, which needs the rest of its folder.
		if top := filepath.Dir(dir); filepath.Base(dir) == "bin" && exists(filepath.Join(top, "lib")) {
			paths = append(paths, top)
		}
	}
	private := b.expand("~ $XDG_DATA_HOME $XDG_CONFIG_HOME")
	return slices.DeleteFunc(paths, func(path string) bool {
		return slices.ContainsFunc(private, func(dir string) bool { return within(path, dir) })
	})
}

// caches returns the tools' caches. It makes those of installed tools, since
// a rule needs a folder and a command may not make one in the home folder.
func (b *Box) caches() (paths []string) {
	bins := filepath.SplitList(b.options.Env["PATH"])
	for line := range strings.Lines(caches) {
		program, list, _ := strings.Cut(strings.TrimSpace(line), " ")
		for _, dir := range b.expand(list) {
			if !exists(dir) && slices.ContainsFunc(bins, func(bin string) bool { return exists(filepath.Join(bin, program)) }) {
				_ = os.MkdirAll(dir, 0o700) // the tool says so itself if it cannot do without
			}
			paths = append(paths, dir)
		}
	}
	return paths
}

// expand turns one of the lists above into absolute paths.
func (b *Box) expand(list string) (paths []string) {
	for path := range strings.FieldsSeq(list) {
		if path = b.locate(path); filepath.IsAbs(path) {
			paths = append(paths, path)
		}
	}
	return paths
}

func (b *Box) locate(path string) string {
	start, rest, _ := strings.Cut(path, "/")
	if name, ok := strings.CutPrefix(start, "$"); ok {
		value, _, _ := strings.Cut(b.options.Env[name], ":") // GOPATH is a list
		return filepath.Join(cmp.Or(value, b.locate(usualValues[name])), rest)
	}
	if start == "~" {
		return filepath.Join(b.options.Home, rest)
	}
	return path
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// within reports whether path is dir or lies under it.
func within(dir, path string) bool {
	rest, ok := strings.CutPrefix(path, strings.TrimSuffix(dir, "/"))
	return ok && dir != "" && (rest == "" || rest[0] == '/')
}
