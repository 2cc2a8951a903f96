package store

import (
	"context"
	"database/sql"
	"errors"
	"math"
	"slices"
	"strings"

	"deepagent/internal/thread"
)

const (
	searchPage      = 200 // matching texts read at a time
	mostSearchTerms = 32
)

// Found is a chat that a search found.
type Found struct {
	Thread
	Snippet Snippet
	text    int64
	seq     int64
}

// spoken returns the words of an event that people read as the conversation.
func spoken(body thread.Body) string {
	switch body := body.(type) {
	case *thread.Said:
		return body.Text
	case *thread.Replied:
		if body.Summary == nil && !body.Retried {
			return body.Text
		}
	case *thread.Noted:
		if body.Task != nil {
			return body.Text
		}
	}
	return ""
}

func index(ctx context.Context, tx source, key string, seq int64, text string) error {
	list := terms(text)
	if list == nil {
		return nil
	}
	return do(ctx, tx, `INSERT INTO texts (thread, seq, terms) VALUES ($1, $2, {terms $3})`, key, seq, strings.Join(list, " "))
}

// Search returns the chats in which one message holds every word of the query,
// or words that begin with them, latest match first.
func (s *Store) Search(ctx context.Context, owner, query string, limit int) (chats []Found, err error) {
	wanted := terms(query)
	wanted = wanted[:min(len(wanted), mostSearchTerms)]
	for before := int64(math.MaxInt64); wanted != nil; {
		page, err := all(ctx, s.reader, func(rows *sql.Rows, f *Found) error { return rows.Scan(append(f.fields(), &f.text, &f.seq)...) }, `
			SELECT `+threadColumns+`, texts.n, texts.seq FROM {texts matching $1} CROSS JOIN threads
			WHERE threads.key = texts.thread AND owner = $2 AND parent IS NULL AND {newest text} < $3
			ORDER BY {newest text} DESC LIMIT $4`, s.dialect.match(wanted), owner, before, searchPage)
		if err != nil {
			return nil, err
		}
		for _, found := range page {
			before = found.text
			if len(chats) < limit && !slices.ContainsFunc(chats, func(other Found) bool { return other.Key == found.Key }) {
				chats = append(chats, found)
			}
		}
		if len(chats) == limit || len(page) < searchPage {
			break
		}
	}
	return chats, s.addSnippets(ctx, chats, wanted)
}

func (s *Store) addSnippets(ctx context.Context, chats []Found, wanted []string) error {
	for i, found := range chats {
		if found.seq == 0 {
			continue // the title matched, and is shown anyway
		}
		event, err := s.Event(ctx, found.Key, found.seq)
		if errors.Is(err, ErrNotFound) {
			continue // deleted since it was found
		} else if err != nil {
			return err
		}
		chats[i].Snippet = snippet(spoken(event.Body), wanted)
	}
	return nil
}
