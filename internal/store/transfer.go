package store

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"deepagent/internal/thread"
)

// table says how one table is copied between databases.
type table struct {
	name, columns string
	order         string // keeps the order of a serial column, which is numbered afresh
	// chat is the column that ties a row to a thread, and so to that thread's fate.
	chat string
	// secret rows grant access. Bringing one back could undo its revocation.
	secret bool
}

// tables lists everything that lasts, with what a row refers to before the row.
var tables = []table{
	{name: "repos", order: "n", columns: "id, name, dir, source"},
	{name: "threads", order: "parent IS NOT NULL, created_at", chat: "key", columns: "key, owner, id, parent, agent, repo, title, model, reasoning, mode, auto, " +
		"pinned, waiting, seq, unread, lease, created_at, active_at, changed_at, status, metadata"},
	{name: "events", order: "thread, seq", chat: "thread", columns: "thread, seq, kind, version, at, after_seq, todos, data"},
	{name: "inbox", order: "n", chat: "thread", columns: "thread, key, run, from_seq, kind, version, data"},
	{name: "texts", order: "n", chat: "thread", columns: "thread, seq, terms"},
	{name: "runs", order: "n", chat: "thread", columns: "thread, id, graph, strategy, metadata, status, error, first_seq, last_seq, created_at, updated_at"},
	{name: "tasks", order: "id", chat: "thread", columns: "id, thread, agent, title, remote_thread, remote_run, status, result, created_at"},
	{name: "edits", order: "n", chat: "thread", columns: "thread, undone, turn, title, changes, at"},
	{name: "scratch", order: "scope, path", chat: "scope", columns: "scope, path, data"},
	{name: "blobs", order: "hash", columns: "hash, data"},
	{name: "blob_uses", order: "thread, hash", chat: "thread", columns: "thread, hash"},
	{name: "memories", order: "scope, path", columns: "scope, path, data"},
	{name: "items", order: "owner, namespace, key", columns: "owner, namespace, key, value, created_at, updated_at"},
	{name: "users", order: "n", columns: "name, password, replaces, admin, removed"},
	{name: "grants", order: "owner, repo, pattern", secret: true, columns: "owner, repo, pattern"},
	{name: "sessions", order: "hash", secret: true, columns: "hash, name, proof, expires_at"},
	{name: "tokens", order: "id", secret: true, columns: "id, hash, name, label, created_at"},
}

// Moved counts what a transfer did.
type Moved struct {
	Added map[string]int // rows, by table
	Chats int            // threads added, besides subagents'
	// Had counts the chats that the target held already, and Kept its accounts and
	// items that had the name of an incoming one. All are left as they are.
	Had, Kept int
	// Renamed counts the chats and memories that came in under a longer name.
	Renamed int
}

// transfer is one copy in progress.
type transfer struct {
	Moved
	from, to source
	taken    map[string]bool   // the keys of the threads that have been added
	repos    map[string]string // the ids that repositories have in the target, where they differ
}

// CopyTo adds everything in the store, as it stands at one moment, to another.
// It overwrites nothing there, and does all of it or none.
func (s *Store) CopyTo(ctx context.Context, target *Store) (Moved, error) {
	snapshot, err := s.reader.db.BeginTx(ctx, &sql.TxOptions{ReadOnly: true, Isolation: s.dialect.snapshot})
	if err != nil {
		return Moved{}, err
	}
	defer func() { _ = snapshot.Rollback() }() // it wrote nothing
	t := &transfer{Added: map[string]int{}, from: &transaction{pool: s.reader, tx: snapshot}, taken: map[string]bool{}, repos: map[string]string{}}
	err = target.write(ctx, func(tx source) error {
		t.to = tx
		for _, side := range []source{t.from, t.to} { // each waits on the other
			if err := do(ctx, side, `SELECT {be patient}`); err != nil {
				return err
			}
		}
		for _, table := range tables {
			if err := t.copy(ctx, table); err != nil {
				return fmt.Errorf("cannot copy the table %s: %w", table.name, err)
			}
		}
		return do(ctx, tx, `DELETE FROM blobs WHERE NOT EXISTS (SELECT 1 FROM blob_uses WHERE hash = blobs.hash)`)
	})
	return t.Moved, err
}

