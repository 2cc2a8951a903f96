package app

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/natefinch/atomic"
	"mvdan.cc/sh/v3/syntax"

	"deepagent/internal/config"
	"deepagent/internal/store"
	"deepagent/templates"
)

// mostPointers is how many other data folders an empty start names.
const mostPointers = 3

// origin is what a data folder knows of itself. Its name comes from the project's
// path, so after a move only this ties the two together.
type origin struct {
	Workspace string `json:"workspace"`
	Postgres  string `json:"postgres,omitempty"` // where its chats were last kept, without credentials
	Imported  bool   `json:"imported,omitempty"` // another data folder has its chats now
}

func originOf(dataDir string) (o origin) {
	data, _ := os.ReadFile(filepath.Join(dataDir, "origin.json")) // a folder may lack one
	_ = json.Unmarshal(data, &o)
	return o
}

func (o origin) save(dataDir string) {
	if o != originOf(dataDir) {
		data, _ := json.Marshal(o)
		_ = atomic.WriteFile(filepath.Join(dataDir, "origin.json"), strings.NewReader(string(data))) // it only serves a hint
	}
}

func noteOrigin(c *config.Config, db *store.Store) {
	if c.DatabaseURL != "memory" {
		origin{Workspace: c.Workspace, Postgres: cmp.Or(db.Place, originOf(c.DataDir).Postgres)}.save(c.DataDir)
	}
}

// Earlier says where chats may have been left behind, if there are none here.
func Earlier(ctx context.Context, c *config.Config, db *store.Store) (found []templates.Earlier) {
	if empty, _ := db.Empty(ctx); !empty || c.DatabaseURL == "memory" {
		return nil
	}
	proviso := ""
	if c.DatabaseURL != "" {
		proviso = ", while DATABASE_URL is set as for this server,"
	}
	point := func(dataDir, where string) {
		if chats, _ := store.ChatsIn(ctx, filepath.Join(dataDir, sqliteName)); chats > 0 && len(found) < mostPointers {
			text := fmt.Sprintf("%s from %s can be brought here%s with:", english.Plural(chats, "chat", ""), where, proviso)
			found = append(found, templates.Earlier{Text: text, Command: importLine(c, dataDir)})
		}
	}
	if c.DatabaseURL != "" {
		point(c.DataDir, "before the switch to PostgreSQL")
	} else if place := originOf(c.DataDir).Postgres; place != "" {
		found = append(found, templates.Earlier{Text: "This project has kept its chats in PostgreSQL at " + place + ". Set DATABASE_URL again to see them. To bring them here, " +
			"run deepagent export FILE with it set, and then without it:", Command: importLine(c, "FILE")})
	}
	for _, dataDir := range orphans(c.DataDir) {
		point(dataDir, cmp.Or(originOf(dataDir).Workspace, "another folder of this name"))
	}
	return found
}

// importLine is the command that imports into this very project, from whichever folder it is run in.
func importLine(c *config.Config, from string) string {
	line := func(words ...string) string {
		for i, word := range words {
			words[i], _ = syntax.Quote(word, syntax.LangBash) // a path holds no NUL
		}
		return strings.Join(words, " ")
	}
	return line("cd", filepath.Dir(c.Path)) + " && deepagent import " + line(append([]string{from}, c.Flags...)...)
}

// orphans returns the other data folders whose project has gone from its place,
// first those of a project with this one's name.
func orphans(own string) (folders []string) {
	project := func(dataDir string) string { return dataDir[:max(0, strings.LastIndex(dataDir, "-"))] }
	entries, _ := os.ReadDir(filepath.Dir(own))
	for _, entry := range entries {
		dataDir := filepath.Join(filepath.Dir(own), entry.Name())
		o, namesake := originOf(dataDir), project(dataDir) == project(own) && project(own) != ""
		_, err := os.Stat(o.Workspace)
		switch {
		case dataDir == own || o.Imported || !errors.Is(err, fs.ErrNotExist):
		case namesake:
			folders = slices.Insert(folders, 0, dataDir)
		case o.Workspace != "":
			folders = append(folders, dataDir)
		}
	}
	return folders
}

// Import adds the chats of an export, or of a data folder, to the database.
func Import(ctx context.Context, c *config.Config, db *store.Store, from string) (store.Moved, error) {
	info, err := os.Stat(from)
	if err != nil || !info.IsDir() {
		return db.Import(ctx, from, c.DataDir)
	}
	moved, err := db.Import(ctx, filepath.Join(from, sqliteName), c.DataDir)
	if o := originOf(from); err == nil && o.Workspace != c.Workspace {
		o.Imported = true
		o.save(from)
	}
	return moved, err
}
