package outfile

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// Replacement is a file's new content, with its present one. Path must not be a link.
type Replacement struct {
	Path     string
	Old, New []byte
}

// ReplaceAll replaces files that belong together: all of them or, after an error, none. Each keeps its mode.
func ReplaceAll(ctx context.Context, files []Replacement) error {
	var staged []string
	defer func() {
		for _, partial := range staged {
			_ = os.Remove(partial) // It is gone if it was renamed.
		}
	}()
	for _, file := range files {
		partial, err := stage(file.Path, file.New)
		if err != nil {
			return fmt.Errorf("writing %s: %w", file.Path, err)
		}
		staged = append(staged, partial)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	for i, file := range files {
		if err := os.Rename(staged[i], file.Path); err != nil {
			return errors.Join(fmt.Errorf("writing %s: %w", file.Path, errors.Unwrap(err)), restore(files[:i]))
		}
	}
	return nil
}

// stage writes a file's next content beside it, and returns where.
func stage(path string, content []byte) (string, error) {
	existing, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	if existing.Mode().Perm()&0o200 == 0 { // Renaming would take no notice.
		return "", errors.New("it is read-only")
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".*.partial")
	if err != nil {
		return "", errors.Unwrap(err)
	}
	_, err = file.Write(content)
	if err := errors.Join(err, file.Chmod(existing.Mode().Perm()), file.Sync(), file.Close()); err != nil {
		return "", errors.Join(err, os.Remove(file.Name()))
	}
	return file.Name(), nil
}

func restore(files []Replacement) error {
	var faults []error
	for _, file := range files {
		partial, err := stage(file.Path, file.Old)
		if err == nil {
			err = os.Rename(partial, file.Path)
		}
		if err != nil {
			faults = append(faults, fmt.Errorf("%s has its new content, and couldn't be put back: %w", file.Path, err))
		}
	}
	return errors.Join(faults...)
}
