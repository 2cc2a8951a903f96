package cli

import (
	"fmt"
	"log/slog"

	"deepagent/internal/config"
)

// logWith sends the log to standard error, without the secrets of the settings
// that are current, since a reload may bring new ones.
func (h *Host) logWith(current func() *config.Config) {
	options := &slog.HandlerOptions{Level: current().Log.Level, ReplaceAttr: func(_ []string, attr slog.Attr) slog.Attr {
		if kind := attr.Value.Kind(); kind == slog.KindString || kind == slog.KindAny {
			attr.Value = slog.StringValue(current().Mask(fmt.Sprint(attr.Value.Any())))
		}
		return attr
	}}
	var handler slog.Handler = slog.NewTextHandler(h.Err, options)
	if current().Log.JSON {
		handler = slog.NewJSONHandler(h.Err, options)
	}
	slog.SetDefault(slog.New(handler))
}
