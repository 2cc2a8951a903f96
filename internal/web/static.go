package web

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/gofiber/fiber/v2"
	"github.com/gofiber/fiber/v2/utils"
	"github.com/valyala/fasthttp"

	"deepagent/internal/store"
	"deepagent/templates"
)

// staticVersion names the static files' content, so that browsers may keep
// them for ever. A vendored file's version is in its path.
var staticVersion = sync.OnceValue(func() string {
	sum := sha256.New()
	_ = fs.WalkDir(templates.Static, ".", func(file string, _ fs.DirEntry, err error) error {
		sum.Write([]byte(file))
		if !strings.Contains(file, "/vendor/") || path.Ext(file) == ".svg" {
			data, _ := templates.Static.ReadFile(file) // fails only for folders
			sum.Write(data)
		}
		return err
	})
	return hex.EncodeToString(sum.Sum(nil)[:5])
})

// compress gzips a finished response if the client takes that. Streams never
// pass through it: a compressor for each would outweigh the stream itself.
func compress(c *fasthttp.RequestCtx) {
	if c.Request.Header.HasAcceptEncoding("gzip") {
		c.Response.SetBodyRaw(fasthttp.AppendGzipBytesLevel(nil, c.Response.Body(), fasthttp.CompressBestSpeed))
		c.Response.Header.SetContentEncoding("gzip")
	}
}

var zipped sync.Map // static file to its gzip

// zippedStatic compresses a file on first use. A large one is embedded compressed.
func zippedStatic(file string) ([]byte, error) {
	if data, ok := zipped.Load(file); ok {
		return data.([]byte), nil
	}
	data, err := templates.Static.ReadFile(file + ".gz")
	if err != nil {
		if data, err = templates.ReadStatic(file); err != nil {
			return nil, store.ErrNotFound
		}
		data = fasthttp.AppendGzipBytes(nil, data)
	}
	zipped.Store(file, data)
	return data, nil
}

func (r *request) static() error {
	file := "static/" + r.c.Params("*")
	data, err := zippedStatic(file)
	if err != nil {
		return err
	}
	r.c.Set(fiber.HeaderContentType, utils.GetMIME(path.Ext(file)))
	r.c.Set(fiber.HeaderCacheControl, "public, max-age=31536000, immutable")
	r.c.Vary(fiber.HeaderAcceptEncoding)
	if r.c.Request().Header.HasAcceptEncoding("gzip") {
		r.c.Set(fiber.HeaderContentEncoding, "gzip")
	} else if data, err = fasthttp.AppendGunzipBytes(nil, data); err != nil {
		return err
	}
	return r.c.Send(data)
}

// inert keeps a file that is opened on its own from acting as one of our pages.
const inert = "default-src 'none'; style-src 'unsafe-inline'; sandbox"

func (r *request) logo() error {
	file := r.site.Page.Logo
	if !slices.Contains([]string{".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg", ".ico", ".avif"}, strings.ToLower(path.Ext(file))) {
		return store.ErrNotFound
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	r.c.Set(fiber.HeaderContentSecurityPolicy, inert)
	r.c.Set(fiber.HeaderCacheControl, "max-age=60")
	return r.c.Type(strings.ToLower(path.Ext(file))).Send(data)
}

func (r *request) accent() error {
	return r.c.Type("css").SendString(":root{--brand:" + r.site.Page.Accent + "}")
}

func (r *request) diagramFrame() error {
	script, err := templates.Static.ReadFile("static/js/diagram-frame.js")
	if err != nil {
		return err
	}
	script = bytes.ReplaceAll(script, []byte("\r"), nil) // as a browser does before it hashes
	sum := sha256.Sum256(script)
	r.c.Set(fiber.HeaderContentSecurityPolicy, "default-src 'none'; script-src blob: 'sha256-"+base64.StdEncoding.EncodeToString(sum[:])+"'; "+
		"style-src 'unsafe-inline'; frame-ancestors 'self'; sandbox allow-scripts")
	return r.render(templates.DiagramFrame(string(script)))
}

func (r *request) imageFrame() error {
	source := r.c.Query("src")
	// Only our own script frames this, after a click. A link to it loads nothing.
	if dest := r.c.Get("Sec-Fetch-Dest"); dest != "" && dest != "iframe" || !strings.HasPrefix(source, "http://") && !strings.HasPrefix(source, "https://") {
		return store.ErrNotFound
	}
	r.c.Set(fiber.HeaderContentSecurityPolicy, "default-src 'none'; style-src 'self'; img-src http: https:; frame-ancestors 'self'")
	return r.render(templates.ImageFrame(source))
}
