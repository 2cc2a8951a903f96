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
	searchPage      = 200 // matching texts read at first
	mostSearchTerms = 32
)

// Found is a chat that a search found.
type Found struct {
	Thread
	Snippet Snippet
}

// hit is a text that matches: a message, or at seq 0 the title.
type hit struct {
	thread string
	n, seq int64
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

const insertText = `INSERT INTO texts (thread, seq, terms) VALUES ($1, $2, {terms $3})`

func index(ctx context.Context, tx source, key string, seq int64, text string) error {
	list := terms(text)
	if list == nil {
		return nil
	}
	return do(ctx, tx, insertText, key, seq, strings.Join(list, " "))
}

// Search returns the chats in which one message holds every word of the query,
// or words that begin with them, latest match first.
func (s *Store) Search(ctx context.Context, owner, query string, limit int) (chats []Found, err error) {
	wanted := terms(query)
	if wanted == nil {
		return nil, nil
	}
	wanted = wanted[:min(len(wanted), mostSearchTerms)]
	hits, err := s.hits(ctx, owner, s.dialect.match(wanted), limit)
	for _, hit := range hits {
		found, err := s.describe(ctx, hit, wanted)
		if err == nil {
			chats = append(chats, found)
		} else if !errors.Is(err, ErrNotFound) { // deleted since it was found
			return nil, err
		}
	}
	return chats, err
}

// hits returns the latest match in each of the first chats that have one.
func (s *Store) hits(ctx context.Context, owner, match string, limit int) (hits []hit, err error) {
	scan := func(rows *sql.Rows, h *hit) error { return rows.Scan(&h.thread, &h.n, &h.seq) }
	searches, before := s.dialect.searches, int64(math.MaxInt64)
	// Pages grow, so that long chats full of matches cost few queries.
	for size := searchPage; len(searches) > 0 && len(hits) < limit; size *= 4 {
		page, err := all(ctx, s.reader, scan, searches[0], match, owner, before, size)
		if err != nil {
			return nil, err
		}
		for _, next := range page {
			before = next.n
			if len(hits) < limit && !slices.ContainsFunc(hits, func(other hit) bool { return other.thread == next.thread }) {
				hits = append(hits, next)
			}
		}
		if len(page) < size {
			searches = searches[1:]
		}
	}
	return hits, nil
}

func (s *Store) describe(ctx context.Context, hit hit, wanted []string) (found Found, err error) {
	if found.Thread, err = s.ThreadByKey(ctx, hit.thread); err != nil || hit.seq == 0 {
		return found, err // a title is shown anyway
	}
	event, err := s.Event(ctx, hit.thread, hit.seq)
	found.Snippet = snippet(spoken(event.Body), wanted)
	return found, err
}
