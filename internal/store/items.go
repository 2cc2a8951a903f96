package store

import (
	"context"
	"database/sql"
	"strings"
)

// Item is an entry of a user's key-value store. No label of its namespace holds a dot.
type Item struct {
	Namespace            []string
	Key                  string
	Value                string // a JSON object
	CreatedAt, UpdatedAt int64
}

// dotted ends each label with a dot, so that a prefix matches whole labels.
func dotted(namespace []string) string {
	if len(namespace) == 0 {
		return ""
	}
	return clean(strings.Join(namespace, ".")) + "."
}

func scanNamespace(rows *sql.Rows, namespace *[]string, rest ...any) error {
	var text string
	err := rows.Scan(append([]any{&text}, rest...)...)
	*namespace = strings.Split(strings.TrimSuffix(text, "."), ".")
	return err
}

func scanItem(rows *sql.Rows, item *Item) error {
	return scanNamespace(rows, &item.Namespace, &item.Key, &item.Value, &item.CreatedAt, &item.UpdatedAt)
}

const selectItems = `SELECT namespace, key, value, created_at, updated_at FROM items WHERE owner = $1`

// PutItem stores or replaces an item.
func (s *Store) PutItem(ctx context.Context, owner string, item Item) error {
	return s.change(ctx, `
		INSERT INTO items (owner, namespace, key, value, created_at, updated_at) VALUES ($1, $2, $3, $4, {now}, {now})
		ON CONFLICT (owner, namespace, key) DO UPDATE SET value = excluded.value, updated_at = excluded.updated_at`,
		owner, dotted(item.Namespace), clean(item.Key), clean(item.Value))
}

// Item finds an item.
func (s *Store) Item(ctx context.Context, owner string, namespace []string, key string) (Item, error) {
	return one(ctx, s.reader, scanItem, selectItems+` AND namespace = $2 AND key = $3`, owner, dotted(namespace), clean(key))
}

// DeleteItem erases an item, if there is one.
func (s *Store) DeleteItem(ctx context.Context, owner string, namespace []string, key string) error {
	return s.change(ctx, `DELETE FROM items WHERE owner = $1 AND namespace = $2 AND key = $3`, owner, dotted(namespace), clean(key))
}

// Items calls take with each item under a prefix, the latest changed first, until it returns false.
func (s *Store) Items(ctx context.Context, owner string, prefix []string, take func(Item) bool) error {
	return each(ctx, s.reader, func(rows *sql.Rows) (bool, error) {
		var item Item
		err := scanItem(rows, &item)
		return err == nil && take(item), err
	}, selectItems+` AND namespace >= $2 AND namespace < $3 ORDER BY updated_at DESC, namespace, key`, owner, dotted(prefix), dotted(prefix)+"\U0010FFFF")
}

// Namespaces returns every namespace that holds an item, in order.
func (s *Store) Namespaces(ctx context.Context, owner string) ([][]string, error) {
	return all(ctx, s.reader, func(rows *sql.Rows, namespace *[]string) error { return scanNamespace(rows, namespace) },
		`SELECT DISTINCT namespace FROM items WHERE owner = $1 ORDER BY namespace`, owner)
}