func (t *transfer) copy(ctx context.Context, table table) error {
	if table.secret && t.Had > 0 { // an earlier state of this very database
		return nil
	}
	columns := strings.Split(table.columns, ", ")
	places := make([]string, len(columns))
	for i := range places {
		places[i] = fmt.Sprint("$", i+1)
	}
	insert := fmt.Sprintf("INSERT INTO %s (%s) VALUES (%s) ON CONFLICT DO NOTHING", table.name, table.columns, strings.Join(places, ", "))
	read := table.columns
	if table.name == "texts" {
		insert, read = insertText, "thread, seq, {terms as text}"
	}
	return each(ctx, t.from, func(rows *sql.Rows) (bool, error) {
		row, err := scanRow(rows, columns)
		if err == nil {
			err = t.put(ctx, table, insert, row)
		}
		return ctx.Err() == nil, cmp.Or(err, ctx.Err())
	}, fmt.Sprintf("SELECT %s FROM %s ORDER BY %s", read, table.name, table.order))
}

// row is one row's values, which can be found by column.
type row struct {
	columns []string
	values  []any
}

// SQLite holds these as numbers, which PostgreSQL will not take for them.
var booleans = []string{"auto", "pinned", "waiting", "todos", "undone", "admin", "removed"}

func scanRow(rows *sql.Rows, columns []string) (row, error) {
	r, into := row{columns, make([]any, len(columns))}, make([]any, len(columns))
	for i := range into {
		into[i] = &r.values[i]
	}
	err := rows.Scan(into...)
	for i, value := range r.values {
		if number, ok := value.(int64); ok && slices.Contains(booleans, columns[i]) {
			r.values[i] = number != 0
		} else if data, ok := value.([]byte); ok {
			r.values[i] = notNull(data)
		}
	}
	return r, err
}

func (r row) at(column string) *any { return &r.values[slices.Index(r.columns, column)] }

func (r row) text(column string) string {
	text, _ := (*r.at(column)).(string)
	return text
}

func (t *transfer) put(ctx context.Context, table table, insert string, r row) error {
	if slices.Contains(r.columns, "repo") {
		*r.at("repo") = cmp.Or(t.repos[r.text("repo")], r.text("repo"))
	}
	switch {
	case table.name == "threads":
		return t.putThread(ctx, insert, r)
	case table.chat != "" && !t.taken[r.text(table.chat)]:
		return nil
	}
	added, err := exec(ctx, t.to, insert, r.values...)
	t.Added[table.name] += int(added)
	switch {
	case err != nil || added == 1:
	case table.name == "repos":
		return t.matchRepo(ctx, insert, r)
	case table.name == "memories":
		return t.putBeside(ctx, insert, r)
	case table.name == "users" || table.name == "items":
		t.Kept++
	}
	return err
}

// putThread leaves a chat that the target has, and its subagents, as they are. A
// lease comes along but has lapsed, so a run that was going is taken up.
func (t *transfer) putThread(ctx context.Context, insert string, r row) error {
	key, parent := r.text("key"), r.text("parent")
	if parent != "" && !t.taken[parent] {
		return nil
	}
	had, err := one(ctx, t.to, column[int], `SELECT count(*) FROM threads WHERE key = $1`, key)
	if t.Had += had; err != nil || had > 0 {
		return err
	}
	added, err := exec(ctx, t.to, insert, r.values...)
	if err == nil && added == 0 { // its owner has another chat with that id
		*r.at("id"), t.Renamed = r.text("id")+"-"+key, t.Renamed+1
		err = do(ctx, t.to, insert, r.values...)
	}
	if t.taken[key], t.Added["threads"] = true, t.Added["threads"]+1; parent == "" {
		t.Chats++
	}
	return err
}

// matchRepo keeps a repository's chats and rules with its folder when the target
// knows that folder by another id, or that id as another folder.
func (t *transfer) matchRepo(ctx context.Context, insert string, r row) error {
	old := r.text("id")
	*r.at("id") = old + "-" + thread.BlobName([]byte(r.text("dir")))[:8]
	err := do(ctx, t.to, insert, r.values...)
	if err == nil {
		t.repos[old], err = one(ctx, t.to, column[string], `SELECT id FROM repos WHERE dir = $1`, r.text("dir"))
	}
	return err
}

// putBeside keeps both versions of a memory that differs. The name comes from the
// content, so that importing again adds nothing.
func (t *transfer) putBeside(ctx context.Context, insert string, r row) error {
	data, _ := (*r.at("data")).([]byte)
	same, err := one(ctx, t.to, column[int], `SELECT count(*) FROM memories WHERE scope = $1 AND path = $2 AND data = $3`, r.text("scope"), r.text("path"), data)
	if err != nil || same > 0 {
		return err
	}
	*r.at("path") = r.text("path") + "." + thread.BlobName(data)[:8]
	added, err := exec(ctx, t.to, insert, r.values...)
	t.Added["memories"], t.Renamed = t.Added["memories"]+int(added), t.Renamed+int(added)
	return err
}
