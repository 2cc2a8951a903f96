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
	"strings"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	module := strings.TrimSpace(string(must(exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/alecthomas/chroma/v3").Output())))
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	add := func(name string, content []byte) { must(must(archive.Create(name)).Write(content)) }
	add("COPYING", must(os.ReadFile(filepath.Join(module, "COPYING"))))
	for _, file := range must(filepath.Glob(filepath.Join(module, "lexers/embedded/*.xml"))) {
		add(filepath.Base(file), must(os.ReadFile(file)))
	}
	if err := archive.Close(); err != nil {
		log.Fatal(err)
	}
	if err := os.WriteFile("lexers.zip", packed.Bytes(), 0o644); err != nil {
		log.Fatal(err)
	}
}
