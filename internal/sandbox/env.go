package sandbox

import (
	"maps"
	"slices"
	"strings"
)

// The variables that commands see, by what they are for.
const (
	plainVariables = `PATH USER LOGNAME LANG LANGUAGE LC_ALL LC_CTYPE LC_COLLATE LC_MESSAGES LC_NUMERIC LC_TIME TZ CI CC CXX
		XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME LD_LIBRARY_PATH PKG_CONFIG_PATH SDKROOT DEVELOPER_DIR
		GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL GIT_COMMITTER_NAME GIT_COMMITTER_EMAIL
		GOPATH GOBIN GOCACHE GOMODCACHE GOFLAGS GOPROXY GOPRIVATE GONOPROXY GONOSUMDB GOSUMDB GOTOOLCHAIN CGO_ENABLED
		CARGO_HOME RUSTUP_TOOLCHAIN PYENV_VERSION PYTHONPATH PYTHONDONTWRITEBYTECODE PIP_INDEX_URL UV_INDEX_URL
		CONDA_DEFAULT_ENV NODE_PATH NPM_CONFIG_REGISTRY npm_config_registry
		HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy
		SYSTEMROOT SystemRoot SystemDrive COMSPEC ComSpec Path PATHEXT USERPROFILE APPDATA LOCALAPPDATA ProgramFiles ProgramData`
	// pathVariables name a toolchain or certificates, which commands may then read.
	pathVariables = `GOROOT RUSTUP_HOME PYENV_ROOT VIRTUAL_ENV CONDA_PREFIX NVM_DIR VOLTA_HOME PNPM_HOME BUN_INSTALL
		JAVA_HOME DOTNET_ROOT ANDROID_HOME GEM_HOME ASDF_DATA_DIR
		SSL_CERT_FILE SSL_CERT_DIR CURL_CA_BUNDLE REQUESTS_CA_BUNDLE NODE_EXTRA_CA_CERTS GIT_SSL_CAINFO PIP_CERT`
)

func (b *Box) environment(temp string) (list []string) {
	// Nobody is there to page, edit or type a password.
	env := map[string]string{
		"TERM": "dumb", "NO_COLOR": "1", "PAGER": "cat", "GIT_EDITOR": "true", "GIT_TERMINAL_PROMPT": "0", "PYTHONUNBUFFERED": "1",
		"PATH": "/usr/local/bin:/usr/bin:/bin",
	}
	for name := range strings.FieldsSeq(plainVariables + " " + pathVariables) {
		if value, ok := b.options.Env[name]; ok && !holdsLogin(name, value) {
			env[name] = value
		}
	}
	for _, name := range b.options.Settings.Env {
		if value, ok := b.options.Env[name]; ok {
			env[name] = value
		}
	}
	env["HOME"], env["PWD"] = b.options.Home, b.options.Workspace
	env["TMPDIR"], env["TMP"], env["TEMP"] = temp, temp, temp
	for _, name := range slices.Sorted(maps.Keys(env)) {
		list = append(list, name+"="+env[name])
	}
	return list
}

// holdsLogin reports whether a variable is an address with a user or token in it.
func holdsLogin(name, value string) bool {
	return strings.Contains(value, "@") && (strings.Contains(value, "://") || strings.HasSuffix(strings.ToUpper(name), "_PROXY"))
}
