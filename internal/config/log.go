package config

import (
	"cmp"
	"log/slog"
	"strings"
)

// Log says how the server writes its log.
type Log struct {
	JSON  bool
	Level slog.Level
}

func (l *loader) log() {
	const format, level = "DEEPAGENT_LOG_FORMAT", "DEEPAGENT_LOG_LEVEL"
	written := strings.ToLower(l.setting(format))
	if l.config.Log.JSON = written == "json"; !l.config.Log.JSON && written != "" && written != "text" {
		l.fail(l.env[format].at, "must be text or json")
	}
	if l.config.Log.Level.UnmarshalText([]byte(cmp.Or(l.setting(level), "info"))) != nil {
		l.fail(l.env[level].at, "must be debug, info, warn or error")
	}
}
