package store

import (
	"context"
	"database/sql"
	"slices"
)

// Ticket is a model call that waits for its turn, or has it.
type Ticket struct {
	ID, Owner string
	Admitted  bool
}

// Line is one process's part of the queue for the model.
type Line struct {
	// Mine are all of its tickets that are still in use, oldest first.
	Mine []Ticket
	Done []string
	// Limit is how many calls all processes together may have going.
	Limit int
}

// MoveLine brings the queue up to date, and returns the whole of it: first the
// tickets that are admitted, then the others in their order.
//
// A ticket joins the round after its owner's last one, or else the round that is
// being served. So someone with fifty calls waiting delays another's by one.
func (s *Store) MoveLine(ctx context.Context, line Line) (queue []Ticket, moved bool, err error) {
	err = s.write(ctx, func(tx source) error {
		if err := do(ctx, tx, `SELECT {lock tickets}`); err != nil {
			return err
		}
		left, err := exec(ctx, tx, `DELETE FROM tickets WHERE id IN {list $1} OR expires_at < {now}`, list(line.Done))
		if err != nil {
			return err
		}
		// Those who wait go first: the round being served is then known to those who join.
		admitted, err := admit(ctx, tx, line.Limit)
		if err != nil {
			return err
		}
		joined, err := renewTickets(ctx, tx, line.Mine)
		if err == nil && joined {
			_, err = admit(ctx, tx, line.Limit)
		}
		if moved = left+admitted > 0 || joined; err != nil {
			return err
		}
		queue, err = all(ctx, tx, func(rows *sql.Rows, t *Ticket) error { return rows.Scan(&t.ID, &t.Owner, &t.Admitted) },
			`SELECT id, owner, admitted FROM tickets ORDER BY admitted DESC, round, n`)
		return err
	})
	return queue, moved, err
}

func admit(ctx context.Context, tx source, limit int) (int64, error) {
	return exec(ctx, tx, `UPDATE tickets SET admitted = TRUE WHERE NOT admitted AND n IN (SELECT n FROM tickets ORDER BY admitted DESC, round, n LIMIT $1)`, limit)
}

// renewTickets extends tickets as leases are extended, and adds those that the queue lacks.
func renewTickets(ctx context.Context, tx source, tickets []Ticket) (joined bool, err error) {
	ids := make([]string, len(tickets))
	for i, ticket := range tickets {
		ids[i] = ticket.ID
	}
	known, err := all(ctx, tx, column[string], `UPDATE tickets SET expires_at = {now} + $2 WHERE id IN {list $1} RETURNING id`, list(ids), LeaseTime.Milliseconds())
	slices.Sort(known)
	for _, ticket := range tickets {
		if _, found := slices.BinarySearch(known, ticket.ID); found || err != nil {
			continue
		}
		joined, err = true, do(ctx, tx, `
			INSERT INTO tickets (id, owner, admitted, expires_at, round) VALUES ($1, $2, $3, {now} + $4, (SELECT max(round) FROM (
				SELECT max(round) + 1 AS round FROM tickets WHERE owner = $2
				UNION ALL SELECT coalesce(max(round), 0) FROM tickets WHERE admitted) AS rounds))`,
			ticket.ID, ticket.Owner, ticket.Admitted, LeaseTime.Milliseconds())
	}
	return joined, err
}
