// Package outfile writes a command's output to a file or to stdout, so that a failure spoils no earlier result.
package outfile

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// IsStdout reports whether a path stands for stdout.
func IsStdout(path string) bool { return path == "" || path == "-" || path == "/dev/stdout" }

// IsAmong reports whether one of the paths leads to the file.
func IsAmong(file fs.FileInfo, paths []string) bool {
	return slices.ContainsFunc(paths, func(path string) bool {
		other, err := os.Stat(path)
		return err == nil && os.SameFile(file, other)
	})
}

// SameDestination reports whether writing to one path would replace, or mix with, what was written to the other.
func SameDestination(a, b string) bool {
	if IsStdout(a) || IsStdout(b) {
		redirected, err := os.Stdout.Stat()
		return IsStdout(a) == IsStdout(b) || err == nil && redirected.Mode().IsRegular() && IsAmong(redirected, slices.DeleteFunc([]string{a, b}, IsStdout))
	}
	if existing, err := os.Stat(a); err == nil {
		return existing.Mode().IsRegular() && IsAmong(existing, []string{b})
	}
	a, b = followLink(a), followLink(b)
	folder, err := os.Stat(filepath.Dir(a))
	return err == nil && filepath.Base(a) == filepath.Base(b) && IsAmong(folder, []string{filepath.Dir(b)})
}

// followLink returns where a link points, even if nothing is there yet.
func followLink(path string) string {
	target, err := os.Readlink(path)
	switch {
	case err != nil:
		return path
	case filepath.IsAbs(target):
		return target
	default:
		return filepath.Join(filepath.Dir(path), target)
	}
}

// Write writes to a file or to stdout. A file keeps its mode, and a failure leaves it as it was.
func Write(ctx context.Context, stdout io.Writer, path string, write func(io.Writer) error) error {
	if ctx.Err() != nil { // What an interrupted run found is incomplete, and must not replace an earlier result.
		return ctx.Err()
	}
	if IsStdout(path) {
		return buffered(stdout, write)
	}
	partial, mode := filepath.Join(filepath.Dir(path), "."+rand.Text()+".partial"), fs.FileMode(0o666)
	existing, err := os.Lstat(path)
	switch {
	case err != nil:
	case existing.Mode().IsRegular():
		mode = existing.Mode().Perm()
	default: // Renaming would replace a device or a link, where writing through it is meant.
		partial = path
	}
	file, err := os.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err != nil {
		return fmt.Errorf("writing %s: %w", path, errors.Unwrap(err))
	}
	if partial != path {
		defer context.AfterFunc(ctx, func() { _ = os.Remove(partial) })() // The process may end before the write does.
		if existing != nil {
			err = file.Chmod(mode) // The umask may have narrowed it.
		}
	}
	err = errors.Join(err, buffered(file, write), file.Close(), ctx.Err())
	switch {
	case partial == path:
		return err
	case err != nil:
		return errors.Join(err, os.Remove(partial))
	default:
		return os.Rename(partial, path)
	}
}

func buffered(w io.Writer, write func(io.Writer) error) error {
	buffer := bufio.NewWriter(w)
	if err := write(buffer); err != nil {
		return err
	}
	return buffer.Flush()
}
