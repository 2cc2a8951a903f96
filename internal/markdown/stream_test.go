package markdown

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

var pieces = []string{
	"# Title\n", "Some **bold** words, `code`, a [link](https://a.example) and é世🙂 that run on for a good while.\n", "Setext\n===\n", "---\n",
	"- one\n- two\n  - inner\n\n- [ ] three\n", "7. seven\n8. eight\n   ```sh\n   ls -l\n   ```\n9. nine\n", "> quoted\nlazy\n> - item\n",
	"```go\nfunc main() {\n\n\tprintln(\"<a>\", 1+2)\n}\n```\n", "````md\n```\ninner\n```\n````\n", "    indented\n",
	"| a | b |\n|:-|-:|\n| 1 | *2* |\n| 3 | 4 |\n| 5 | 6 |\n", "$$\nx^2\n$$\n", "Costs $5 or \\(y_1\\).\r\nNext line.\r\n",
}

var answer = strings.Join(pieces, "\n")

// browser applies patches as htmx does.
type browser struct {
	testing.TB
	root *html.Node
}

func newContainer() *html.Node {
	return &html.Node{Type: html.ElementNode, Data: "div", DataAtom: atom.Div, Attr: []html.Attribute{{Key: "id", Val: "m"}}}
}

func fragment(t testing.TB, markup string) []*html.Node {
	nodes, err := html.ParseFragment(strings.NewReader(markup), &html.Node{Type: html.ElementNode, Data: "template", DataAtom: atom.Template})
	if err != nil {
		t.Skip(err) // nested past this parser's own limit
	}
	return nodes
}

func parseInto(t testing.TB, parent *html.Node, markup string) *html.Node {
	for _, node := range fragment(t, markup) {
		parent.AppendChild(node)
	}
	return parent
}

func isID(a html.Attribute) bool { return a.Key == "id" }

func (b browser) apply(patches []Patch) {
	targets := map[string]*html.Node{"m": b.root} // all found before any swap
	for node := range b.root.Descendants() {
		if at := slices.IndexFunc(node.Attr, isID); at >= 0 {
			if id := node.Attr[at].Val; targets[id] != nil || !strings.HasPrefix(id, "m-") {
				b.Fatalf("bad id %s", id)
			}
			targets[node.Attr[at].Val] = node
		}
	}
	for _, patch := range patches {
		target := targets[patch.Target]
		if target == nil {
			b.Fatalf("no target for %v", patch)
		}
		switch patch.Swap {
		case "innerHTML":
			for target.FirstChild != nil {
				target.RemoveChild(target.FirstChild)
			}
			fallthrough
		case "beforeend":
			parseInto(b, target, patch.HTML)
		default:
			for _, node := range fragment(b, patch.HTML) {
				target.Parent.InsertBefore(node, target)
			}
			target.Parent.RemoveChild(target)
		}
	}
}

// outline writes a tree without its ids.
func outline(node *html.Node) string {
	if node.Type == html.TextNode {
		return html.EscapeString(node.Data)
	}
	var out strings.Builder
	fmt.Fprintf(&out, "<%s %v>", node.Data, slices.DeleteFunc(slices.Clone(node.Attr), isID))
	for child := range node.ChildNodes() {
		out.WriteString(outline(child))
	}
	return out.String() + "</>"
}

func (b browser) shows(source string) {
	b.Helper()
	if got, want := outline(b.root), outline(parseInto(b, newContainer(), Render(source))); got != want {
		b.Fatalf("%q\n got %s\nwant %s", source, got, want)
	}
}

func streamed(t testing.TB, source string, chunk func() int) (browser, *Stream) {
	b, stream := browser{t, newContainer()}, NewStream("m")
	for end := 0; end < len(source); {
		end = min(len(source), end+chunk())
		b.apply(stream.Update(source[:end]))
	}
	return b, stream
}

func TestAnyChunkingMatchesRenderEvenBeforeFinish(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 400 {
		source := ""
		for range 1 + random.IntN(8) {
			source += pieces[random.IntN(len(pieces))] + []string{"\n", "\n", ""}[random.IntN(3)]
		}
		most := 1 << random.IntN(8)
		b, stream := streamed(t, source, func() int { return 1 + random.IntN(most) })
		b.shows(source)
		if patches := stream.Finish(source); len(patches) > 0 {
			t.Fatalf("%q was finished with %v", source, patches)
		}
	}
}

func TestAnyMarkupIsFinishedAsRendered(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	marks := strings.Split("a, ,  ,\t,\n,\n,\n,\n\n,\r,- ,1. ,> ,#,```,```,~~~,$$,$,\\[,\\],|,a|b\n,-|-\n,=,*,**,`,[a],[^a],: b,(c),![,é,\xFF,<br>", ",")
	for range 2000 {
		source := ""
		for range random.IntN(30) {
			source += marks[random.IntN(len(marks))]
		}
		b, stream := streamed(t, source, func() int { return 1 + random.IntN(6) })
		b.apply(stream.Finish(source))
		b.shows(source)
	}
}

