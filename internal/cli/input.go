package cli

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"deepagent/internal/roster"
)

// inputPatience is how long silence on standard input goes unremarked.
const inputPatience = time.Second

// piped returns standard input as text, up to just past the limit of a message.
// A pipe is waited for, since a slow command may be feeding it. A silent socket
// is given up on when the input is optional.
func (h *Host) piped(optional bool) (string, error) {
	var text []byte
	began, ended := make(chan struct{}, 1), make(chan error, 1)
	go func() {
		in := bufio.NewReader(h.In)
		_, _ = in.Peek(1) // a failure shows again below
		began <- struct{}{}
		var err error
		text, err = io.ReadAll(io.LimitReader(transform.NewReader(in, unicode.BOMOverride(unicode.UTF8.NewDecoder())), roster.MostMessageBytes+1))
		ended <- err
	}()
	for silence := time.After(inputPatience); ; {
		select {
		case <-began:
			silence = nil
		case <-silence:
			if optional && h.Spawned {
				fmt.Fprintln(h.Err, "Nothing came on standard input, so the prompt goes alone.")
				return "", nil
			}
			fmt.Fprintln(h.Err, "Waiting for standard input. If there is none, add: < "+os.DevNull)
		case err := <-ended:
			return string(text), err
		case <-h.Context.Done():
			return "", h.Context.Err()
		}
	}
}
