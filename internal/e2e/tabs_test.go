package e2e

import "testing"

func TestThePickersShowWhatTheNextRunWillUse(t *testing.T) {
	s := start(t, setup{script: echo, files: files{"deepagent.toml": "[model]\nname = 'old'\nmodels = ['hosted']"}})
	page := visit(t, s)
	page.until(`named("Model").options.length === 2`)
	s.write("deepagent.toml", "[model]\nname = 'local'\nmodels = ['hosted']")
	page.until(`named("Model").value === "local"`)
	page.send("Hello.")
	page.idle(1)
	same(t, page.value(`$(".stats").title`), "local")

	other := page.another(page.value("location.href"))
	other.choose("Model", "hosted")
	page.until(`named("Model").value === "hosted"`)
}
