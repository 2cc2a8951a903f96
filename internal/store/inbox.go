package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"time"

	"deepagent/internal/thread"
)

// LeaseTime is how long a lease lasts after it was last used or renewed.
const LeaseTime = 6 * time.Second

// Lease is the sole right to append to a thread and to its subagents' threads.
type Lease struct {
	Thread string
	Token  string
}

// Delivery is mail for a thread, with the files that come with it.
type Delivery struct {
	// Thread is created if it has no key yet.
	Thread Thread
	Mail   []thread.Mail
	Files  map[string][]byte // scratch files, by path
	Blobs  map[string][]byte // by hash
	// Task, when set, is stored in the same transaction.
	Task *Task
	// Run, when set, lists the mail's run. With Alone, a busy thread is ErrBusy.
	Run   *Run
	Alone bool
}

// Receipt says what came of a delivery.
type Receipt struct {
	Thread   Thread        // as it stands now
	Accepted []thread.Mail // the mail that was new
	// Lease is set when the thread was idle: the caller must now drain its inbox.
	Lease  *Lease
	Unread int
	Run    Run
}

// Deliver puts mail in a thread's inbox, and takes the lease if it is free. A
// thread that has been deleted is ErrNotFound.
func (s *Store) Deliver(ctx context.Context, delivery Delivery) (receipt Receipt, err error) {
	err = s.writeInGroup(ctx, func(tx source) error {
		receipt = Receipt{}
		if receipt.Thread, err = lockThread(ctx, tx, delivery.Thread); err != nil {
			return err
		}
		if receipt.Accepted, err = insertMail(ctx, tx, receipt.Thread.Key, delivery.Mail); err != nil || receipt.Accepted == nil {
			return err
		}
		if err := delivery.putExtras(ctx, tx, receipt.Thread.Key); err != nil {
			return err
		}
		if err := claim(ctx, tx, &receipt); err != nil {
			return err
		}
		if err := retractRuns(ctx, tx, receipt.Thread.Key, receipt.Accepted); err != nil {
			return err
		}
		return delivery.putRun(ctx, tx, &receipt)
	})
	return receipt, err
}

// lockThread makes deliveries to a thread take turns, so that the inbox's order
// is the order in which they are seen. It creates a thread that has no key.
func lockThread(ctx context.Context, tx source, t Thread) (Thread, error) {
	if t.Key == "" {
		t.Key = rand.Text()
		stored, err := ensureThread(ctx, tx, t)
		if err != nil || stored.Key == t.Key {
			return stored, err
		}
		t = stored
	}
	return t, touch(ctx, tx, t.Key)
}

func takeMail(ctx context.Context, tx source, key string, taken []string) error {
	for _, letter := range taken {
		count, err := exec(ctx, tx, `UPDATE inbox SET data = NULL WHERE thread = $1 AND key = $2 AND data IS NOT NULL`, key, letter)
		if err != nil {
			return err
		}
		if count == 0 {
			return fmt.Errorf("the mail %q is not unread", letter)
		}
	}
	return nil
}

func insertMail(ctx context.Context, tx source, key string, mail []thread.Mail) (accepted []thread.Mail, err error) {
	for _, letter := range mail {
		data, err := thread.Encode(letter.Body)
		if err != nil {
			return nil, err
		}
		letter.Key, letter.Run = clean(letter.Key), clean(letter.Run)
		added, err := exec(ctx, tx, `
			INSERT INTO inbox (thread, key, run, from_seq, kind, version, data) VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING`,
			key, letter.Key, letter.Run, letter.From, letter.Body.Kind(), thread.Version, string(data))
		if err != nil {
			return nil, err
		}
		if added == 1 {
			accepted = append(accepted, letter)
		}
	}
	return accepted, nil
}

func (d Delivery) putExtras(ctx context.Context, tx source, key string) error {
	for path, data := range d.Files {
		if err := putFile(ctx, tx, "scratch", key, path, data); err != nil {
			return err
		}
	}
	if d.Task != nil {
		if err := putTask(ctx, tx, *d.Task); err != nil {
			return err
		}
	}
	return putBlobs(ctx, tx, key, d.Blobs)
}

