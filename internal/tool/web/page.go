package web

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net/url"
	"strconv"
	"strings"

	readability "codeberg.org/readeck/go-readability/v2"
	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/strikethrough"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"github.com/andybalholm/cascadia"
	"github.com/go-shiori/dom"
	"golang.org/x/net/html"

	"deepagent/internal/child"
)

// leastArticle is the length under which a page is taken to have no main text, as with an index, and is given whole.
const leastArticle = 250

// maxSpanned bounds the cells that a page's colspan and rowspan may add to its tables.
const maxSpanned = 20_000

var errTangled = errors.New("its HTML is too tangled to turn into text")

// markdownOf returns a page's main content.
func markdownOf(ctx context.Context, page []byte, address *url.URL) (string, error) {
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	text, err := conversion.Run(limited, append([]byte(address.String()+"\n"), page...), 2*maxBody)
	if err != nil {
		return "", cmp.Or(ctx.Err(), errTangled)
	}
	return string(text), nil
}

// conversion takes a page after a line with its address.
var conversion = child.NewJob("page-text", func(input []byte) (string, error) {
	line, page, _ := bytes.Cut(input, []byte("\n"))
	address, err := url.Parse(string(line))
	if err != nil {
		return "", err
	}
	return convert(page, address)
})

func convert(page []byte, address *url.URL) (string, error) {
	root, err := html.Parse(bytes.NewReader(page))
	if err != nil {
		return "", err
	}
	if tag := find(root, "base[href]"); tag != nil {
		if based, err := address.Parse(dom.GetAttribute(tag, "href")); err == nil {
			address = based
		}
	}
	parser := readability.NewParser()
	parser.KeepClasses = true // they name the language of a block of code
	article, err := parser.ParseDocument(root, address)
	if err == nil && article.Node != nil && len(textOf(article.Node)) >= leastArticle {
		root = article.Node
	}
	for _, noise := range cascadia.QueryAll(root, cascadia.MustCompile(`img[src^="data:"], svg, template`)) {
		noise.Parent.RemoveChild(noise)
	}
	limitSpans(root)
	tables := table.NewTablePlugin(table.WithHeaderPromotion(true), table.WithNewlineBehavior(table.NewlineBehaviorPreserve), table.WithCellPaddingBehavior(table.CellPaddingBehaviorMinimal))
	plugins := converter.WithPlugins(base.NewBasePlugin(), commonmark.NewCommonmarkPlugin(), strikethrough.NewStrikethroughPlugin(), tables)
	markdown, err := converter.NewConverter(plugins).ConvertNode(root, converter.WithDomain(address.String()))
	text := string(markdown)
	if title := brief(article.Title(), 200); title != "" && text != "" && !strings.HasPrefix(text, "# ") {
		text = "# " + title + "\n\n" + text
	}
	return text, err
}

func limitSpans(root *html.Node) {
	left := maxSpanned
	for _, cell := range cascadia.QueryAll(root, cascadia.MustCompile("[colspan], [rowspan]")) {
		const widest = 100
		columns, _ := strconv.Atoi(dom.GetAttribute(cell, "colspan"))
		rows, _ := strconv.Atoi(dom.GetAttribute(cell, "rowspan"))
		if columns <= widest && rows <= widest && left > 0 {
			left -= max(columns, 1) * max(rows, 1)
			continue
		}
		dom.RemoveAttribute(cell, "colspan")
		dom.RemoveAttribute(cell, "rowspan")
	}
}

func find(root *html.Node, selector string) *html.Node {
	return cascadia.Query(root, cascadia.MustCompile(selector))
}

func textOf(node *html.Node) string {
	if node == nil {
		return ""
	}
	return strings.Join(strings.Fields(dom.TextContent(node)), " ")
}
