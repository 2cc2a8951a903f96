package export

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"deepagent/internal/testkit"
	"deepagent/internal/testkit/expect"
)

const sample = "# Quarterly report\n\nIt’s “fine”: café, Привет, Ελλάδα, **bold 粗体**, *italic*, ~~struck~~, `inline code`, " +
	"a [link](https://a.example/x) and 🙂 👍🏽 ❤️ ✅.[^1] 日本語のテキストと 한국어 too. Prices stay $5 or $10, and $e^{i\\pi} + 1 = 0$.\n\n" +
	"$$\nx_{1,2} = \\frac{-b \\pm \\sqrt{b^2 - 4ac}}{2a}\n$$\n\n## Steps\n\n1. First, a point that runs on for long enough to need a second line, so that we see how it hangs.\n" +
	"   - nested\n     - deeper\n2. Second\n   ```sh\n   ls -l \"$HOME\" # it’s 你好 🙂\n   ```\n\n- [x] done\n- [ ] to do\n\n> A quotation.\n>\n> > Within another.\n\n" +
	"```go\n// main greets.\nfunc main() {\n\tfmt.Println(\"ok\", 42, \"a string that is far too long to fit on a single line of the page\", true)\n}\n```\n\n" +
	"### Figures\n\n| Region | Notes | Total |\n|---|---|--:|\n| North | Steady growth through the quarter, helped by two large orders that came in late and may not recur. | 1,200 |\n" +
	"| South | `flat`<br>second line | 87 |\n\n---\n\n![A chart](https://a.example/c.png)\n\n[^1]: A footnote.\n"

func answer(text string) Document { return Document{Sections: []Section{{Text: text}}} }

func printed(t *testing.T, document Document) string {
	t.Helper()
	file, err := PDF(document)
	if err != nil {
		t.Fatal(err)
	}
	var complaints strings.Builder
	command := exec.Command(testkit.Need(t, "pdftotext"), "-layout", "-", "-")
	command.Stdin, command.Stderr = bytes.NewReader(file), &complaints
	text, err := command.Output()
	if err != nil || complaints.Len() > 0 {
		t.Fatal(err, complaints.String())
	}
	return string(text)
}

func squeezed(text string) string { return strings.Join(strings.Fields(text), "") }

func TestPDFHoldsItsText(t *testing.T) {
	text := printed(t, Document{"A title 🙂", []Section{{"You", "keep **this**\n  as typed", true}, {"Assistant", sample, false}}})
	expect.Has(t, text, "A title", "keep **this**\n", "It’s “fine”: café, Привет, Ελλάδα", "粗体", "🙂", "👍🏽", "❤️", "한국어", "$5 or $10", `fmt.Println("ok", 42`,
		"☑", "1,200", "[Image: A chart]", "A footnote.", "1 of ")
	for _, markup := range []string{"```", "|---", "~~", "<br>", `\frac`, "faithful"} {
		if strings.Contains(text, markup) {
			t.Errorf("%q was printed", markup)
		}
	}
}

func TestWrappingLosesNothing(t *testing.T) {
	for _, run := range []string{strings.Repeat("天地玄黄宇宙洪荒", 30), strings.Repeat("abcdefghij", 40), strings.Repeat("🙂é", 100)} {
		for _, form := range []string{"%s", "```\n%s", "|a|\n|-|\n|%s|", "> - ## %s"} {
			expect.Has(t, squeezed(printed(t, answer(fmt.Sprintf(form, run)))), run)
		}
	}
}

func TestTablesRepeatTheirHeader(t *testing.T) {
	table := "|Name|b|c|d|e|f|g|Square|\n" + strings.Repeat("|-", 8) + "\n"
	for i := range 100 {
		table += fmt.Sprintf("|row%d|some words that wrap|c|d|e|f|g|%d|\n", i, i*i)
	}
	text := printed(t, answer(table+"|last|"+strings.Repeat("tall ", 2000)))
	expect.Has(t, text, "row99", "9801")
	if pages := strings.Count(text, "\f"); pages < 3 || strings.Count(text, "Square") != pages || strings.Count(text, "tall") != 2000 {
		t.Errorf("%d headers on %d pages, with %d words of the tall cell", strings.Count(text, "Square"), pages, strings.Count(text, "tall"))
	}
}

