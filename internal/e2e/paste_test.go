package e2e

import (
	"strings"
	"testing"

	"deepagent/internal/testkit/expect"
)

func TestAHugePasteBecomesAFile(t *testing.T) {
	page := visit(t, start(t, setup{script: says("Got it.")}))
	page.fill("Message", "What failed?")
	page.value(`{ then(done) {
		const clipboardData = new DataTransfer();
		clipboardData.setData("text/plain", "a line of a log\n".repeat(100000));
		done(named("Message").dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true })));
	} }`)
	page.enter()
	page.idle(1)
	expect.Has(t, page.text(), "What failed?", "pasted.txt")
	expect.Same(t, page.value(`fetch($(".said .chip").href).then((response) => response.text())`) == strings.Repeat("a line of a log\n", 100000), true)
}