// claim counts the receipt's mail as unread and takes the lease if it is free.
// Counting on the thread's row is what orders a delivery against a release.
func claim(ctx context.Context, tx source, receipt *Receipt) error {
	title, token := thread.TitleOf(receipt.Accepted), rand.Text()
	_, err := one(ctx, tx, func(rows *sql.Rows, holder *string) error {
		err := rows.Scan(append(receipt.Thread.fields(), &receipt.Unread, holder)...)
		if *holder == token {
			receipt.Lease = &Lease{receipt.Thread.Key, token}
		}
		return err
	}, `
		UPDATE threads SET unread = unread + $2, changed_at = {now},
			active_at = CASE WHEN $3 <> '' THEN {now} ELSE active_at END,
			title = CASE WHEN title = '' THEN $3 ELSE title END,
			lease = CASE WHEN lease = '' OR lease_until < {now} THEN $4 ELSE lease END,
			lease_until = CASE WHEN lease = '' OR lease_until < {now} THEN {now} + $5 ELSE lease_until END
		WHERE key = $1 RETURNING `+threadColumns+`, unread, lease`,
		receipt.Thread.Key, len(receipt.Accepted), clean(title), token, LeaseTime.Milliseconds())
	return err
}

// Claim takes a thread's lease if it is free or has lapsed.
func (s *Store) Claim(ctx context.Context, key string) (Receipt, error) {
	receipt := Receipt{Thread: Thread{Key: key}}
	err := s.write(ctx, func(tx source) error { return claim(ctx, tx, &receipt) })
	return receipt, err
}

// Inbox returns a thread's unread mail, oldest first.
func (s *Store) Inbox(ctx context.Context, key string) ([]thread.Mail, error) {
	return all(ctx, s.reader, func(rows *sql.Rows, letter *thread.Mail) (err error) {
		var kind string
		var version int
		var data sql.RawBytes
		if err := rows.Scan(&letter.Key, &letter.Run, &letter.From, &kind, &version, &data); err != nil {
			return err
		}
		letter.Body, err = thread.Decode(kind, version, data)
		return err
	}, `SELECT key, run, from_seq, kind, version, data FROM inbox WHERE thread = $1 AND data IS NOT NULL ORDER BY n`, key)
}

// Renew extends leases, and returns how much mail is unread under each that
// still holds.
func (s *Store) Renew(ctx context.Context, leases []Lease) (map[Lease]int, error) {
	tokens := make([]string, len(leases))
	for i, lease := range leases {
		tokens[i] = lease.Token
	}
	held := map[Lease]int{}
	return held, s.write(ctx, func(tx source) error {
		return each(ctx, tx, func(rows *sql.Rows) (bool, error) {
			var lease Lease
			var unread int
			err := rows.Scan(&lease.Thread, &lease.Token, &unread)
			held[lease] = unread
			return true, err
		}, `UPDATE threads SET lease_until = {now} + $2 WHERE lease <> '' AND lease IN {list $1} RETURNING key, lease, unread`, list(tokens), LeaseTime.Milliseconds())
	})
}

// Abandon lets a lease lapse now, so that the next process takes the run up at once.
func (s *Store) Abandon(ctx context.Context, lease Lease) error {
	return do(ctx, s.writer, `UPDATE threads SET lease_until = 0 WHERE key = $1 AND lease = $2`, lease.Thread, lease.Token)
}

// Lapsed returns the keys of the threads whose lease holder has gone quiet.
func (s *Store) Lapsed(ctx context.Context) ([]string, error) { return s.Lapsing(ctx, 0) }

// Lapsing is Lapsed with the leases that have less than some time left.
func (s *Store) Lapsing(ctx context.Context, left time.Duration) ([]string, error) {
	return all(ctx, s.reader, column[string], `SELECT key FROM threads WHERE lease <> '' AND lease_until < {now} + $1`, left.Milliseconds())
}
