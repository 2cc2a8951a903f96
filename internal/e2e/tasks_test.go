package e2e

import (
	"testing"

	"deepagent/internal/testkit/expect"
)

func TestABackgroundTasksRequestStaysInReachUntilItIsAnswered(t *testing.T) {
	const toml = `
[[async_subagents]]
name = "night-shift"
description = "Digs later."
graph_id = "supervisor"`
	s := start(t, setup{files: files{"deepagent.toml": toml}, script: func(r request) reply {
		switch r.User {
		case "Dig.":
			return does(call("start_async_task", "subagent_type", "night-shift", "description", "later"))(r)
		case "later":
			return does(call("write_file", "file_path", "hole.txt", "content", "deep"))(r)
		}
		return echo(r)
	}})
	page := visit(t, s)
	page.send("Dig.")
	page.idle(1)
	page.fill("Reason", "half a thought")
	page.send("Meanwhile.")
	page.idle(2)
	expect.Same(t, page.value(`named("Reason").value`), "half a thought")

	other := page.another(page.value("location.href"))
	other.click("Approve")
	for _, p := range []*tab{page, other} {
		p.until(`$(".report") && !$(".approval")`)
	}
	expect.Same(t, s.read("hole.txt"), "deep")
}
