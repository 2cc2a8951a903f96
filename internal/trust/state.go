package trust

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// state is what must outlast the process.
type state struct {
	// Before holds what is in force of each file that a command may have changed.
	Before map[string]content `json:"before"`
	// Running holds the start of each command that has not been seen to end.
	Running map[int]time.Time `json:"running"`
	// Commands counts them all, so that the state never repeats itself.
	Commands int `json:"commands"`

	// Known is true for a file that is the user's own, and false for one that
	// came with a repository. Such a file stays suspect if git then forgets it.
	Known map[string]bool `json:"known"`
	// Accepted holds the risks of each folder's .opencode.json that were seen.
	Accepted map[string][]string `json:"accepted"`
	// Trusted holds the repositories that an administrator trusts.
	Trusted map[string]bool `json:"trusted"`
}

func (k *Keeper) stateFile() string { return filepath.Join(k.dataDir, "trust.json") }

// view runs look, perhaps twice, on a state that no command's start overtakes.
// What look notes in the state is kept once there is a data folder.
func (k *Keeper) view(look func(*state)) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	saved, s, err := k.read()
	if err != nil {
		return err
	}
	look(s)
	if _, err := os.Stat(k.dataDir); err != nil {
		k.unsaved = s.encode()
		return nil //nolint:nilerr // nothing is created for a look
	}
	if again, _ := os.ReadFile(k.stateFile()); bytes.Equal(again, saved) && s.same(saved) {
		return nil
	}
	return k.locked(func(s *state) error {
		look(s)
		return nil
	})
}

// update changes the state, unless change fails.
func (k *Keeper) update(change func(*state) error) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if err := os.MkdirAll(k.dataDir, 0o700); err != nil {
		return fmt.Errorf("The data folder cannot be created: %w", err)
	}
	return k.locked(func(s *state) error {
		if err := change(s); err != nil || !bytes.Contains(s.encode(), []byte(`\ufffd`)) {
			return err
		}
		// JSON would save another name, and the file would go unwatched.
		return errors.New("A folder's name is not valid UTF-8. Rename it.")
	})
}

func (k *Keeper) locked(change func(*state) error) error {
	lock := flock.New(filepath.Join(k.dataDir, "trust.lock"))
	if err := lock.Lock(); err != nil {
		return fmt.Errorf("The data folder cannot be written to: %w", err)
	}
	defer lock.Close()
	saved, s, err := k.read()
	if err != nil {
		return err
	}
	if err := change(s); err != nil {
		return err
	}
	if k.settle(s); s.same(saved) {
		return nil
	}
	// Not synced: that would cost every command tens of milliseconds, and a
	// file that a power cut damages stops the load.
	draft := k.stateFile() + ".new"
	if err := os.WriteFile(draft, s.encode(), 0o600); err != nil {
		return fmt.Errorf("The data folder cannot be written to: %w", err)
	}
	return os.Rename(draft, k.stateFile())
}

func (k *Keeper) read() (saved []byte, s *state, err error) {
	s = blankState()
	saved, err = os.ReadFile(k.stateFile())
	if _, noFolder := os.Stat(k.dataDir + string(filepath.Separator)); errors.Is(err, fs.ErrNotExist) || noFolder != nil {
		if err = nil; k.unsaved != nil {
			err = json.Unmarshal(k.unsaved, s)
		}
	} else if err == nil {
		err = json.Unmarshal(saved, s)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("The record of what is trusted cannot be read (%w). Look over deepagent.toml, .env and "+
			".opencode.json, then delete %s.", err, k.stateFile())
	}
	k.settle(s)
	return saved, s, nil
}

func blankState() *state {
	return &state{
		Before: map[string]content{}, Running: map[int]time.Time{},
		Known: map[string]bool{}, Accepted: map[string][]string{}, Trusted: map[string]bool{},
	}
}

func (s *state) encode() []byte {
	encoded, _ := json.Marshal(s) // text, numbers and times always encode
	return encoded
}

func (s *state) same(saved []byte) bool {
	if saved == nil {
		saved = blankState().encode()
	}
	return bytes.Equal(s.encode(), saved)
}
