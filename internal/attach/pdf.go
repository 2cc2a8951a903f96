package attach

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"time"

	"github.com/ledongthuc/pdf"

	"deepagent/internal/child"
)

const pdfTimeout = 30 * time.Second

func pdfText(ctx context.Context, data []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, pdfTimeout)
	defer cancel()
	text, err := convert(ctx, data)
	switch {
	case errors.Is(err, child.ErrTooLong):
		return nil, errors.New("its text is over the upload limit")
	case err != nil && ctx.Err() != nil:
		return nil, fmt.Errorf("the PDF takes more than %s to read", pdfTimeout)
	case err != nil:
		return nil, errors.New("the PDF is damaged, too complex or protected by a password")
	case len(bytes.TrimSpace(text)) == 0:
		return nil, errors.New("the PDF holds no text; if it is a scan, attach its pages as pictures")
	}
	return bytes.ReplaceAll(bytes.ToValidUTF8(text, nil), []byte{0}, nil), nil
}

// convert prefers Poppler's pdftotext, which is exact in every script. The
// library that stands in for it is reliable for Latin text only.
func convert(ctx context.Context, data []byte) ([]byte, error) {
	program, missing := exec.LookPath("pdftotext")
	if missing != nil {
		return libraryText.Run(ctx, data, MostBytes)
	}
	return child.Filter(exec.CommandContext(ctx, program, "-layout", "-enc", "UTF-8", "-", "-"), data, MostBytes)
}

var libraryText = child.NewJob("pdf-text", func(data []byte) (string, error) {
	document, err := pdf.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return "", err
	}
	plain, err := document.GetPlainText()
	if err != nil {
		return "", err
	}
	text, err := io.ReadAll(plain)
	return string(text), err
})
