package web

import (
	"os"
	"slices"

	"github.com/a-h/templ"

	"deepagent/internal/repo"
	"deepagent/templates"
)

const chatsPerRepo = 50

func (r *request) repositoriesPage() error {
	page := templates.Repositories{CloneDir: r.Repos.CloneDir()}
	for _, clone := range r.Repos.Clones() {
		if clone.Repo != "" {
			r.Repos.Dismiss(clone.ID) // it is in the list below
		} else {
			page.Clones = append(page.Clones, clone)
		}
	}
	repos, err := r.Repos.List(r.ctx)
	if err != nil {
		return err
	}
	for _, listed := range repos {
		chats, err := r.Store.RepoChats(r.ctx, r.user.Name, listed.ID, chatsPerRepo)
		if err != nil {
			return err
		}
		_, gone := os.Stat(listed.Dir)
		page.Listed = append(page.Listed, templates.ListedRepo{Repo: listed, Missing: gone != nil, Chats: chats})
	}
	return r.page(func(frame templates.Frame) templ.Component { return templates.RepositoriesPage(frame, page) })
}

func (r *request) openFolder() error {
	opened, err := r.Repos.Open(r.ctx, repo.Request{LocalPath: r.c.FormValue("local_path")})
	if err != nil {
		return err
	}
	return r.goTo(templates.WorkbenchPath(opened.ID))
}

func (r *request) forgetRepo() error {
	if err := r.Repos.Forget(r.ctx, r.param("repo")); err != nil {
		return err
	}
	return r.goTo("/repositories")
}

func (r *request) browseFolders() error {
	dir := r.c.Query("path")
	if dir == "" {
		dir, _ = os.UserHomeDir() // without one, the picker starts at the top
	}
	listing, err := repo.Browse(dir)
	if err != nil && r.c.Query("path") == "" {
		listing, err = repo.Browse("")
	}
	if err != nil {
		return err
	}
	return r.render(templates.FolderPicker(listing))
}

func (r *request) startClone() error {
	clone, err := r.Repos.StartClone(r.ctx, repo.Request{GitURL: r.c.FormValue("git_url"), Dest: r.c.FormValue("dest")})
	if err != nil {
		return err
	}
	return r.render(templates.CloneCard(clone))
}

func (r *request) cloneProgress() error {
	clones := r.Repos.Clones()
	i := slices.IndexFunc(clones, func(clone repo.Clone) bool { return clone.ID == r.param("clone") })
	switch {
	case i < 0:
		return r.goTo("/repositories") // another tab saw it end
	case clones[i].Repo != "":
		return r.goTo(templates.WorkbenchPath(clones[i].Repo))
	case clones[i].Error != "":
		return r.render(templates.Partial("#clone-"+clones[i].ID, "outerHTML", templates.CloneCard(clones[i])))
	}
	return r.render(templates.CloneProgress(clones[i]))
}

func (r *request) dismissClone() error {
	r.Repos.Dismiss(r.param("clone"))
	return r.goTo("/repositories")
}
