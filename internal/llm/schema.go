package llm

import (
	"crypto/sha256"
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/tidwall/gjson"
)

// Past these limits a schema's branches become "any value".
const (
	maxSchemaDepth = 16
	maxSchemaBytes = 64 << 10
	maxSchemaRefs  = 1000
)

// simplify returns the copy of a schema that a server is shown: an object with
// properties, with local references inlined and others left out. A plain copy
// keeps only the keywords that every server understands. Key order is kept, as
// models write arguments in that order.
func simplify(schema json.RawMessage, plain bool) json.RawMessage {
	key := schemaKey{sha256.Sum256(schema), plain}
	simple, ok := simplified().Get(key)
	if !ok {
		simple = slices.Clip(rewrite(schema, plain))
		simplified().Add(key, simple)
	}
	return simple
}

type schemaKey struct {
	sum   [sha256.Size]byte
	plain bool
}

// simplified spares every model call the rewriting of every tool's schema.
var simplified = sync.OnceValue(func() *lru.Cache[schemaKey, json.RawMessage] {
	cache, _ := lru.New[schemaKey, json.RawMessage](1024) // fails only for no room
	return cache
})

func rewrite(schema json.RawMessage, plain bool) json.RawMessage {
	schema, ok := object(schema)
	if !ok {
		schema = json.RawMessage(noArgs)
	}
	w := schemaWriter{root: gjson.ParseBytes(schema), plain: plain, inside: []string{"#"}}
	keywords := w.gather(nil, w.root)
	// APIs refuse alternatives at the top, so offer the properties of them all.
	for _, branch := range keywords.get("anyOf").Array() {
		keywords = keywords.add("properties", w.gather(nil, branch).get("properties"))
	}
	keywords = slices.DeleteFunc(keywords, func(k keyword) bool {
		return slices.Contains([]string{"type", "anyOf", "enum", "not", "items"}, k.name)
	})
	keywords = slices.Insert(keywords, 0, keyword{"type", gjson.Parse(`"object"`)})
	w.inside = w.inside[:1]
	w.write(keywords.add("properties", gjson.Parse("{}")), 0)
	return w.out
}

type keyword struct {
	name  string
	value gjson.Result
}

type keywords []keyword

func (ks keywords) get(name string) gjson.Result {
	for _, k := range ks {
		if k.name == name {
			return k.value
		}
	}
	return gjson.Result{}
}

// add keeps the first value of a keyword, but joins properties and required.
func (ks keywords) add(name string, value gjson.Result) keywords {
	i := slices.IndexFunc(ks, func(k keyword) bool { return k.name == name })
	switch {
	case !value.Exists(), name == "properties" && !value.IsObject(), name == "required" && !value.IsArray():
	case i < 0:
		return append(ks, keyword{name, value})
	case (name == "properties" || name == "required") && len(value.Raw) > 2:
		if old := ks[i].value.Raw; len(old) == 2 {
			ks[i].value = value
		} else if len(old) < maxSchemaBytes {
			ks[i].value = gjson.Parse(old[:len(old)-1] + "," + value.Raw[1:])
		}
	}
	return ks
}

type schemaWriter struct {
	root   gjson.Result
	plain  bool
	inside []string // the references being inlined, to stop at recursion
	refs   int
	out    []byte
}

// gather adds a node's keywords, and those that it gets from $ref and allOf.
func (w *schemaWriter) gather(ks keywords, node gjson.Result) keywords {
	if !node.IsObject() {
		return ks
	}
	var inherited []gjson.Result
	for key, value := range node.ForEach {
		switch name := key.Str; name {
		case "$ref":
			inherited = append(inherited, w.resolve(value.Str))
		case "allOf":
			inherited = append(inherited, value.Array()...)
		case "oneOf":
			ks = ks.add("anyOf", value)
		case "const":
			ks = ks.add("enum", gjson.Parse("["+value.Raw+"]"))
		default:
			if w.keeps(name, value) {
				ks = ks.add(name, value)
			}
		}
	}
	for _, parent := range inherited {
		ks = w.gather(ks, parent)
	}
	return ks
}

