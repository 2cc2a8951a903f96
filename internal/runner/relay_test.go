package runner

import (
	"context"
	"testing"

	"deepagent/internal/store"
	"deepagent/internal/testkit"
	"deepagent/internal/testkit/expect"
)

func TestAFollowerThatCameBeforeTheServersHadMetGetsTheDraft(t *testing.T) {
	r, db := newRig(t), expect.Must(store.OpenPostgres(ctx, testkit.Postgres(t)))
	r.Close()
	r.chat = expect.Must(db.EnsureThread(ctx, r.chat))
	r.Runner = New(db, r)
	r.follow(func(ctx context.Context, _ request) reply { return r.stall(ctx, "Half") })
	r.post(said("go"))
	receive(t, r.reached)

	other := New(db, r)
	follower := other.Follow(r.chat.Key, 0) // its listener is still connecting
	defer func() { follower.Close(); other.Close(); r.Close(); expect.OK(db.Close()) }()
	for text := ""; text != "Half"; text = expect.Must(follower.Read(ctx))[0].Draft.Text {
		receive(t, follower.Bell)
	}
}
