package templates

import (
	"strings"
	"sync"
)

const sprite = "vendor/lucide-1.94.0/icons.svg"

// shapes holds each icon's markup. The server writes it in place, since a
// browser takes several times as long over a reference into the sprite.
var shapes = sync.OnceValue(func() map[string]string {
	file, _ := Static.ReadFile("static/" + sprite) // it is embedded
	byName := map[string]string{}
	for _, symbol := range strings.Split(string(file), `<symbol id="`)[1:] {
		name, rest, _ := strings.Cut(symbol, `"`)
		_, rest, _ = strings.Cut(rest, ">")
		byName[name], _, _ = strings.Cut(rest, "</symbol>")
	}
	return byName
})
