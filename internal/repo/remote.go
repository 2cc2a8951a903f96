package repo

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

const (
	protocols  = "https:http:ssh:git:file"
	longestURL = 2000
	// answerer is a credential helper that reads the environment, so that a
	// password is in no command line and no file.
	answerer = `!f() { test "$1" != get || printf 'username=%s\npassword=%s\n' "$CLONE_USERNAME" "$CLONE_PASSWORD"; }; f`
)

// remote is a git URL, split from its credentials.
type remote struct {
	url                string
	origin             string // the one server that may be given the credentials
	username, password string
}

// parseRemote never quotes what it refuses, which may hold a password.
func parseRemote(text string) (remote, error) {
	malformed := refuse(http.StatusBadRequest, "That is not a git URL. Write it like https://host/owner/name.git or git@host:owner/name.git.")
	if len(text) > longestURL || strings.ContainsFunc(text, unicode.IsControl) {
		return remote{}, malformed
	}
	if filepath.IsAbs(text) {
		return remote{url: text}, nil
	}
	if !strings.Contains(text, "://") {
		host, path, _ := strings.Cut(text, ":")
		if !plainHost(host) || path == "" || strings.ContainsAny(path[:1], ":-") || strings.Contains(path, "@") {
			return remote{}, malformed
		}
		return remote{url: text}, nil
	}
	parsed, err := url.Parse(text)
	if err != nil || !slices.Contains(strings.Split(protocols, ":"), parsed.Scheme) || parsed.RawQuery+parsed.Fragment != "" {
		return remote{}, malformed
	}
	r := remote{origin: parsed.Scheme + "://" + parsed.Host}
	password, _ := parsed.User.Password()
	switch user := parsed.User.Username(); {
	case parsed.Scheme != "file" && (parsed.Host == "" || parsed.Host[0] == '-'), strings.HasPrefix(user, "-"), strings.ContainsFunc(user+password, unicode.IsControl):
		return remote{}, malformed
	case parsed.Scheme == "ssh" && user != "":
		parsed.User = url.User(user)
	default:
		r.username, r.password, parsed.User = user, password, nil
	}
	r.url = parsed.String()
	return r, nil
}

// plainHost reports whether text is [user@]host, and nothing that ssh would take for an option.
func plainHost(text string) bool {
	parts := strings.Split(text, "@")
	return len(parts) <= 2 && !slices.ContainsFunc(parts, func(part string) bool { return part != slug(part) })
}

// name is the name that git would give the clone.
func (r remote) name() string {
	path := strings.TrimRight(strings.TrimSuffix(strings.TrimRight(r.url, `/\`), ".git"), `/\`)
	name := path[strings.LastIndexAny(path, `/\:`)+1:]
	plain, _ := url.PathUnescape(name)
	return fmt.Sprintf("%.80s", slug(cmp.Or(plain, name)))
}

// environment is the user's own, so that their keys and helpers work, but nothing in it can ask a question.
func (r remote) environment() []string {
	env := slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		// These would aim git at another repository, or make it print its requests.
		return strings.HasPrefix(name, "GIT_TRACE") ||
			slices.Contains([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR", "GIT_CURL_VERBOSE"}, name)
	})
	env = append(env, "GIT_ALLOW_PROTOCOL="+protocols, "GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=", "SSH_ASKPASS_REQUIRE=never", "GCM_INTERACTIVE=never",
		"GIT_HTTP_LOW_SPEED_LIMIT=1", "GIT_HTTP_LOW_SPEED_TIME=120", "LC_ALL=C")
	return append(env, "CLONE_USERNAME="+r.username, "CLONE_PASSWORD="+r.password)
}

// options go before git's command, where they last for that command only.
func (r remote) options() []string {
	if r.username+r.password == "" {
		return nil
	}
	// The empty helper drops the user's own, which would save the credentials.
	return []string{"-c", "credential.helper=", "-c", "credential." + r.origin + ".helper=" + answerer}
}

// mask hides the credentials in what git or its server said. A name without a password is a token.
func (r remote) mask(text string) string {
	if secret := cmp.Or(r.password, r.username); secret != "" {
		return strings.ReplaceAll(text, secret, "[secret]")
	}
	return text
}