func TestALongWordDoesNotSqueezeOtherColumns(t *testing.T) {
	word := strings.Repeat("x", 300)
	text := printed(t, answer("|a|b|c|\n|-|-|-|\n|"+word+"|we go on as we did up to now|7|"))
	expect.Has(t, text, "we go on as we did")
	expect.Same(t, strings.Count(text, "x"), len(word))
	expect.Has(t, printed(t, answer("|a|b|\n|-|-|\n|"+word[:50]+"|"+strings.Repeat("prose ", 99))), word[:50])
}

func TestHostileTextIsSetOrRefused(t *testing.T) {
	const deep = 5000
	for _, text := range []string{
		strings.Repeat(">", deep) + "core", strings.Repeat("- ", deep) + "core", strings.Repeat("*", deep) + "core" + strings.Repeat("*", deep),
		strings.Repeat("![", deep) + "core" + strings.Repeat("](b)", deep), "$" + strings.Repeat("{", deep) + " core$",
		"core [" + strings.Repeat("🙂", deep) + "](https://a.example/" + strings.Repeat("x", 50_000) + ")",
	} {
		file, err := PDF(answer(text))
		if err != nil || len(file) > 2*mostLinked {
			t.Errorf("%.20q gave %d bytes (%v)", text, len(file), err)
		}
		expect.Has(t, textOnPaper(t, paginate(typeset(answer(text), new(fontSet)))), "core")
	}
	for _, text := range []string{strings.Repeat("a", mostBytes+1), strings.Repeat("\r", mostLines+1)} {
		_, err := PDF(answer(text))
		expect.Has(t, fmt.Sprint(err), "over the limit")
	}
}

func TestPDFSaysWhatItCannotSet(t *testing.T) {
	expect.Has(t, printed(t, answer("שלום עולם and مرحبا and कमल")), "cannot set Hebrew or Arabic or Devanagari", "שלום עולם", "مرحبا", "कमल")
	expect.Has(t, printed(t, answer("rare 𠀀")), "U+20000", "𠀀")
	if got := Unshaped("plain é Я 世 🙂 … ไทย ไทย"); !slices.Equal(got, []string{"Thai"}) {
		t.Errorf("got %v", got)
	}
}

func TestFormulas(t *testing.T) {
	for tex, want := range map[string]string{
		`\frac{a+1}{22}`: "(a+1)/22", `\frac{1}{2}x`: "(1/2)x", `\sqrt{\alpha} \le 1`: "√α ≤ 1", `\sqrt[3]{x}`: `\sqrt[3]{x}`, `\hat x`: `\hat x`, `a^{`: `a^{`,
	} {
		got := ""
		for _, span := range formula(tex, body) {
			got += span.text
		}
		if got != want {
			t.Errorf("%s was set as %s", tex, got)
		}
	}
}

func TestPDFsMadeTogetherAreAlike(t *testing.T) {
	var group sync.WaitGroup
	files := make([][]byte, 3)
	for i := range files {
		group.Go(func() { files[i], _ = PDF(answer("é ü ñ")) })
	}
	if group.Wait(); len(files[0]) == 0 || len(files[0]) != len(files[1]) || len(files[0]) != len(files[2]) {
		t.Errorf("sizes %d, %d and %d", len(files[0]), len(files[1]), len(files[2]))
	}
}

