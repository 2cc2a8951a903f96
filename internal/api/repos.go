package api

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/gofiber/fiber/v2"

	"deepagent/internal/auth"
	"deepagent/internal/edge"
	"deepagent/internal/repo"
	"deepagent/internal/store"
)

var errNotAdmin = fiber.NewError(fiber.StatusForbidden, "Only an administrator can use repositories.")

func (a *API) mountRepos(router fiber.Router, prefix string) {
	router.Get(prefix+"/config", a.admin(a.repoSettings))
	router.Get(prefix+"/fs/list", a.admin(browse))
	router.Get(prefix+"/repos", a.admin(a.listRepos))
	router.Post(prefix+"/repos", a.admin(a.openRepo))
	router.Get(prefix+"/repos/:repo", a.inRepo(a.showRepo))
	router.Delete(prefix+"/repos/:repo", a.admin(a.forgetRepo))
	router.Get(prefix+"/repos/:repo/tree", a.inRepo(tree))
	router.Get(prefix+"/repos/:repo/file", a.inRepo(file))
	router.Post(prefix+"/repos/:repo/graph", a.inRepo(a.rebuildGraph))
	router.Get(prefix+"/repos/:repo/watch", tokenFromQuery, a.inRepo(a.watch))
}

func (a *API) admin(handle fiber.Handler) fiber.Handler {
	return a.signedIn(func(c *fiber.Ctx, user auth.User) error {
		if !user.Admin {
			return errNotAdmin
		}
		return handle(c)
	})
}

func (a *API) inRepo(handle func(*fiber.Ctx, *repo.Folder) error) fiber.Handler {
	return a.admin(func(c *fiber.Ctx) error {
		folder, err := a.Repos.Folder(c.UserContext(), c.Params("repo"))
		if err != nil {
			return err
		}
		return handle(c, folder)
	})
}

// repoOfRun checks the repository that an agent's route names, and returns its
// id. That is empty on the default route, where new chats are plain ones.
func (r *request) repoOfRun(chat store.Thread) (string, error) {
	id := r.c.Params("repo")
	if id != "" && !r.user.Admin {
		return "", errNotAdmin
	}
	if id != "" {
		if _, err := r.Repos.Folder(r.ctx, id); err != nil {
			return "", err
		}
	}
	if home := cmp.Or(chat.Repo, repo.Default); chat.Key != "" && home != cmp.Or(id, repo.Default) {
		return "", fiber.NewError(fiber.StatusConflict, "threadId names a thread of /agent/"+home)
	}
	return id, nil
}

func (a *API) repoSettings(c *fiber.Ctx) error {
	return c.JSON(fiber.Map{"workspaces_dir": a.Repos.CloneDir(), "graphify": repo.CanGraph()})
}

func browse(c *fiber.Ctx) error {
	listing, err := repo.Browse(c.Query("path"))
	if err != nil {
		return err
	}
	return c.JSON(listing)
}

func (a *API) describe(r repo.Repo) fiber.Map {
	graph := a.Repos.Graph(r)
	return fiber.Map{
		"repo_id": r.ID, "name": r.Name, "agent_path": "/agent/" + r.ID, "location": r.Dir, "source": r.Source,
		"graphify": graph.Ready(), "graph_building": graph.Building, "graph_error": graph.Error,
	}
}

func (a *API) listRepos(c *fiber.Ctx) error {
	repos, err := a.Repos.List(c.UserContext())
	if err != nil {
		return err
	}
	described := make([]fiber.Map, len(repos))
	for i, r := range repos {
		described[i] = a.describe(r)
	}
	return c.JSON(fiber.Map{"repos": described})
}

func (a *API) openRepo(c *fiber.Ctx) error {
	var request repo.Request
	if json.Unmarshal(c.Request().Body(), &request) != nil {
		return fiber.NewError(fiber.StatusBadRequest, "The body must be a JSON object of strings: git_url or local_path, and optionally repo_id and dest.")
	}
	opened, err := a.Repos.Open(a.Closing, request)
	if err != nil {
		return err
	}
	folder, err := a.Repos.Folder(c.UserContext(), opened.ID)
	if err != nil {
		return err
	}
	described := a.describe(opened)
	if described["tree"], err = folder.Tree(c.UserContext(), ".", 0); err != nil {
		return err
	}
	return c.JSON(described)
}

func (a *API) showRepo(c *fiber.Ctx, folder *repo.Folder) error {
	return c.JSON(a.describe(folder.Repo))
}

func (a *API) forgetRepo(c *fiber.Ctx) error {
	if err := a.Repos.Forget(c.UserContext(), c.Params("repo")); err != nil {
		return err
	}
	return c.SendStatus(fiber.StatusNoContent)
}

func (a *API) rebuildGraph(c *fiber.Ctx, folder *repo.Folder) error {
	if err := a.Repos.BuildGraph(folder.Repo); err != nil {
		return err
	}
	return a.showRepo(c.Status(fiber.StatusAccepted), folder)
}

func tree(c *fiber.Ctx, folder *repo.Folder) error {
	top, err := folder.Tree(c.UserContext(), c.Query("path"), c.QueryInt("depth"))
	if err != nil {
		return err
	}
	return c.JSON(top)
}

func file(c *fiber.Ctx, folder *repo.Folder) error {
	name := c.Query("path")
	if name == "" {
		return fiber.NewError(fiber.StatusBadRequest, "Name the file with ?path=, relative to the repository.")
	}
	content, err := folder.Read(c.UserContext(), name)
	if err != nil {
		return err
	}
	return c.JSON(fiber.Map{"path": name, "content": content})
}

// tokenFromQuery is for browsers, which cannot put a header on a WebSocket.
func tokenFromQuery(c *fiber.Ctx) error {
	if edge.Token(c) == "" {
		c.Request().Header.Set("x-api-key", c.Query("token"))
	}
	return c.Next()
}

func (a *API) watch(c *fiber.Ctx, folder *repo.Folder) error {
	token := edge.Token(c)
	return edge.Watch{Folder: folder, Whole: true, Allowed: func(ctx context.Context) bool {
		user, err := a.Auth.ByToken(ctx, token)
		return err == nil && user.Admin
	}}.Serve(a.Closing, c)
}
