package child

import (
	"slices"
	"strings"
)

// A server inherits only what it takes to find, download and run programs.
const (
	inheritedNames = `PATH HOME USER LOGNAME SHELL TERM LANG LANGUAGE TZ TMPDIR TEMP TMP DISPLAY WAYLAND_DISPLAY
		HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY NODE_USE_ENV_PROXY
		SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE
		VIRTUAL_ENV CONDA_PREFIX JAVA_HOME GOPATH GOPROXY DOTNET_ROOT PNPM_HOME BUN_INSTALL DOCKER_HOST DOCKER_CONTEXT
		APPDATA LOCALAPPDATA USERPROFILE USERNAME HOMEDRIVE HOMEPATH SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC PATHEXT
		PROGRAMDATA PROGRAMFILES PROGRAMFILES(X86) PROCESSOR_ARCHITECTURE`
	inheritedPrefixes = `LC_ XDG_ NPM_CONFIG_ UV_ PIP_ NVM_ FNM_ VOLTA_ ASDF_ MISE_ PYENV_`
	credentialWords   = `AUTH TOKEN PASSWORD SECRET KEY`
)

// Environment is a server's variables: a few of ours, then its own.
func Environment(ours []string, own map[string]string) []string {
	names, prefixes, words := strings.Fields(inheritedNames), strings.Fields(inheritedPrefixes), strings.Fields(credentialWords)
	kept := []string{} // nil would mean all of ours
	for _, pair := range ours {
		name, _, _ := strings.Cut(strings.ToUpper(pair), "=")
		ofLauncher := slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
		secret := slices.ContainsFunc(words, func(word string) bool { return strings.Contains(name, word) })
		if slices.Contains(names, name) || ofLauncher && !secret {
			kept = append(kept, pair)
		}
	}
	for name, value := range own {
		kept = append(kept, name+"="+value)
	}
	return kept
}
