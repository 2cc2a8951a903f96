package web

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/a-h/templ"
	"github.com/gofiber/fiber/v2"

	"deepagent/internal/mcp"
	"deepagent/internal/roster"
	"deepagent/internal/store"
	"deepagent/internal/thread"
	"deepagent/internal/vfs"
	"deepagent/templates"
)

func (r *request) overviewPage() error {
	overview := templates.Overview{Config: r.roster.Config, Skills: r.roster.Skills, Subagents: r.roster.Subagents(), Servers: r.serverStatus(), Store: r.storeLine()}
	return r.page(func(frame templates.Frame) templ.Component { return templates.OverviewPage(frame, overview) })
}

func (r *request) serverStatus() []mcp.Status {
	servers, mask := r.Roster.MCP.Status(), r.roster.Config.Mask
	for i, server := range servers {
		servers[i].Error, servers[i].Stderr = mask(server.Error), mask(server.Stderr)
	}
	return servers
}

func (r *request) servers() error { return r.render(templates.Servers(r.serverStatus())) }

func (r *request) reconnect() error {
	r.Roster.MCP.Reconnect(r.c.Query("server"))
	return r.servers()
}

func (r *request) memoriesPage() error {
	entries, err := r.Store.Memories(r.user.Name).List(r.ctx)
	if err != nil {
		return err
	}
	entries = slices.DeleteFunc(entries, func(entry vfs.Entry) bool { return entry.Path == vfs.MainMemory })
	memories := make([]templates.Memory, len(entries)+1)
	for i, entry := range append([]vfs.Entry{{Path: vfs.MainMemory}}, entries...) {
		if memories[i], err = r.memory(entry.Path); err != nil {
			return err
		}
	}
	return r.page(func(frame templates.Frame) templ.Component { return templates.MemoriesPage(frame, memories) })
}

func (r *request) memory(file string) (templates.Memory, error) {
	if file != path.Clean(file) || !strings.HasPrefix(file, vfs.MemoriesDir+"/") {
		return templates.Memory{}, store.ErrNotFound
	}
	data, err := r.Store.Memories(r.user.Name).Read(r.ctx, file)
	if errors.Is(err, fs.ErrNotExist) && file == vfs.MainMemory {
		return templates.Memory{Path: file}, nil
	}
	return templates.Memory{Path: file, Text: string(data), Version: thread.BlobName(data)}, err
}

func (r *request) saveMemory() error {
	memory, err := r.memory(r.c.Query("path"))
	switch text := r.typed(); {
	case err != nil:
		return err
	case len(text) > roster.MostMessageBytes:
		return refuse("A memory is limited to 1 MB.")
	case memory.Version != r.c.Query("version"):
		return fiber.NewError(fiber.StatusConflict, "This memory has changed since you opened the page. Copy your text, reload, and add it again.")
	default:
		memory.Text, memory.Version = text, thread.BlobName([]byte(text))
	}
	if err := r.Store.Memories(r.user.Name).Write(r.ctx, memory.Path, []byte(memory.Text)); err != nil {
		return err
	}
	return r.render(templates.MemoryCard(memory), templates.Toast("Saved.", false))
}

func (r *request) deleteMemory() error {
	memory, err := r.memory(r.c.Query("path"))
	if err == nil {
		err = r.Store.Memories(r.user.Name).Delete(r.ctx, memory.Path)
	}
	if err != nil || memory.Path != vfs.MainMemory {
		return err
	}
	return r.render(templates.MemoryCard(templates.Memory{Path: vfs.MainMemory}))
}
