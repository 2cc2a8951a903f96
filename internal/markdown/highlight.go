package markdown

import (
	"html"
	"strings"
	"sync"
	"time"

	"github.com/alecthomas/chroma/v3"
	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const (
	// chroma takes about 3 µs a byte, and much longer on long lines. Past these limits code stays plain.
	maxHighlighted     = 100 << 10
	maxHighlightedLine = 2000
	patience           = 250 * time.Millisecond
	patiencePerByte    = 10 * time.Microsecond

	cacheBytes = 4 << 20
)

// Code returns a file's content as the inner HTML of a .chroma element. No tag
// spans a line end, so the result splits into the same lines as the source.
func Code(source, filename string) string {
	source = strings.ReplaceAll(strings.ReplaceAll(source, "\r\n", "\n"), "\r", "␍") // a browser would break the line there
	return highlight(Clean(source), lexerFor(filename))
}

// Tokens splits code in a language that a fence names. They always join up to the code.
func Tokens(code, language string) []chroma.Token { return tokenise(code, lexerNamed(language)) }

func tokenise(code string, lexer chroma.Lexer) (tokens []chroma.Token) {
	rest := code
	defer func() {
		_ = recover() // chroma panics when a rule is faulty or too slow, which need only cost the colours
		if rest != "" {
			tokens = append(tokens, chroma.Token{Type: chroma.Text, Value: rest})
		}
	}()
	if lexer == nil || !worthHighlighting(code) {
		return nil
	}
	all, err := lexer.Tokenise(code + "\n")
	if err != nil {
		return nil
	}
	deadline := time.Now().Add(patience + time.Duration(len(code))*patiencePerByte)
	for token := range all {
		token.Value = token.Value[:min(len(token.Value), len(rest))]
		if rest == "" || !strings.HasPrefix(rest, token.Value) || time.Now().After(deadline) {
			break
		}
		if token.Value != "" {
			tokens, rest = append(tokens, token), rest[len(token.Value):]
		}
	}
	return tokens
}

func worthHighlighting(code string) bool {
	for line := range strings.Lines(code) {
		if len(line) > maxHighlightedLine {
			return false
		}
	}
	return len(code) <= maxHighlighted
}

func highlight(code string, lexer chroma.Lexer) string {
	if lexer == nil || len(code) > maxHighlighted {
		return html.EscapeString(code)
	}
	key := snippet{lexer.Config().Name, code}
	marked, ok := highlighted.get(key)
	if !ok {
		marked = markUp(tokenise(code, lexer))
		highlighted.put(key, marked)
	}
	return marked
}

func markUp(tokens []chroma.Token) string {
	var out strings.Builder
	open := ""
	enter := func(class string) {
		if open != class && open != "" {
			out.WriteString("</span>")
		}
		if open != class && class != "" {
			out.WriteString(`<span class="` + class + `">`)
		}
		open = class
	}
	for _, token := range tokens {
		for line := range strings.Lines(token.Value) {
			text, ended := strings.CutSuffix(line, "\n")
			if text != "" {
				enter(classOf(token.Type))
				out.WriteString(html.EscapeString(text))
			}
			if ended {
				enter("")
				out.WriteByte('\n')
			}
		}
	}
	enter("")
	return out.String()
}

// classOf returns chroma's short class, or "" for the many tokens that take the colour of plain text.
func classOf(kind chroma.TokenType) string {
	switch kind {
	case chroma.Text, chroma.TextWhitespace, chroma.Name, chroma.NameOther, chroma.Punctuation, chroma.Error, chroma.Other:
		return ""
	}
	return chroma.StandardTypes[kind]
}

type snippet struct{ language, code string }

// cache keeps the snippets that were highlighted last, up to cacheBytes.
type cache struct {
	mu      sync.Mutex
	entries *simplelru.LRU[snippet, string]
	size    int
}

var highlighted cache

func (c *cache) get(key snippet) (string, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil {
		const most = 4096
		c.entries, _ = simplelru.NewLRU(most, func(key snippet, marked string) { c.size -= len(key.code) + len(marked) })
	}
	return c.entries.Get(key)
}

func (c *cache) put(key snippet, marked string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries.Contains(key) {
		return
	}
	key.code = strings.Clone(key.code) // it may be a slice of something far larger
	c.entries.Add(key, marked)
	for c.size += len(key.code) + len(marked); c.size > cacheBytes; {
		c.entries.RemoveOldest()
	}
}
