package config

import (
	"cmp"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Mask hides the secrets in a log line or an error. Values under 4 bytes stay,
// since hiding every "1" would shred the text and give the value away.
func (c *Config) Mask(text string) string { return c.mask(text, 4) }

// MaskLong hides the secrets of 12 bytes or more in a tool's result. Shorter
// ones are too likely to be ordinary words of the user's files.
func (c *Config) MaskLong(text string) string { return c.mask(text, 12) }

func (c *Config) mask(text string, shortest int) string {
	var present []string
	for _, secret := range c.Secrets {
		if len(secret) >= shortest && strings.Contains(text, secret) {
			present = append(present, secret)
		}
	}
	// One secret may contain another.
	slices.SortFunc(present, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, secret := range present {
		text = strings.ReplaceAll(text, secret, "[secret]")
	}
	return text
}

// hide notes a secret, also in the form that it takes in a URL.
func (l *loader) hide(secret string) {
	switch letters(secret) {
	case "", "ollama", "lmstudio", "none", "empty", "optional", "notneeded", "true", "false":
		// Stand-ins and switches, which errors need as ordinary words.
	default:
		l.config.Secrets = append(l.config.Secrets, secret, url.QueryEscape(secret))
	}
}

// hideCredential hides a value such as "Bearer abc", and its token alone.
func (l *loader) hideCredential(value string) {
	if isPath(value) {
		return
	}
	l.hide(value)
	if words := strings.Fields(value); len(words) == 2 {
		l.hide(words[1])
	}
}

// hideVariable hides what ${name} stood for, unless that is a name or a place.
func (l *loader) hideVariable(name, value string) {
	if !slices.Contains([]string{"PATH", "USER", "USERNAME", "LOGNAME", "LANG", "TZ"}, name) && !isPath(value) {
		l.hide(value)
		l.hidePassword(value)
	}
}

// hidePassword hides the password of a URL, as written and as meant.
func (l *loader) hidePassword(address string) {
	_, rest, _ := strings.Cut(address, "://")
	if at := strings.LastIndex(rest, "@"); at >= 0 {
		_, written, _ := strings.Cut(rest[:at], ":")
		l.hide(written)
	}
	if parsed, err := url.Parse(address); err == nil {
		password, _ := parsed.User.Password()
		l.hide(password)
		for name, values := range parsed.Query() {
			if namesCredential(name) {
				l.hide(values[0])
			}
		}
	}
}

func isPath(value string) bool {
	if !filepath.IsAbs(value) {
		return false
	}
	_, err := os.Stat(value)
	return err == nil
}

func namesCredential(name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc([]string{"authorization", "authentication", "key", "token", "secret", "passw", "cookie", "credential"},
		func(word string) bool { return strings.Contains(name, word) }) || strings.HasSuffix(name, "auth")
}
