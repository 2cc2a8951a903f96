package trust

import (
	"maps"
	"path/filepath"
	"slices"

	"deepagent/internal/config"
)

// project returns what is in force of dir's .opencode.json, and the hold on the rest.
func (k *Keeper) project(s *state, dir string) (config.Project, *pending) {
	path := filepath.Join(dir, config.ProjectFile)
	k.projects = including(k.projects, path)
	file := s.inForce(path)
	project := projectOf(dir, file)
	held := except(projectRisks(project), s.Accepted[dir])
	own := k.isOwn(s, dir)
	accept := func() {
		s.Accepted[dir] = including(s.Accepted[dir], ids(held)...)
		delete(s.Known, path)
	}
	if own && len(held) > 0 {
		if _, suspect := s.Known[path]; !suspect && !tracked(path) { // the user wrote it
			accept()
			return project, nil
		}
		s.Known[path] = false
	}
	items := switchOff(held, func(text string) string { return text })
	project.Problems = append(project.Problems, warnings(path, items)...)
	hold := Hold{Dir: dir, Summary: "This folder's " + config.ProjectFile + " came with its repository. Some parts wait until you trust them."}
	if !own && !s.Trusted[dir] {
		hold.Summary = "This repository is not trusted yet, so some features are off."
		items = append(items, "Start language servers, which may run the repository's own code")
	}
	if len(items) == 0 {
		return project, nil
	}
	if len(held) > 0 {
		hold.File, hold.Diff = path, diff(path, content{}, file)
	}
	hold.ID, hold.Items = holdID(dir, "project", file.Data, items), items
	return project, &pending{hold, func() {
		if accept(); !own {
			s.Trusted[dir] = true
		}
	}}
}

func projectOf(dir string, file content) config.Project {
	data, err := file.read()
	if err != nil && !file.Missing {
		return config.UnreadableProject(dir, err)
	}
	return config.LoadProject(dir, data)
}

// projectRisks counts a server on this machine too: a repository has no
// business with the user's local services.
func projectRisks(project config.Project) []risk {
	risks := allowRisks(project.Permissions)
	for _, name := range slices.Sorted(maps.Keys(project.MCP)) {
		risks = append(risks, serverRisk(project.MCP, name))
	}
	return risks
}

// acceptAdded spares an administrator a second question about a diff's own lines.
func (s *state) acceptAdded(dir string, before, now content) {
	added := except(projectRisks(projectOf(dir, now)), ids(projectRisks(projectOf(dir, before))))
	s.Accepted[dir] = including(s.Accepted[dir], ids(added)...)
}
