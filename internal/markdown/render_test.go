package markdown

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/net/html"
)

const outside = ` target="_blank" rel="noopener noreferrer"`

func TestRender(t *testing.T) {
	for source, want := range map[string]string{
		"\uFEFF# Hi *there*\r\na\r\nb":                   "<h1>Hi <em>there</em></h1><p>a<br>b</p>",
		`<b id="x">a</b> &lt; \&amp; ~1 ~~b~~`:           "<p>&lt;b id=&#34;x&#34;&gt;a&lt;/b&gt; &lt; &amp;amp; ~1 <del>b</del></p>",
		"<script>\n**a**\n</script>":                     "<p>&lt;script&gt;<br><strong>a</strong><br>&lt;/script&gt;</p>",
		`[a](https://a.example/?x="y" "t")`:              `<p><a href="https://a.example/?x=%22y%22" title="t"` + outside + ">a</a></p>",
		"see www.a.example or b@a.example":               `<p>see <a href="http://www.a.example"` + outside + `>www.a.example</a> or <a href="mailto:b@a.example"` + outside + ">b@a.example</a></p>",
		"见 http://a.example/?b&c。好":                      `<p>见 <a href="http://a.example/?b&amp;c"` + outside + ">http://a.example/?b&amp;c</a>。好</p>",
		"[^b][^a]\n\n[^a]: 1\n[^b]: 2\n[^b]: 3\n[^c]: 4": `<p><sup class="footnote">1</sup><sup class="footnote">2</sup></p><ol class="footnotes"><li><p>2</p></li><li><p>1</p></li></ol>`,
		`[a](/chat/1) [b](/\\b.example)`:                 `<p><a href="/chat/1">a</a> <a href="/%5Cb.example">b</a></p>`,
		"[a](JavaScript:x) [b](java&#9;script:x) [c](data:text/html,x) [d](//d.example) <vbscript:x>": "<p>a b c d vbscript:x</p>",
		"![a][1] ![b](data:image/png,x)\n\n[1]: http://u@i.example/p":                                 `<p><button type="button" class="remote-image" data-src="http://u@i.example/p" data-alt="a">Load image from i.example: a</button> b</p>`,
		"3. a\n\n4. [x] b":               `<ol start="3"><li><p>a</p></li><li class="task"><p><input type="checkbox" aria-label="Done" disabled checked> b</p></li></ol>`,
		"a|b\n-|-:\n`\\|`<BR>c":          `<div class="table" tabindex="0"><table><thead><tr><th>a</th><th class="align-right">b</th></tr></thead><tbody><tr><td><code>|</code><br>c</td><td class="align-right"></td></tr></tbody></table></div>`,
		"```Go x\nreturn `a\nb`\n```":    `<div class="code" data-lang="go"><pre tabindex="0"><code class="chroma"><span class="k">return</span> <span class="s">` + "`a</span>\n" + `<span class="s">b` + "`</span></code></pre></div>",
		"```mermaid\na-->b":              `<div class="code" data-lang="mermaid"><pre tabindex="0"><code class="chroma">a--&gt;b</code></pre></div>`,
		"a[^n] [^a-z]\n\n[^n]: note":     `<p>a<sup class="footnote">1</sup> [^a-z]</p><ol class="footnotes"><li><p>note</p></li></ol>`,
		`\(x^2\) $\$2$ $a_1<b_1$, $n$th`: `<p><span class="math">x^2</span> <span class="math">\$2</span> <span class="math">a_1&lt;b_1</span>, <span class="math">n</span>th</p>`,
		`\[a_1\]`:                        `<div class="math display">a_1</div>`,
		"so\n$$\na\n=\n- b\n$$ and":      "<p>so</p><div class=\"math display\">a\n=\n- b</div><p>and</p>",
		"is $$a\nb$$, \\[1\\]":           "<p>is <span class=\"math display\">a\nb</span>, [1]</p>",
		"$$\na\n\nb":                     `<div class="math display">a</div><p>b</p>`,
	} {
		if got := Render(source); got != want {
			t.Errorf("%q\n got %s\nwant %s", source, got, want)
		}
	}
}

func TestPricesStayPrices(t *testing.T) {
	for _, source := range []string{
		"**$5** or $10", "R$ 3 e R$ 4", "$5-$10", "US$5 and 10$", "`$HOME` and `$PATH`", "$5 or `a$`", "$HOME/$USER", "${a}${b}", "$$ is the id", "$$$ or $$$$", "```\n$x$",
	} {
		if got := Render(source); strings.Contains(got, "math") || strings.Count(got, "$") != strings.Count(source, "$") {
			t.Errorf("%q became %s", source, got)
		}
	}
}

