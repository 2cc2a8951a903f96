package store

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"deepagent/internal/testkit/expect"
	"deepagent/internal/thread"
)

// prose returns texts whose words are as unevenly common as a language's.
func prose() func(words int) string {
	random := rand.New(rand.NewPCG(3, 4))
	vocabulary := []string{"the", "and", "that"}
	for len(vocabulary) < 50_000 {
		word := make([]byte, 3+random.IntN(7))
		for i := range word {
			word[i] = "eeeettaaooiinnsshrdlcumwfgypbvk"[random.IntN(31)]
		}
		vocabulary = append(vocabulary, string(word))
	}
	rank := rand.NewZipf(random, 1.1, 2, uint64(len(vocabulary)-1))
	return func(words int) string {
		var text strings.Builder
		for range words {
			text.WriteString(vocabulary[rank.Uint64()] + " ")
		}
		return text.String()
	}
}

// fill stores 10,000 chats of six messages for ann, after one chat for bob.
func fill(s *Store, text func(int) string) {
	newChat(s, "bob", "only", "the one chat")
	for hundred := range 100 {
		expect.OK(s.write(ctx, func(tx source) error {
			for i := range 100 {
				key := fmt.Sprint("chat", hundred, "x", i)
				expect.Must(ensureThread(ctx, tx, Thread{Key: key, ID: key, Owner: "ann", Title: text(6)}))
				var events []thread.Event
				for seq := int64(1); seq < 6; seq += 2 {
					events = append(events, thread.Event{Seq: seq, Body: &thread.Said{Text: text(15) + key}}, thread.Event{Seq: seq + 1, Body: reply(text(100))})
				}
				expect.OK(appendEvents(ctx, tx, Batch{Thread: key, Events: events}, true))
			}
			return nil
		}))
	}
}

func BenchmarkTenThousandChats(b *testing.B) {
	for _, kind := range []string{"sqlite", "postgres"} {
		b.Run(kind, func(b *testing.B) {
			s, text := open(b, address(b, kind)), prose()
			fill(s, text)
			long := newChat(s, "ann", "long")
			for range 1000 {
				long.turn(long.Seq, text(15))
			}
			measure := func(name string, work func()) {
				b.Run(name, func(b *testing.B) {
					for b.Loop() {
						work()
					}
				})
			}
			measure("history", func() { expect.Must(s.History(ctx, "ann", false, Cursor{}, 50)) })
			measure("tail", func() { expect.Must(s.Tail(ctx, long.Key, expect.Must(s.Tree(ctx, long.Thread)).Path(long.Seq), 20)) })
			for _, query := range []string{"e", "t", "th", "tea", "the", "that", "e t a", "the chat7x7", "chat7x77", "chat", "nowhere", "e nowhere"} {
				measure("search "+query, func() { expect.Must(s.Search(ctx, "ann", query, 30)) })
			}
			measure("search t among another's", func() { expect.Must(s.Search(ctx, "bob", "t", 30)) })
			measure("append", func() { long.add(reply(text(100))) })
		})
	}
}
