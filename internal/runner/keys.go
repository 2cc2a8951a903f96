package runner

import (
	"cmp"
	"context"
	"sync"
	"time"

	"deepagent/internal/store"
)

// keyGrace keeps a key for a background task that has yet to start.
const keyGrace = 30 * time.Second

type keyInContext struct{}

// WithKey returns a context whose mail brings its sender's own model key. The
// key stays in this process's memory, for as long as the chat is working here.
func WithKey(ctx context.Context, key string) context.Context {
	if key == "" {
		return ctx
	}
	return context.WithValue(ctx, keyInContext{}, key)
}

// KeyOf returns the key that a context carries, or "". A Host finds a run's there.
func KeyOf(ctx context.Context) string {
	key, _ := ctx.Value(keyInContext{}).(string)
	return key
}

type keyring struct {
	mu    sync.Mutex
	chats map[string]*chatKeys
}

type chatKeys struct {
	latest string
	byRun  map[string]string // two callers may have runs waiting on one chat
	used   time.Time
}

func (k *keyring) put(receipt store.Receipt, key string) {
	if key == "" {
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.chats == nil {
		k.chats = map[string]*chatKeys{}
	}
	chat := cmp.Or(receipt.Thread.Parent, receipt.Thread.Key)
	keys := cmp.Or(k.chats[chat], &chatKeys{byRun: map[string]string{}})
	keys.latest, keys.used, k.chats[chat] = key, time.Now(), keys
	for _, letter := range receipt.Accepted {
		keys.byRun[letter.Run] = key
	}
}

func (k *keyring) get(chat, run string) string {
	k.mu.Lock()
	defer k.mu.Unlock()
	keys := cmp.Or(k.chats[chat], &chatKeys{})
	defer delete(keys.byRun, run)
	return cmp.Or(keys.byRun[run], keys.latest)
}

func (k *keyring) forgetIdle(working []*driver) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, d := range working {
		if keys := k.chats[d.chat()]; keys != nil {
			keys.used = time.Now()
		}
	}
	for chat, keys := range k.chats {
		if time.Since(keys.used) > keyGrace {
			delete(k.chats, chat)
		}
	}
}
