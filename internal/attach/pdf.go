package attach

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os/exec"
	"time"

	"github.com/ledongthuc/pdf"
)

const pdfTimeout = 30 * time.Second

var errDamaged = errors.New("the PDF is damaged or protected by a password")

// pdfText prefers Poppler's pdftotext, which is exact in every script. The
// library that stands in for it is reliable for Latin text only.
func pdfText(ctx context.Context, data []byte) (text []byte, err error) {
	if program, missing := exec.LookPath("pdftotext"); missing == nil {
		text, err = popplerText(ctx, program, data)
	} else {
		text, err = libraryText(data)
	}
	switch {
	case err != nil:
		return nil, errDamaged
	case len(text) > MostBytes:
		return nil, errors.New("its text is over the upload limit")
	case len(bytes.TrimSpace(text)) == 0:
		return nil, errors.New("the PDF holds no text; if it is a scan, attach its pages as pictures")
	}
	return bytes.ReplaceAll(bytes.ToValidUTF8(text, nil), []byte{0}, nil), nil
}

func popplerText(ctx context.Context, program string, data []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, pdfTimeout)
	defer cancel()
	command := exec.CommandContext(ctx, program, "-layout", "-enc", "UTF-8", "-", "-")
	command.Stdin, command.Env = bytes.NewReader(data), []string{}
	output, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(io.LimitReader(output, MostBytes+1))
	if len(text) > MostBytes {
		cancel()
		_ = command.Wait() // it was killed; the caller refuses the size
		return text, nil
	}
	return text, errors.Join(err, command.Wait())
}

func libraryText(data []byte) (text []byte, err error) {
	defer func() {
		if recover() != nil { // how the library reports most damage
			err = errDamaged
		}
	}()
	document, err := pdf.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, err
	}
	plain, err := document.GetPlainText()
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(plain, MostBytes+1))
}
