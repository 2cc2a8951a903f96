package trust

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"deepagent/internal/config"
)

// Hold is something that waits for an administrator.
type Hold struct {
	ID        string // covers the content; safe in a URL
	Dir       string
	File      string // empty when a repository has no file to show
	Summary   string
	Items     []string // what accepting would permit
	Diff      string   // unified, with no header lines and secrets masked
	ByCommand bool     // a change made while a command ran, which Discard can take back
}

// ErrStale is the error for an id that no longer matches the files.
var ErrStale = errors.New("The file has changed since this was shown, or someone has already decided. Look again.")

type pending struct {
	Hold
	accept func()
}

// Held lists what waits in the server's own files and workspace, and in dirs.
func (k *Keeper) Held(dirs ...string) []Hold {
	var holds []Hold
	err := k.view(func(s *state) {
		holds = nil
		for _, p := range k.pending(s, dirs) {
			holds = append(holds, p.Hold)
		}
	})
	if err != nil {
		slog.Warn("cannot list what is held", "error", err) // Load reports it too
	}
	return holds
}

func (k *Keeper) pending(s *state, dirs []string) []*pending {
	own := k.review(s)
	folders := []string{k.workspace}
	for _, dir := range dirs {
		folders = including(folders, realDir(dir))
	}
	var all []*pending
	for _, path := range slices.Sorted(maps.Keys(s.Before)) {
		if filepath.Base(path) != config.ProjectFile || slices.Contains(folders, filepath.Dir(path)) {
			all = append(all, s.change(path, own.config.MaskLong))
		}
	}
	all = append(all, own.hold)
	for _, dir := range folders {
		_, hold := k.project(s, dir)
		all = append(all, hold)
	}
	return slices.DeleteFunc(all, func(p *pending) bool { return p == nil })
}

// Accept puts in force exactly what the Hold of that id showed. Load again to see it.
func (k *Keeper) Accept(id string) error {
	return k.decide(id, func(_ *state, p *pending) error {
		p.accept()
		return nil
	})
}

// Discard puts back the file that a command changed.
func (k *Keeper) Discard(id string) error {
	return k.decide(id, func(s *state, p *pending) error {
		if !p.ByCommand {
			return errors.New("Only a change made by a command can be discarded.")
		}
		if err := s.Before[p.File].restore(p.File); err != nil {
			return fmt.Errorf("%s cannot be put back: %w", p.File, err)
		}
		return nil
	})
}

func (k *Keeper) decide(id string, decision func(*state, *pending) error) error {
	_, encoded, _ := strings.Cut(id, "-")
	dir, _ := base64.RawURLEncoding.DecodeString(encoded) // a damaged id matches nothing
	return k.update(func(s *state) error {
		for _, p := range k.pending(s, []string{string(dir)}) {
			if p.ID == id {
				return decision(s, p)
			}
		}
		return ErrStale
	})
}

// TrustAll trusts the server's own files and workspace, and dirs. A change made
// by a command stays held.
func (k *Keeper) TrustAll(dirs ...string) error {
	// Trusting a .env can bring in another config file.
	for {
		holds := slices.DeleteFunc(k.Held(dirs...), func(hold Hold) bool { return hold.ByCommand })
		if len(holds) == 0 {
			return nil
		}
		if err := k.Accept(holds[0].ID); err != nil {
			return err
		}
	}
}

// holdID carries its folder, so that a page drawn before a restart still works.
func holdID(dir string, parts ...any) string {
	return fingerprint(parts...) + "-" + base64.RawURLEncoding.EncodeToString([]byte(dir))
}

func fingerprint(parts ...any) string {
	encoded, _ := json.Marshal(parts) // only text, bytes and switches are passed
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:16])
}
