package web

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/gofiber/fiber/v2"

	"deepagent/internal/repo"
	"deepagent/internal/thread"
	"deepagent/internal/vfs"
	"deepagent/templates"
)

var workbenchRoutes = []Route{
	{"GET", "/repositories", Admin, (*request).repositoriesPage},
	{"POST", "/repositories", Admin, (*request).openFolder},
	{"GET", "/repositories/folders", Admin, (*request).browseFolders},
	{"POST", "/repositories/clones", Admin, (*request).startClone},
	{"GET", "/repositories/clones/:clone", Admin, (*request).cloneProgress},
	{"DELETE", "/repositories/clones/:clone", Admin, (*request).dismissClone},
	{"DELETE", "/repositories/:repo", Admin, (*request).forgetRepo},
	{"GET", "/repositories/:repo/tree", Admin, inFolder((*request).treeLevel)},
	{"GET", "/repositories/:repo/file", Admin, inFolder((*request).viewFile)},
	{"POST", "/repositories/:repo/highlight", Admin, (*request).highlightBlock},
	{"GET", "/repositories/:repo/watch", Admin, inFolder((*request).watchFiles)},
	{"GET", "/repositories/:repo/graph", Admin, inFolder((*request).graphState)},
	{"POST", "/repositories/:repo/graph", Admin, inFolder((*request).rebuildGraph)},

	{"GET", "/chat/:id/edits", Owner, (*request).listEdits},
	{"GET", "/chat/:id/edits/:ask", Owner, inFolder((*request).viewEdit)},
}

var errNotAdmin = fiber.NewError(fiber.StatusForbidden, "Only an administrator can use repositories.")

// repoID names the repository of the request's chat, or the one that a new chat's page names.
func (r *request) repoID() string {
	if r.chat.Key != "" {
		return r.chat.Repo
	}
	return r.c.FormValue("repo")
}

// folder opens the repository that the request is about.
func (r *request) folder() (*repo.Folder, error) {
	if !r.user.Admin {
		return nil, errNotAdmin
	}
	return r.Repos.Folder(r.ctx, cmp.Or(r.param("repo"), r.repoID()))
}

// workspace returns the folder that the request's chat works in.
func (r *request) workspace() (*vfs.Workspace, error) {
	if r.repoID() == "" {
		return r.Roster.Workspace, nil
	}
	folder, err := r.folder()
	if err != nil {
		return nil, err
	}
	return folder.Workspace, nil
}

// addWorkbench puts a repository's chat beside its files. A chat whose
// repository is gone can still be read.
func (r *request) addWorkbench(chat *templates.Chat) error {
	if r.repoID() == "" || r.chat.Parent != "" || r.chat.Key != "" && !r.user.Admin {
		return nil
	}
	folder, err := r.folder()
	if refusal, ok := errors.AsType[repo.Refusal](err); ok && r.chat.Key != "" {
		chat.Workbench = &templates.Workbench{Missing: refusal.Message}
		return nil
	} else if err != nil {
		return err
	}
	r.Repos.EnsureGraph(folder.Repo)
	chat.Workbench = &templates.Workbench{Repo: folder.Repo, Graph: r.Repos.Graph(folder.Repo)}
	chat.Welcome.Workspace = folder.Name
	return nil
}

// mostSelected is how much of a selection goes with a message. The model can read the rest.
const mostSelected = 16 << 10

// addOpenFile tells the model what the user is looking at. It also checks that
// they may use the chat's repository.
func (r *request) addOpenFile(said *thread.Said) error {
	if r.repoID() == "" {
		return nil
	}
	folder, err := r.folder()
	name := r.c.FormValue("open")
	if err != nil || name == "" {
		return err
	}
	text, unreadable := folder.Read(r.ctx, name)
	said.Context = fmt.Sprintf("The user has %s/%s open in the viewer.", vfs.WorkspaceDir, thread.Clip(name, 1<<10))
	var first, last int
	_, _ = fmt.Sscanf(r.c.FormValue("lines"), "%d-%d", &first, &last) // anything else selects nothing
	lines := templates.SplitLines(text)
	if last = min(last, len(lines)); unreadable == nil && 1 <= first && first <= last {
		selected := r.roster.Config.MaskLong(strings.Join(lines[first-1:last], "\n"))
		said.Context += fmt.Sprintf(" They have selected lines %d to %d:\n%s", first, last, thread.Clip(selected, mostSelected))
	}
	return nil
}
