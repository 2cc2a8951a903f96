package web

import (
	"mime"
	"net/http"
	"path"
	"strings"

	"github.com/gofiber/fiber/v2"

	"deepagent/internal/export"
	"deepagent/internal/permission"
	"deepagent/internal/store"
	"deepagent/internal/thread"
	"deepagent/internal/vfs"
	"deepagent/templates"
)

func (r *request) exportAnswer() error {
	turn, err := r.turnAt()
	if err != nil {
		return err
	}
	return r.export(export.Document{Title: thread.Title(turn.Said.Text), Sections: []export.Section{{Text: turn.Answer()}}})
}

func (r *request) exportChat() error {
	path, err := r.Store.Path(r.ctx, r.chat, r.chat.Seq)
	if err != nil {
		return err
	}
	doc := export.Document{Title: r.chat.Title}
	for _, turn := range thread.NewTranscript(path).Turns {
		doc.Sections = append(doc.Sections, sectionsOf(turn)...)
	}
	return r.export(doc)
}

// sectionsOf returns what was said in a turn, without its steps.
func sectionsOf(turn *thread.Turn) []export.Section {
	sections := []export.Section{{Heading: "You", Text: turn.Said.Text, Plain: true}}
	for _, file := range turn.Said.Files {
		sections[0].Text += "\n(Attached: " + file.Name + ")"
	}
	for _, item := range turn.Items {
		switch last := &sections[len(sections)-1]; {
		case item.Kind == thread.ReportItem:
			sections = append(sections, export.Section{Heading: item.Report.Agent + " (" + item.Report.Status + ")", Text: item.Text})
		case item.Kind == thread.TextItem && last.Heading == "Assistant":
			last.Text += "\n\n" + item.Text
		case item.Kind == thread.TextItem:
			sections = append(sections, export.Section{Heading: "Assistant", Text: item.Text})
		}
	}
	return sections
}

func (r *request) export(doc export.Document) error {
	switch r.param("format") {
	case "markdown":
		r.download(export.FileName(doc.Title, "md"), "text/markdown; charset=utf-8")
		return r.c.Send(export.Markdown(doc))
	case "pdf":
		data, err := export.PDF(doc)
		if err != nil {
			return refuse("The PDF could not be made (" + err.Error() + "). Use the print view or Markdown instead.")
		}
		r.download(export.FileName(doc.Title, "pdf"), "application/pdf")
		return r.c.Send(data)
	case "print":
		return r.render(templates.PrintPage(doc))
	}
	return store.ErrNotFound
}

// download makes the response a file to save, which no browser runs as a page.
func (r *request) download(name, kind string) {
	r.c.Set(fiber.HeaderContentType, kind)
	r.c.Set(fiber.HeaderContentDisposition, mime.FormatMediaType("attachment", map[string]string{"filename": name}))
	r.c.Set(fiber.HeaderContentSecurityPolicy, inert)
}

// file serves one of the chat's own files, or a file on disk that it changed.
func (r *request) file() (err error) {
	scratch := r.chat
	for scratch.Parent != "" && err == nil { // subagents share their chat's
		scratch, err = r.Store.ThreadByKey(r.ctx, scratch.Parent)
	}
	if err != nil {
		return err
	}
	workspace, err := r.workspace()
	if err != nil {
		return err
	}
	files := vfs.FS{Workspace: workspace, Memories: r.Store.Memories(r.user.Name), Scratch: r.Store.Scratch(scratch.Key)}
	node, err := files.Resolve(r.c.Query("path"))
	if err != nil {
		return store.ErrNotFound
	}
	if strings.HasPrefix(node.Path, vfs.WorkspaceDir+"/") {
		if err := r.mayDownload(node); err != nil {
			return err
		}
	}
	content, err := node.Open(r.ctx)
	if err != nil {
		return store.ErrNotFound
	}
	r.download(path.Base(node.Path), fiber.MIMEOctetStream)
	return r.c.SendStream(content)
}

func (r *request) mayDownload(node vfs.Node) error {
	if permission.Secret(node.Path) || permission.Secret(node.Real) {
		return fiber.NewError(fiber.StatusForbidden, "That file may hold passwords or keys, so it cannot be downloaded here.")
	}
	state, err := r.Runner.State(r.ctx, r.chat)
	if err == nil && state.Changed[node.Path] == 0 && state.Changed[node.Real] == 0 {
		err = store.ErrNotFound
	}
	return err
}

func (r *request) picture() error {
	data, err := r.Store.Blob(r.ctx, r.chat.Key, r.param("blob"))
	if err != nil {
		return err
	}
	// The type comes from the bytes, and is never SVG.
	if kind := http.DetectContentType(data); path.Dir(kind) == "image" {
		r.c.Set(fiber.HeaderContentType, kind)
		r.c.Set(fiber.HeaderContentSecurityPolicy, inert)
		return r.c.Send(data)
	}
	return store.ErrNotFound
}
