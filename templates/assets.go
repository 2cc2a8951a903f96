package templates

import (
	"bytes"
	"fmt"
	"io/fs"
	"regexp"
	"strings"
	"sync"
)

// ReadStatic returns a file of the static folder. Two are put together from
// others, since each request adds to the time before a page is ready: app.css is
// the style sheets in the order of their names, and app.js is htmx and our modules.
func ReadStatic(file string) ([]byte, error) {
	switch file {
	case "static/app.css":
		sheets, _ := fs.Glob(Static, "static/css/*.css") // the pattern is valid
		return concatenated(sheets...), nil
	case "static/app.js":
		l := newLinker()
		l.out.Write(concatenated("static/vendor/htmx-4.0.2/htmx.min.js", "static/vendor/htmx-4.0.2/hx-sse.min.js"))
		l.out.WriteString(";{\nconst modules = {};\n")
		err := l.add("app")
		return append(l.out.Bytes(), "}\n"...), err
	}
	return Static.ReadFile(file)
}

func concatenated(files ...string) (joined []byte) {
	for _, file := range files {
		content, _ := Static.ReadFile(file) // they are embedded
		joined = append(append(joined, content...), '\n')
	}
	return joined
}

// linker makes one script of modules, each in a function of its own. It knows
// imports of plain names and exports of constants and functions. Any other form
// is left in, where the browser refuses it.
type linker struct {
	imports, exports *regexp.Regexp
	added            map[string]bool
	out              bytes.Buffer
}

func newLinker() *linker {
	return &linker{
		imports: regexp.MustCompile(`(?m)^import (?:(\{[^}]*\}) from )?"\./([\w-]+)\.js";`),
		exports: regexp.MustCompile(`(?m)^export ((?:const|function|async function) ([\w$]+))`),
		added:   map[string]bool{},
	}
}

// add writes a module after those that it imports.
func (l *linker) add(module string) error {
	if l.added[module] {
		return nil
	}
	l.added[module] = true
	file, err := Static.ReadFile("static/js/" + module + ".js")
	if err != nil {
		return err
	}
	source := string(file)
	for _, match := range l.imports.FindAllStringSubmatch(source, -1) {
		if err := l.add(match[2]); err != nil {
			return err
		}
		binding := ""
		if match[1] != "" {
			binding = fmt.Sprintf("const %s = modules[%q];", match[1], match[2])
		}
		source = strings.Replace(source, match[0], binding, 1)
	}
	var names []string
	for _, match := range l.exports.FindAllStringSubmatch(source, -1) {
		source, names = strings.Replace(source, match[0], match[1], 1), append(names, match[2])
	}
	fmt.Fprintf(&l.out, "modules[%q] = (() => {\n\"use strict\";\n%sreturn { %s };\n})();\n", module, source, strings.Join(names, ", "))
	return nil
}

// shapes holds each icon's markup. The server writes it in place, since a
// browser takes several times as long over a reference into the sprite.
var shapes = sync.OnceValue(func() map[string]string {
	byName := map[string]string{}
	for _, symbol := range strings.Split(string(concatenated("static/vendor/lucide-1.99.0/icons.svg")), `<symbol id="`)[1:] {
		name, rest, _ := strings.Cut(symbol, `"`)
		_, rest, _ = strings.Cut(rest, ">")
		byName[name], _, _ = strings.Cut(rest, "</symbol>")
	}
	return byName
})
