package web

import (
	"context"
	"strings"

	"github.com/a-h/templ"

	"deepagent/internal/edge"
	"deepagent/internal/markdown"
	"deepagent/internal/repo"
	"deepagent/internal/thread"
	"deepagent/internal/vfs"
	"deepagent/templates"
)

// inFolder gives a handler the repository that its request is about.
func inFolder(handle func(*request, *repo.Folder) error) func(*request) error {
	return func(r *request) error {
		folder, err := r.folder()
		if err != nil {
			return err
		}
		return handle(r, folder)
	}
}

func (r *request) treeLevel(folder *repo.Folder) error {
	nodes, err := folder.List(r.ctx, r.c.Query("path"))
	if err != nil {
		return r.render(templates.TreeNote(err.Error()))
	}
	return r.render(templates.TreeLevel(nodes))
}

func (r *request) viewed(folder *repo.Folder) templates.Viewed {
	v := templates.Viewed{Path: r.c.Query("path")}
	text, err := folder.Read(r.ctx, v.Path)
	if v.Text = text; err != nil {
		v.Problem = err.Error()
	}
	return v
}

func (r *request) viewFile(folder *repo.Folder) error {
	return r.render(templates.Viewer(r.viewed(folder)))
}

// highlightBlock colours a part of a large file that has come into view.
func (r *request) highlightBlock() error {
	return r.render(templ.Raw(markdown.Code(string(r.c.Request().Body()), r.c.Query("path"))))
}

// edit is a change to one file on disk that waits for an answer.
type edit struct {
	ID     string `json:"ask"`
	Path   string `json:"path"`
	ask    *thread.Asked
	change thread.View
}

func (r *request) edits() ([]edit, error) {
	state, err := r.Runner.State(r.ctx, r.chat)
	if err != nil {
		return nil, err
	}
	edits := []edit{}
	for _, ask := range state.Asks {
		for _, change := range append([]thread.View{ask.Preview}, ask.Preview.Parts...) {
			if name, onDisk := strings.CutPrefix(change.Path, vfs.WorkspaceDir+"/"); onDisk && (change.Diff != "" || change.Created || change.Deleted) {
				edits = append(edits, edit{ask.ID, name, ask, change})
			}
		}
	}
	return edits, nil
}

func (r *request) listEdits() error {
	edits, err := r.edits()
	if err != nil {
		return err
	}
	return r.c.JSON(edits)
}

// viewEdit shows the file alone if its edit has been answered meanwhile.
func (r *request) viewEdit(folder *repo.Folder) error {
	edits, err := r.edits()
	if err != nil {
		return err
	}
	v := r.viewed(folder)
	for _, edit := range edits {
		if edit.ID == r.param("ask") && edit.Path == v.Path {
			v.Chat, v.Ask, v.Change = r.chat.ID, edit.ask, edit.change
		}
	}
	return r.render(templates.Viewer(v))
}

func (r *request) watchFiles(folder *repo.Folder) error {
	identify := r.identify()
	return edge.Watch{Folder: folder, Allowed: func(ctx context.Context) bool {
		user, err := identify(ctx)
		return err == nil && user.Admin
	}}.Serve(r.Closing, r.c)
}

func (r *request) graphState(folder *repo.Folder) error {
	return r.render(templates.GraphState(folder.ID, r.Repos.Graph(folder.Repo)))
}

func (r *request) rebuildGraph(folder *repo.Folder) error {
	if err := r.Repos.BuildGraph(folder.Repo); err != nil {
		return err
	}
	return r.graphState(folder)
}
