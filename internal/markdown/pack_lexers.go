//go:build ignore

// This program writes lexers.zip from the version of chroma in go.mod.
package main

import (
	"archive/zip"
	"bytes"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/alecthomas/chroma/v2"
	"github.com/alecthomas/chroma/v2/lexers"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	module := strings.TrimSpace(string(must(exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/alecthomas/chroma/v2").Output())))
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	add := func(name string, content []byte) { must(must(archive.Create(name)).Write(content)) }
	add("COPYING", must(os.ReadFile(filepath.Join(module, "COPYING"))))
	for _, file := range must(filepath.Glob(filepath.Join(module, "lexers/embedded/*.xml"))) {
		add(filepath.Base(file), serialise(must(chroma.Unmarshal(must(os.ReadFile(file))))))
	}
	// These two are written in Go. Markdown's lexer is inside a wrapper.
	add("go.xml", serialise(lexers.Go))
	add("markdown.xml", serialise(reflect.ValueOf(lexers.Markdown).Elem().FieldByName("Lexer").Interface()))
	if err := archive.Close(); err != nil {
		log.Fatal(err)
	}
	if err := os.WriteFile("lexers.zip", packed.Bytes(), 0o644); err != nil {
		log.Fatal(err)
	}
}

func serialise(lexer any) []byte {
	source := lexer.(*chroma.RegexLexer)
	rules := must(source.Rules())
	for _, state := range rules {
		for i, rule := range state {
			_, expands := rule.Mutator.(chroma.LexerMutator)
			switch {
			case rule.Type == nil && !expands:
				// Some lexers can loop for ever through rules that emit nothing. An empty token lets the caller stop them.
				state[i].Type = chroma.Text
			case source == lexers.Go && rule.Pattern == "(`)([^`]*)(`)":
				state[i].Type = chroma.LiteralString // it calls a template lexer in a way that XML cannot express
			}
		}
	}
	// A map has no order, and the archive should be the same each time.
	whole := must(chroma.Marshal(source))
	states := regexp.MustCompile(`(?s)<state name="[^"]*"(/>|>.*?</state>)`)
	sorted := states.FindAll(whole, -1)
	slices.SortFunc(sorted, bytes.Compare)
	return states.ReplaceAllFunc(whole, func([]byte) (next []byte) {
		next, sorted = sorted[0], sorted[1:]
		return next
	})
}
