package store

import (
	"testing"

	"deepagent/internal/repo"
	"deepagent/internal/testkit/expect"
)

func TestImportedChatsStayWithTheirRepositorysFolder(t *testing.T) {
	everywhere(t, func(t *testing.T, to *Store) {
		from := open(t, "memory")
		for id, dir := range map[string]string{"app": "/theirs", "site": "/shared"} {
			expect.Must(from.AddRepo(ctx, repo.Repo{ID: id, Dir: dir}))
			expect.Must(from.EnsureThread(ctx, Thread{Key: dir, ID: dir, Repo: id}))
		}
		expect.Must(to.AddRepo(ctx, repo.Repo{ID: "app", Dir: "/ours"}))
		expect.Must(to.AddRepo(ctx, repo.Repo{ID: "web", Dir: "/shared"}))
		expect.Must(from.CopyTo(ctx, to))
		expect.Must(from.CopyTo(ctx, to))

		folders := map[string]string{}
		for _, listed := range expect.Must(to.Repos(ctx)) {
			folders[listed.ID] = listed.Dir
		}
		expect.Same(t, len(folders), 3)
		for _, dir := range []string{"/theirs", "/shared"} {
			expect.Same(t, folders[expect.Must(to.ThreadByKey(ctx, dir)).Repo], dir)
		}
	})
}
