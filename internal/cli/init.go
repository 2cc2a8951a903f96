package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

type initCommand struct{}

func (initCommand) Run(host *Host, _ Places) error {
	err := fs.WalkDir(host.Starter, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() {
			return os.MkdirAll(filepath.FromSlash(name), 0o777)
		}
		err = writeNew(host.Starter, name)
		if errors.Is(err, fs.ErrExist) {
			fmt.Fprintln(host.Out, "kept   ", name)
			return nil
		} else if err == nil {
			fmt.Fprintln(host.Out, "created", name)
		}
		return err
	})
	if err == nil {
		fmt.Fprintln(host.Out, "\nNext, run deepagent. The page helps you choose a model.")
	}
	return err
}

func writeNew(from fs.FS, name string) error {
	data, err := fs.ReadFile(from, name)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(filepath.FromSlash(name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}
