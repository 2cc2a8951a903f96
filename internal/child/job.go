package child

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"runtime/debug"
	"runtime/metrics"
	"syscall"
	"time"
)

// What a job may take. Its caller sets a shorter time; this one is for when the caller has died.
const (
	jobMemory = 512 << 20
	jobTime   = time.Minute
)

// Job is a conversion that runs in a copy of this program, whose end costs the
// server nothing. It is for a library that cannot be interrupted, and that a
// stranger's small file can send round in circles or out of memory.
type Job struct{ argument string }

// NewJob is for a package-level variable. In the copy it does the work and
// exits, so any program that holds the package, a test too, serves its own jobs.
func NewJob(name string, work func(input []byte) (string, error)) Job {
	job := Job{"--job=" + name}
	if len(os.Args) == 2 && os.Args[1] == job.argument {
		if serve(work) != nil {
			os.Exit(1)
		}
		syscall.Exit(0) // os.Exit would wait a second under the race detector
	}
	return job
}

func serve(work func([]byte) (string, error)) error {
	debug.SetMemoryLimit(jobMemory * 3 / 4)
	go exitWhenSpent()
	out := os.Stdout
	os.Stdout = os.Stderr // some libraries print their complaints
	input, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	text, err := work(input)
	if err == nil {
		_, err = out.WriteString(text)
	}
	return err
}

func exitWhenSpent() {
	memory := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	for end := time.Now().Add(jobTime); time.Now().Before(end); time.Sleep(10 * time.Millisecond) {
		if metrics.Read(memory); memory[0].Value.Uint64()-memory[1].Value.Uint64() > jobMemory {
			break
		}
	}
	os.Exit(1)
}

// Run is Filter for a job.
func (j Job) Run(ctx context.Context, input []byte, most int) ([]byte, error) {
	self := "/proc/self/exe" // which outlasts an upgrade of the file
	if _, err := os.Stat(self); err != nil {
		if self, err = os.Executable(); err != nil {
			return nil, err
		}
	}
	return Filter(exec.CommandContext(ctx, self, j.argument), input, most)
}

// ErrTooLong is Filter's error for too much output.
var ErrTooLong = errors.New("the output is over its limit")

// Filter passes input through a command that gets no environment, and returns at most so many bytes.
func Filter(cmd *exec.Cmd, input []byte, most int) ([]byte, error) {
	cmd.Stdin, cmd.Env = bytes.NewReader(input), []string{}
	pipe, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	output, err := io.ReadAll(io.LimitReader(pipe, int64(most)+1))
	if len(output) > most {
		_ = cmd.Process.Kill()
		err = ErrTooLong
	}
	return output, errors.Join(err, cmd.Wait())
}