func TestFinishTouchesOnlyWhatLateDefinitionsChange(t *testing.T) {
	source := "Kept.\n\nSee [this] and that[^1].\n\nKept too.\n\n[this]: https://a.example\n\n[^1]: Note.\n"
	b, stream := streamed(t, source, func() int { return 3 })
	patches := stream.Finish(source)
	b.apply(patches)
	if b.shows(source); len(patches) != 2 {
		t.Errorf("finished with %v", patches)
	}
}

func TestGrowingTextIsOnlyAppendedTo(t *testing.T) {
	source := "Plain words.\n\n- a list\n- of things\n\n```\nsome\ncode\n```\n\nThe end."
	stream := NewStream("m")
	for end := range len(source) {
		for _, patch := range stream.Update(source[:end+1]) {
			if patch.Swap != "beforeend" {
				t.Errorf("after %q came %v", source[:end+1], patch)
			}
		}
	}
}

var longBlocks = map[string][2]string{
	"fence": {"```go\n", "x := f(%d) // ```\n"}, "list": {"", "1. item **%d**\n"}, "table": {"a|b\n-|-\n", "| %d | *x* |\n"},
	"paragraph": {"", "line **%d** here\n"}, "one line": {"", "word `%d` "}, "quote": {"", "> line %d\n>\n"},
	"fence in a list": {"- a\n  ```\n", "  x = %d\n\n"}, "blank lines": {"a", "\n\n"}, "definitions": {"", "[%d]: a\n"},
}

func longBlock(kind string, lines int) string {
	var source strings.Builder
	source.WriteString(longBlocks[kind][0])
	for i := range lines {
		source.WriteString(strings.Replace(longBlocks[kind][1], "%d", fmt.Sprint(10000+i), 1))
	}
	return source.String()
}

func TestCostGrowsLinearly(t *testing.T) {
	cost := func(source string) (parsed, sent int) {
		stream := NewStream("m")
		for end := 0; end < len(source); end += 61 {
			for _, patch := range stream.Update(source[:end]) {
				sent += len(patch.HTML)
			}
		}
		return stream.parsed, sent
	}
	for kind := range longBlocks {
		parsed, sent := cost(longBlock(kind, 2500))
		moreParsed, moreSent := cost(longBlock(kind, 10000))
		if moreParsed > 5*parsed || moreSent > 6*sent {
			t.Errorf("%s: four times the text took %d to %d bytes parsed, and %d to %d sent", kind, parsed, moreParsed, sent, moreSent)
		}
	}
}

func TestLongBlocksKeepUp(t *testing.T) {
	for _, kind := range []string{"fence", "list", "table", "paragraph", "one line", "quote", "fence in a list"} {
		source := longBlock(kind, 800)
		b, stream := streamed(t, source, func() int { return 97 })
		if text := textOf(b.root); strings.Count(text, "10799") != 1 || strings.Count(text, "10400") != 1 {
			t.Errorf("%s lost or repeated text", kind)
		}
		b.apply(stream.Finish(source))
		b.shows(source)
	}
}

func FuzzStream(f *testing.F) {
	for i, piece := range pieces {
		f.Add(piece+pieces[(i+4)%len(pieces)], uint8(i))
	}
	f.Add("![a](http://b) [c](d 'e')[^f]\n\n[^f]: <g h>\n> \t$$a\n>\t$$", uint8(1))
	allowed := strings.Fields("class href title target rel type data-src data-alt data-lang tabindex start aria-label disabled checked")
	f.Fuzz(func(t *testing.T, source string, chunk uint8) {
		b, stream := streamed(t, source, func() int { return int(chunk%32) + 1 })
		b.apply(stream.Finish(source))
		b.shows(source)
		for node := range parseInto(t, newContainer(), Render(source)).Descendants() {
			for _, attribute := range node.Attr {
				if !slices.Contains(allowed, attribute.Key) || attribute.Key == "href" && strings.HasPrefix(strings.ToLower(attribute.Val), "javascript:") {
					t.Errorf("%q made %v", source, attribute)
				}
			}
		}
	})
}

// BenchmarkStream reports the cost of a token when each one gets an update of its own.
func BenchmarkStream(b *testing.B) {
	sources := map[string]string{"answer": strings.Repeat(answer+"\n", 50)}
	for kind := range longBlocks {
		sources[kind] = longBlock(kind, 10000)
	}
	for kind, source := range sources {
		b.Run(kind, func(b *testing.B) {
			const token = 4
			for b.Loop() {
				stream := NewStream("m")
				for end := 0; end < len(source); end += token {
					stream.Update(source[:end])
				}
				stream.Finish(source)
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*len(source)/token), "µs/token")
		})
	}
}