func TestCodeKeepsLinesAndText(t *testing.T) {
	const source = "/* a\n<b> */\n\n# c \"d\n"
	for _, name := range []string{"a.go", "dir/b.PY", "Dockerfile", "c.md", "d.html", "e.ts", "unknown"} {
		marked := Code(strings.ReplaceAll(source, "\n", "\r\n"), name)
		if strings.Contains(marked, "<span") == (name == "unknown") {
			t.Errorf("%s became %s", name, marked)
		}
		lines := strings.Split(marked, "\n")
		for i, want := range strings.Split(source, "\n") {
			if textOf(parseInto(t, newContainer(), lines[i])) != want || strings.Count(lines[i], "<span") != strings.Count(lines[i], "</span") {
				t.Errorf("%s: line %d is %s", name, i+1, lines[i])
			}
		}
	}
}

func TestALexerThatLoopsIsStopped(t *testing.T) {
	for _, language := range []string{"jungle", "jsonata"} {
		for _, code := range append([]string{"\"", "/", "a = (\n;"}, pieces...) {
			joined := ""
			for _, token := range Tokens(Clean(code), language) {
				joined += token.Value
			}
			if joined != Clean(code) {
				t.Errorf("%s made %q of %q", language, joined, code)
			}
		}
	}
}

func TestEveryPackedLexerLoads(t *testing.T) {
	for _, lexer := range lexers().All() {
		if _, err := lexer.Tokenise("a"); err != nil {
			t.Errorf("%s: %v", lexer.Config().Name, err)
		}
	}
}

func textOf(root *html.Node) (text string) {
	for node := range root.Descendants() {
		if node.Type == html.TextNode {
			text += node.Data
		}
	}
	return text
}

func TestTheCacheIsBounded(t *testing.T) {
	var c cache
	for i := range 100 {
		key := snippet{"go", fmt.Sprint(i)}
		c.get(key)
		c.put(key, strings.Repeat("x", cacheBytes/10))
	}
	if _, ok := c.get(snippet{"go", "99"}); !ok || c.size > cacheBytes {
		t.Errorf("it holds %d bytes, and the newest: %v", c.size, ok)
	}
}

// pathological returns inputs of about this size that are known to hurt Markdown parsers.
func pathological(size int) map[string]string {
	inputs := map[string]string{
		"wide table":        strings.Repeat("|a", size/8) + "\n" + strings.Repeat("|-", size/8) + "\n" + strings.Repeat("b\n", size/4),
		"references":        "[a]: http://a.example/" + strings.Repeat("a", size/2) + "\n\n" + strings.Repeat("[a] ", size/8),
		"pipes":             "a\n-|\n" + strings.Repeat("`\\|`\n", size/5),
		"backslashes":       strings.Repeat("`a` ", size/8) + strings.Repeat(`\`, size/2) + "\nb",
		"links in brackets": strings.Repeat("[", size/2) + strings.Repeat("[a](b)", size/12),
		"emphasis":          strings.Repeat("*a **a ", size/14) + strings.Repeat(" a** a*", size/14),
	}
	for _, unit := range []string{
		">", "> - ", "- ", "1. ", "[", "[a](", "[a](<", "[a]\n", "[a]: b\n", "[^a]: b\n", "[^a]: ", "![[]()", "]([\n", "*a_ ", "a_", "**a ", "~~a ", "`", "`a``",
		"$a ", `\(`, "\\[\n", "$$\n", "<a ", "a@b.", "http://a.b/(", "&#", "a\n", "-\n", "|\n", " ", "\t>", "```\n", "[a](b '", `(www.a.b\`,
	} {
		inputs[unit] = strings.Repeat(unit, size/len(unit)) + "x"
	}
	return inputs
}

func TestWhatIsTooCostlyToParseStaysText(t *testing.T) {
	for _, name := range []string{"wide table", "backslashes"} {
		source := pathological(2000)[name]
		if got := textOf(parseInto(t, newContainer(), Render(source))); got != strings.TrimSpace(source) {
			t.Errorf("%s became %q", name, got)
		}
	}
	for _, unit := range []string{">", "- ", "1. ", "[^a]: "} {
		document, _ := Parse("[^a]\n\n" + strings.Repeat(unit, 1000) + "x")
		depth := 0
		for node := document; node != nil; node = node.LastChild() {
			depth++
		}
		if depth > maxDepth+5 {
			t.Errorf("%q nested %d deep", unit, depth)
		}
	}
}

func TestOutputGrowsNoFasterThanInput(t *testing.T) {
	for name, source := range pathological(30_000) {
		if size := len(Render(source)); size > 50*len(source) {
			t.Errorf("%q made %d bytes", name, size)
		}
	}
}

func BenchmarkPathological(b *testing.B) {
	for name, source := range pathological(1 << 20) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				Render(source)
			}
		})
	}
}

func BenchmarkRender(b *testing.B) {
	b.SetBytes(int64(len(answer)))
	for b.Loop() {
		Render(answer)
	}
}
