package permission

import (
	"path"
	"slices"
	"strings"
)

var (
	keyFiles      = []string{"id_rsa", "id_dsa", "id_ecdsa", "id_ecdsa_sk", "id_ed25519", "id_ed25519_sk", ".netrc", ".pgpass", ".git-credentials"}
	keyExtensions = []string{".pem", ".key", ".p12", ".pfx", ".ppk", ".jks"}
	configFiles   = []string{"deepagent.toml", ".env", ".opencode.json"}
)

// Secret reports whether a file is likely to hold passwords or private keys.
func Secret(file string) bool {
	// A colon starts a stream's name on Windows, and is an ordinary character elsewhere.
	return secretName(path.Base(canonical(file))) || secretName(strings.ToLower(path.Base(file)))
}

func secretName(name string) bool {
	if strings.HasPrefix(name, ".env") {
		return name != ".env.example"
	}
	return slices.Contains(keyFiles, name) || slices.Contains(keyExtensions, path.Ext(name))
}

// protected reports whether a file configures the agent or runs by itself.
func (p Policy) protected(file string) bool {
	file = canonical(file)
	return slices.Contains(configFiles, path.Base(file)) ||
		slices.Contains(strings.Split(file, "/"), ".git") ||
		p.ConfigFile != "" && file == canonical(p.ConfigFile)
}

// canonical folds the spellings that macOS and Windows treat as one file.
func canonical(file string) string {
	parts := strings.Split(strings.ToLower(strings.ReplaceAll(file, `\`, "/")), "/")
	for i, part := range parts {
		part, _, _ = strings.Cut(part, ":")
		parts[i] = strings.TrimRight(part, ". ")
	}
	return strings.Join(parts, "/")
}
