//go:build linux

package bench

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"deepagent/internal/llm"
	"deepagent/internal/llm/scripted"
)

const firstToken, lastToken = "FIRST", "LAST"

// workload is the model. A message is a kind of work and its size.
func workload(r scripted.Request) scripted.Reply {
	var kind string
	var size int
	_, _ = fmt.Sscan(r.User, &kind, &size) // anything else gets the shortest answer
	calls := func(calls ...llm.Call) scripted.Reply { return scripted.Reply{Calls: calls} }
	done := len(r.Results)
	switch {
	case done > 0 && strings.HasPrefix(r.Results[done-1], "Error"):
		return scripted.Reply{Text: r.Results[done-1]} // without the last token, so the turn counts as failed
	case kind == "say":
		return answer(size, 0, markdown)
	case kind == "stamp":
		return answer(size, 20*time.Millisecond, func(int) string { return fmt.Sprintf(" at%d.", time.Now().UnixMilli()) })
	case kind == "read" && done < size:
		return calls(scripted.Call("read_file", "file_path", "README.md", "offset", done, "limit", 20))
	case kind == "mcp" && done < size:
		return calls(scripted.Call("many_tool0", "text", fmt.Sprint(done)))
	case kind == "argument" && done == 0:
		return calls(scripted.Call("write_file", "file_path", "/notes.txt", "content", strings.Repeat("Nineteen bytes long\n", size/20)))
	case kind == "subagents" && done == 0:
		return calls(slices.Repeat([]llm.Call{scripted.Call("task", "subagent_type", "general-purpose", "description", "report 5")}, size)...)
	case kind == "report" && done < size:
		return calls(scripted.Call("read_file", "file_path", "README.md", "offset", done, "limit", 20))
	case kind == "report":
		return scripted.Reply{Text: "Read it."}
	}
	return answer(0, 0, nil)
}

func answer(tokens int, pace time.Duration, token func(int) string) scripted.Reply {
	return scripted.Reply{Then: func(emit func(llm.Delta)) error {
		emit(llm.Delta{Text: firstToken + " "})
		for i, began := 0, time.Now(); i < tokens; i++ {
			time.Sleep(time.Until(began.Add(time.Duration(i) * pace)))
			emit(llm.Delta{Text: token(i)})
		}
		emit(llm.Delta{Text: "\n\n" + lastToken})
		return nil
	}}
}

// markdown is a token of an answer with headings, paragraphs, tables and code.
func markdown(i int) string {
	switch at := i % 150; {
	case at == 0:
		return fmt.Sprint("\n\n### Section ", i, "\n\n")
	case at == 80:
		return "\n\n| Name | Size |\n|---|---|"
	case at > 80 && at < 100:
		return fmt.Sprintf("\n| `f%d` | %d |", i, at)
	case at == 100:
		return "\n\n```python\n"
	case at == 149:
		return "\n```"
	case at > 100:
		return []string{"total", " += ", fmt.Sprint(i), "\n"}[at%4]
	}
	return []string{" plain", " words", " and", " *some*", " more", " of", " them."}[i%7]
}
