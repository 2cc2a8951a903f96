package markdown

import (
	"archive/zip"
	"cmp"
	_ "embed"
	"path"
	"strings"
	"sync"

	"github.com/alecthomas/chroma/v3"
)

// packedLexers holds chroma's lexers, and their licence. Importing its package
// lexers instead would cost every start 8 ms and 2.7 MB, code or no code.
//
//go:generate go run pack_lexers.go
//go:embed lexers.zip
var packedLexers string

var lexers = sync.OnceValue(func() *chroma.LexerRegistry {
	archive, err := zip.NewReader(strings.NewReader(packedLexers), int64(len(packedLexers)))
	if err != nil {
		panic(err)
	}
	chroma.MatchTimeout = patience
	registry := chroma.NewLexerRegistry()
	for _, file := range archive.File {
		if path.Ext(file.Name) == ".xml" {
			registry.Register(chroma.MustNewXMLLexer(archive, file.Name))
		}
	}
	return registry
})

// lexerNamed returns the lexer for a fence's language, or nil.
func lexerNamed(language string) chroma.Lexer {
	if language == "" || language == "text" {
		return nil
	}
	return lexers().Get(language)
}

// lexerFor returns the lexer for a file, or nil.
func lexerFor(filename string) chroma.Lexer {
	return cmp.Or(lexers().Match(filename), lexers().Match(strings.ToLower(filename)))
}