func TestMarkdown(t *testing.T) {
	if got := Markdown(Document{"Title", []Section{{Text: " exact\r\n"}}}); string(got) != " exact\r\n" {
		t.Errorf("got %q", got)
	}
	got := Markdown(Document{"a <b>\nc", []Section{{"You", "one\ntwo", true}, {"Assistant", "~~~~go\ncut", false}, {"You", "```\n# x", true}}})
	if want := "# a \\<b\\> c\n\n## You\n\none  \ntwo\n\n## Assistant\n\n~~~~go\ncut\n~~~~\n\n## You\n\n````text\n```\n# x\n````\n"; string(got) != want {
		t.Errorf("got %q", got)
	}
}

func TestFileName(t *testing.T) {
	for prompt, want := range map[string]string{
		" What's in ../\"a.txt\"?\r\nmore": "whats-in-a-txt.md", "Привет, 世界 हिन्दी": "привет-世界-हिन्दी.md", "❤️": "chat.md", "COM1": "com1-chat.md",
		strings.Repeat("世", 200): strings.Repeat("世", 48) + ".md", strings.Repeat("seventeen ", 9): "seventeen-seventeen-seventeen-seventeen.md",
	} {
		if got := FileName(prompt, "md"); got != want {
			t.Errorf("%q became %q", prompt, got)
		}
	}
}

func textOnPaper(t *testing.T, pages [][]placed) string {
	var set strings.Builder
	for _, row := range slices.Concat(pages...) {
		for _, text := range row.texts {
			if text.x < 0 || text.x+widthOf(text.glyphs) > pageWidth-marginSide/2 || row.top+row.height > pageHeight-marginBottom+0.01 {
				t.Fatalf("text at %.0f, %.0f is off the page", text.x, row.top)
			}
			for _, g := range text.glyphs {
				set.WriteString(g.text)
			}
		}
	}
	return set.String()
}

// landsOnPaper holds that all text is within the page, and that typed text loses no character.
func landsOnPaper(t *testing.T, fonts *fontSet, source string, plain bool) {
	fonts.missing = nil
	got := textOnPaper(t, paginate(typeset(Document{Sections: []Section{{Text: source, Plain: plain}}}, fonts)))
	for _, r := range norm.NFC.String(source) {
		if plain && unicode.IsLetter(r) && strings.Count(got, string(r)) < strings.Count(norm.NFC.String(source), string(r)) {
			t.Fatalf("%q lost a %q", source, r)
		}
	}
}

func TestRandomMarkdownLandsOnPaper(t *testing.T) {
	parts := []string{
		"\n", "\n\n", "> ", "- ", "  ", "123456789. ", "# ", "```\n", "$$\n", "|", "\n|a|b|\n|-|-:|\n", "**", "`", "[^1]", "\n[^1]: ", "---",
		"word ", strings.Repeat("W", 70), "世界", "🙂", "שלום", "\t",
	}
	random, fonts := rand.New(rand.NewPCG(1, 2)), new(fontSet)
	for i := range 2000 {
		source := ""
		for range random.IntN(20) {
			source += parts[random.IntN(len(parts))]
		}
		landsOnPaper(t, fonts, source, i%10 == 0)
	}
}

func FuzzLayout(f *testing.F) {
	f.Add(sample, false)
	f.Add(strings.Repeat("> 1. ", 40)+"deep\n\n"+strings.Repeat("|wide", 40)+"\n"+strings.Repeat("|-", 40)+"\n\n-\n- ```", false)
	f.Add("\u200Da\u0301\x01\xFF\t👨‍👩‍👧\n\nb", true)
	fonts := new(fontSet)
	f.Fuzz(func(t *testing.T, source string, plain bool) { landsOnPaper(t, fonts, source, plain) })
}

func BenchmarkPDF(b *testing.B) {
	latin := strings.Map(func(r rune) rune { return min(r, 'ž') }, sample)
	for name, text := range map[string]string{"10 pages": strings.Repeat(latin, 12), "100 pages": strings.Repeat(latin, 120), "10 pages with CJK and emoji": strings.Repeat(sample, 12)} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := PDF(answer(text)); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(len(paginate(typeset(answer(text), new(fontSet))))), "pages")
		})
	}
}
