package tool

import (
	"deepagent/internal/permission"
	"deepagent/internal/vfs"
)

// FileNeeds names a workspace path both as it was given and with links followed,
// so that a rule about either applies.
func FileNeeds(kind permission.Kind, node vfs.Node) []permission.Need {
	if node.Area != vfs.Disk {
		return nil
	}
	all := []permission.Need{{Kind: kind, Target: vfs.Rel(vfs.WorkspaceDir, node.Path)}}
	if node.Real != node.Path {
		all = append(all, permission.Need{Kind: kind, Target: vfs.Rel(vfs.WorkspaceDir, node.Real)})
	}
	return all
}
