package attach

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/png"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jung-kurt/gofpdf"

	"deepagent/internal/testkit"
	"deepagent/internal/testkit/expect"
	"deepagent/internal/thread"
)

func add(t *testing.T, b *Bundle, name, data string) *Bundle {
	t.Helper()
	if err := b.Add(t.Context(), name, []byte(data)); err != nil {
		t.Fatal(err)
	}
	return b
}

func bundle(taken ...string) *Bundle { return &Bundle{Said: &thread.Said{}, Taken: taken} }

func refuses(t *testing.T, data, want string) {
	t.Helper()
	b := bundle()
	if err := b.Add(t.Context(), "f", []byte(data)); err == nil || !strings.Contains(err.Error(), want) || b.Said.Files != nil {
		t.Errorf("%.20q: got %v, want %q", data, err, want)
	}
}

func TestTextAsPeopleSaveIt(t *testing.T) {
	for _, saved := range []string{"café", "\xef\xbb\xbfcafé", "\xff\xfec\x00a\x00f\x00\xe9\x00", "\xfe\xff\x00c\x00a\x00f\x00\xe9"} {
		if b := add(t, bundle(), "a.txt", saved); string(b.Files["/uploads/a.txt"]) != "café" || !strings.HasSuffix(b.Said.Context, "\ncafé") {
			t.Errorf("%q became %q", saved, b.Files)
		}
	}
}

func TestRefusals(t *testing.T) {
	refuses(t, "caf\xe9", "not UTF-8")
	refuses(t, "PK\x03\x04\x00\x00", "attach text, a PDF")
	refuses(t, "\x89PNG\r\n\x1a\nnot really", "damaged")
	add(t, bundle(), "fits", strings.Repeat("a", MostBytes))
	refuses(t, strings.Repeat("a", MostBytes+1), "25 MB")
}

func TestNamesStayInTheFolderAndApart(t *testing.T) {
	b := bundle("/uploads/a.txt")
	for _, name := range []string{"a.txt", `C:\x\a.txt`, "../../a.txt", "..", "b\u202e\n\x00.txt"} {
		add(t, b, name, "")
	}
	want := []string{"/uploads/a-2.txt", "/uploads/a-3.txt", "/uploads/a-4.txt", "/uploads/b.txt", "/uploads/file"}
	if got := slices.Sorted(maps.Keys(b.Files)); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestOnlyShortTextsJoinTheMessage(t *testing.T) {
	b := add(t, add(t, bundle(), "long", strings.Repeat("filler ", 1000)), "short", "the gist")
	if told := b.Said.Context; strings.Contains(told, "filler") || !strings.Contains(told, "/uploads/long (7000 bytes)") || !strings.Contains(told, "the gist") {
		t.Errorf("the model is told %.300q", told)
	}
}

func TestPicturesAreKnownByContent(t *testing.T) {
	var data bytes.Buffer
	if err := png.Encode(&data, image.NewGray(image.Rect(0, 0, 2, 2))); err != nil {
		t.Fatal(err)
	}
	b := add(t, add(t, bundle(), "photo.txt", data.String()), "drawing.svg", "<svg/>")
	if picture := b.Said.Files[0].Image; picture.MIME != "image/png" || !bytes.Equal(b.Blobs[picture.Blob], data.Bytes()) || b.Said.Files[1].Image != nil {
		t.Errorf("got %+v", b.Said.Files)
	}
}

func TestPDF(t *testing.T) {
	page := func(text string) string {
		document, out := gofpdf.New("P", "mm", "A4", ""), &strings.Builder{}
		document.AddPage()
		document.SetFont("Helvetica", "", 12)
		document.Text(20, 20, text)
		if err := document.Output(out); err != nil {
			t.Fatal(err)
		}
		return out.String()
	}
	for name, prepare := range map[string]func(*testing.T){
		"poppler": func(t *testing.T) { testkit.Need(t, "pdftotext") },
		"library": func(t *testing.T) { t.Setenv("PATH", "") },
	} {
		t.Run(name, func(t *testing.T) {
			prepare(t)
			if text := add(t, bundle(), "a.pdf", page("Total: 42")).Files["/uploads/a.pdf.txt"]; !bytes.Contains(text, []byte("Total: 42")) {
				t.Errorf("got %q", text)
			}
			refuses(t, page(""), "holds no text")
			refuses(t, page("cut")[:200], "damaged")
		})
	}
}

// pdfOf numbers its objects from 2, after the catalogue.
func pdfOf(objects ...string) string {
	file, places := "%PDF-1.4\n", ""
	for i, object := range append([]string{"<</Type/Catalog/Pages 2 0 R>>"}, objects...) {
		places += fmt.Sprintf("%010d 00000 n \n", len(file))
		file += fmt.Sprintf("%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	return file + fmt.Sprintf("xref\n0 %d\n0000000000 65535 f \n%strailer\n<</Size %[1]d/Root 1 0 R>>\nstartxref\n%[3]d\n%%%%EOF\n", len(objects)+2, places, len(file))
}

func TestAPDFThatNeverEndsIsGivenUp(t *testing.T) {
	t.Setenv("PATH", "")
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	err := bundle().Add(ctx, "f", []byte(pdfOf("<</Type/Pages/Count 1/Kids[2 0 R]>>")))
	expect.Has(t, fmt.Sprint(err), "takes more than")
}
