package files

import (
	"bytes"
	"image"
	"image/png"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestReadShowsNumberedLines(t *testing.T) {
	d := newDesk(t, map[string]string{
		"plain": "a\né\nc\n", "windows": "\uFEFFa\r\né\r\nc", "notepad": "\xFF\xFEa\x00\r\x00\n\x00\xE9\x00\r\x00\n\x00c\x00",
		"empty": "", "binary": "a\x00b", "paper": "%PDF-1.4\n", "folder/x": "",
	})
	for _, name := range []string{"plain", "windows", "notepad"} {
		d.prints("read_file", args{"file_path": name}, "1\ta", "2\té", "3\tc")
	}
	d.prints("read_file", args{"file_path": "plain", "offset": 1, "limit": 1}, "2\té", "[Lines 2-2 of 3. To go on, use offset=2.]")
	d.prints("read_file", args{"file_path": "plain", "offset": 2}, "3\tc", "[End of file.]")
	d.prints("read_file", args{"file_path": "empty"}, "[The file is empty.]")
	d.prints("read_file", args{"file_path": "binary"}, "This is a binary file (application/octet-stream, 3 B), which cannot be shown as text.")
	d.prints("read_file", args{"file_path": "paper"}, "This is a binary file (application/pdf, 9 B), which cannot be shown as text.")
	d.refuses("read_file", args{"file_path": "plain", "offset": 3}, "has 3 lines")
	d.refuses("read_file", args{"file_path": "plain", "offset": -1}, "negative")
	d.refuses("read_file", args{"file_path": "folder"}, "Use ls")
}

func TestReadReturnsPictures(t *testing.T) {
	var picture bytes.Buffer
	d := newDesk(t, nil)
	d.check(png.Encode(&picture, image.NewGray(image.Rect(0, 0, 4, 4))))
	d.put("shot", picture.String())
	images := d.call("read_file", args{"file_path": "shot"}).Images
	if len(images) != 1 || images[0].MIME != "image/png" || !bytes.Equal(images[0].Data, picture.Bytes()) {
		t.Errorf("got %v", images)
	}
	d.put("shot", picture.String()+strings.Repeat("x", maxPicture))
	d.refuses("read_file", args{"file_path": "shot"}, "over the limit")
}

func TestPagesJoinUpToTheWholeFile(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	next := regexp.MustCompile(`use offset=(\d+)\.]$`)
	d := newDesk(t, nil)
	for range 40 {
		d.env.Budget = 300 + random.IntN(9000)
		lines := make([]string, 1+random.IntN(20))
		for i := range lines {
			size := []int{1, 40, 64, 512, 1024, 4096, 15000}[random.IntN(7)] + random.IntN(3) - 1
			lines[i] = strings.Repeat([]string{"x", "é", "世a", "🙂"}[random.IntN(4)], size)
		}
		end := []string{"\n", "\r\n"}[random.IntN(2)]
		d.put("file", strings.Join(lines, end)+end)
		got := make([]string, len(lines))
		for offset := 0; ; {
			page := d.call("read_file", args{"file_path": "file", "offset": offset}).Text
			for row := range strings.SplitSeq(page, "\n") {
				if number, text, ok := strings.Cut(row, "\t"); ok {
					n, _ := strconv.Atoi(number)
					got[n-1] += text
				}
			}
			more := next.FindStringSubmatch(page)
			if !utf8.ValidString(page) || more == nil {
				break
			}
			offset, _ = strconv.Atoi(more[1])
		}
		if strings.Join(got, "\n") != strings.Join(lines, "\n") {
			t.Fatalf("pages of %d bytes do not join up", d.env.Budget)
		}
	}
}

func TestAHugeFileIsReadOnlyAsFarAsThePage(t *testing.T) {
	d := newDesk(t, map[string]string{"log": strings.Repeat("line\n", 10000)})
	d.check(os.Truncate(filepath.Join(d.dir, "log"), 1<<30))
	d.prints("read_file", args{"file_path": "log", "limit": 1}, "1\tline", "[Lines 1-1 of a very large file. To go on, use offset=1.]")
	d.refuses("write_file", args{"file_path": "log", "content": ""}, "limit of 16 MB")
}
