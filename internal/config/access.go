package config

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

func (l *loader) server() {
	table, server := l.file.Server, &l.config.Server
	if table.PublicURL != "" && !strings.Contains(table.PublicURL, "://") {
		// Cookies and origin checks depend on the scheme, so it is not guessed.
		l.fail(l.doc.at("server.public_url"), "must begin with https:// or http://")
	}
	server.PublicURL = l.baseURL(l.doc.at("server.public_url"), table.PublicURL)
	server.OnInterrupt = table.Interrupts == "on_interrupt"
	for i, written := range table.AllowedOrigins {
		if origin, ok := originOf(strings.TrimSpace(written)); ok {
			server.AllowedOrigins = append(server.AllowedOrigins, origin)
		} else {
			l.fail(l.doc.at(key("server.allowed_origins").item(i)), "must be one site with no path, such as https://app.example.com")
		}
	}
	for i, written := range table.TrustedProxies {
		written = strings.TrimSpace(written)
		_, notAddress := netip.ParseAddr(written)
		if _, notRange := netip.ParsePrefix(written); notAddress != nil && notRange != nil {
			l.fail(l.doc.at(key("server.trusted_proxies").item(i)), "must be an IP address or a range such as 10.0.0.0/8, not %q", written)
		}
		server.TrustedProxies = append(server.TrustedProxies, written)
	}
}

// originOf spells a site as a browser does in its Origin header.
func originOf(written string) (string, bool) {
	site, err := parseURL(written, "http", "https")
	if err != nil || !strings.Contains(written, "://") || strings.Contains(written, "*") || strings.Trim(site.Path, "/") != "" {
		return "", false
	}
	usualPort := map[string]string{"http": ":80", "https": ":443"}[site.Scheme]
	return site.Scheme + "://" + strings.TrimSuffix(site.Host, usualPort), true
}

func (l *loader) auth() {
	const secret, username, password = "CHAINLIT_AUTH_SECRET", "CHAINLIT_AUTH_USERNAME", "CHAINLIT_AUTH_PASSWORD"
	auth := &l.config.Auth
	auth.APIToken, auth.Secret, auth.Admin = l.setting("DEEPAGENT_API_TOKEN"), l.setting(secret), l.setting(username)
	auth.Users = l.users()

	var set, unset []string
	for _, name := range []string{secret, username, password} {
		if l.setting(name) != "" {
			set = append(set, name)
		} else {
			unset = append(unset, name)
		}
	}
	secretOfUsers := slices.Equal(set, []string{secret}) && l.getenv("CHAINLIT_AUTH_USERS") != ""
	if unset == nil {
		auth.Users = merged(auth.Users, map[string]string{auth.Admin: l.env[password].value})
	} else if set != nil && !secretOfUsers {
		l.fail(l.env[set[0]].at, "is set without %s; set all three to turn login on, or none", strings.Join(unset, " and "))
	}
	for _, value := range []string{auth.APIToken, auth.Secret, l.getenv(password)} {
		l.hide(value)
	}
}

func (l *loader) users() map[string]string {
	const name = "CHAINLIT_AUTH_USERS"
	written := l.setting(name)
	if written == "" {
		return nil
	}
	var users map[string]string
	if err := json.Unmarshal([]byte(written), &users); err != nil || len(users) == 0 {
		l.fail(l.env[name].at, `must be a JSON object of names and passwords, such as {"ada": "a long password"}`)
		return nil
	}
	for user, password := range users {
		if strings.TrimSpace(user) == "" || strings.TrimSpace(password) == "" {
			l.fail(l.env[name].at, "has a blank name or password")
		}
		l.hide(password)
	}
	return users
}

func (l *loader) database() {
	c, name := l.config, "DEEPAGENT_DATABASE_URL"
	if l.setting(name) == "" {
		name = "DATABASE_URL"
	}
	written := l.setting(name)
	l.hidePassword(written)
	scheme, rest, _ := strings.Cut(written, "://")
	scheme, _, _ = strings.Cut(scheme, "+") // Python names its driver: postgresql+asyncpg
	switch _, err := url.Parse(written); {
	case written == "":
	case strings.EqualFold(written, "memory"):
		c.DatabaseURL = "memory"
	case name == "DATABASE_URL" && l.foreignDatabase != "":
		c.Notes = append(c.Notes, fmt.Sprintf("DATABASE_URL in %s is left alone, since it may be your own application's. "+
			"To keep chats there, set DEEPAGENT_DATABASE_URL.", l.foreignDatabase))
	case rest == "" || (scheme != "postgres" && scheme != "postgresql"):
		l.fail(l.env[name].at, `must be a postgresql:// address or "memory"; for SQLite, leave it unset`)
	case err != nil:
		l.fail(l.env[name].at, "is not a valid address; percent-encode any of / ? # %% in the password")
	default:
		c.DatabaseURL = scheme + "://" + rest
	}
}
