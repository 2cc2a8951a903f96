package child

import (
	"errors"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"deepagent/internal/testkit/expect"
)

var trial = NewJob("trial", func(input []byte) (string, error) {
	switch string(input) {
	case "panic":
		panic("a library's way to say no")
	case "greed":
		held := make([]byte, jobMemory+1)
		time.Sleep(jobTime / 2)
		runtime.KeepAlive(held)
	}
	_, err := os.Stdout.WriteString("a complaint")
	return strings.ToUpper(string(input)) + os.Getenv("PATH"), err
})

func TestAJobEndsOnlyItself(t *testing.T) {
	output, err := trial.Run(t.Context(), []byte("five!"), 5)
	expect.NoError(t, err)
	expect.Same(t, string(output), "FIVE!")
	for _, input := range []string{"panic", "greed", "six..."} {
		if _, err := trial.Run(t.Context(), []byte(input), 5); err == nil || errors.Is(err, ErrTooLong) != (input == "six...") {
			t.Errorf("%s gave %v", input, err)
		}
	}
}
