package markdown

import (
	"archive/zip"
	_ "embed"
	"path"
	"strings"
	"sync"

	"github.com/alecthomas/chroma/v2"
)

// packedLexers holds chroma's lexers, and their licence. Importing its package
// lexers instead would cost every start 8 ms and 2.7 MB, code or no code.
//
//go:generate go run pack_lexers.go
//go:embed lexers.zip
var packedLexers string

// lexerIndex finds lexers in constant time. chroma's registry takes 9 ms to miss.
type lexerIndex struct {
	byName map[string]chroma.Lexer
	byFile map[string]chroma.Lexer // "makefile" or "*.go"
}

var lexers = sync.OnceValue(func() lexerIndex {
	archive, err := zip.NewReader(strings.NewReader(packedLexers), int64(len(packedLexers)))
	if err != nil {
		panic(err)
	}
	registry := chroma.NewLexerRegistry() // through which one lexer calls another
	index := lexerIndex{map[string]chroma.Lexer{}, map[string]chroma.Lexer{}}
	for _, file := range archive.File {
		if path.Ext(file.Name) == ".xml" {
			lexer := registry.Register(chroma.MustNewXMLLexer(archive, file.Name))
			claim(index.byName, lexer, lexer.Config().Name)
			claim(index.byName, lexer, lexer.Config().Aliases...)
			claim(index.byFile, lexer, lexer.Config().Filenames...)
		}
	}
	return index
})

func claim(index map[string]chroma.Lexer, lexer chroma.Lexer, keys ...string) {
	for _, key := range keys {
		key = strings.ToLower(key)
		if rival, ok := index[key]; !ok || (chroma.PrioritisedLexers{lexer, rival}).Less(0, 1) {
			index[key] = lexer
		}
	}
}

// lexerNamed returns the lexer for a fence's language, or nil.
func lexerNamed(language string) chroma.Lexer {
	if language == "" || language == "text" {
		return nil
	}
	if lexer, ok := lexers().byName[language]; ok {
		return lexer
	}
	return lexerFor("." + language)
}

// lexerFor returns the lexer for a file, or nil.
func lexerFor(filename string) chroma.Lexer {
	name := strings.ToLower(path.Base(filename))
	if lexer, ok := lexers().byFile[name]; ok {
		return lexer
	}
	return lexers().byFile["*"+path.Ext(name)]
}