func (w *schemaWriter) keeps(name string, value gjson.Result) bool {
	switch name {
	case "type", "properties", "required", "items", "anyOf":
		return true
	case "description":
		return value.Type == gjson.String
	case "enum":
		return value.IsArray()
	case "pattern": // llama.cpp refuses one that is not anchored
		return !w.plain && strings.HasPrefix(value.Str, "^") && strings.HasSuffix(value.Str, "$")
	case "additionalProperties", "default", "format", "minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems", "uniqueItems":
		return !w.plain
	case "exclusiveMinimum", "exclusiveMaximum", "multipleOf":
		return !w.plain && value.Type == gjson.Number
	}
	return false
}

func (w *schemaWriter) resolve(ref string) gjson.Result {
	pointer, err := url.PathUnescape(ref)
	if w.refs++; err != nil || !strings.HasPrefix(pointer, "#") || w.refs > maxSchemaRefs {
		return gjson.Result{}
	}
	node := w.root
	for _, step := range strings.Split(pointer, "/")[1:] {
		node = node.Get(gjson.Escape(strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~")))
	}
	if pointer != "#" && pointer[1] != '/' {
		return gjson.Result{}
	}
	if slices.Contains(w.inside, pointer) {
		if kind := node.Get("type"); kind.Exists() {
			return gjson.Parse(`{"type":` + kind.Raw + "}")
		}
		return gjson.Result{}
	}
	w.inside = append(w.inside, pointer)
	return node
}

func (w *schemaWriter) node(node gjson.Result, depth int) {
	if depth > maxSchemaDepth || len(w.out) > maxSchemaBytes {
		w.out = append(w.out, "{}"...)
		return
	}
	outside := len(w.inside)
	ks := w.gather(nil, node)
	if strings.Contains(ks.get("type").Raw, `"array"`) {
		ks = ks.add("items", gjson.Parse("{}")) // OpenAI and Gemini insist
	}
	w.write(ks, depth)
	w.inside = w.inside[:outside]
}

func (w *schemaWriter) write(ks keywords, depth int) {
	kind := ks.get("type")
	isObject := !kind.Exists() || strings.Contains(kind.Raw, `"object"`)
	w.out = append(w.out, '{')
	for _, k := range ks {
		if !isObject && (k.name == "properties" || k.name == "required") {
			continue
		}
		w.item(`"` + k.name + `":`)
		switch {
		case k.name == "properties":
			w.properties(k.value, depth)
		case k.name == "required":
			w.required(k.value)
		case k.name == "anyOf":
			w.out = append(w.out, '[')
			for _, branch := range k.value.Array() {
				w.item("")
				w.node(branch, depth+1)
			}
			w.out = append(w.out, ']')
		case k.name == "items", k.name == "additionalProperties" && k.value.IsObject():
			w.node(k.value, depth+1)
		default:
			w.out = append(w.out, k.value.Raw...)
		}
	}
	w.out = append(w.out, '}')
}

func (w *schemaWriter) properties(properties gjson.Result, depth int) {
	seen := map[string]bool{}
	w.out = append(w.out, '{')
	for name, property := range properties.ForEach {
		if !seen[name.Str] {
			seen[name.Str] = true
			w.item(name.Raw + ":")
			w.node(property, depth+1)
		}
	}
	w.out = append(w.out, '}')
}

func (w *schemaWriter) required(names gjson.Result) {
	seen := map[string]bool{}
	w.out = append(w.out, '[')
	for _, name := range names.Array() {
		if name.Type == gjson.String && !seen[name.Str] {
			seen[name.Str] = true
			w.item(name.Raw)
		}
	}
	w.out = append(w.out, ']')
}

// item starts the next member of an object or array.
func (w *schemaWriter) item(start string) {
	if last := w.out[len(w.out)-1]; last != '{' && last != '[' {
		w.out = append(w.out, ',')
	}
	w.out = append(w.out, start...)
}
