package ownerfiles

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/vapmirror/vapmirror/internal/util/outfile"
)

const ledgerName = ".vapmirror-owners"

// ledger is the file that records what was written into a folder. Only that shows that a file is ours to remove: its
// content can't tell it from a copy that somebody keeps, or from one with their notes in it.
type ledger struct {
	path string
	// key is the output's path from the ledger's folder.
	key string
}

// record is what a ledger holds of one file.
type record struct {
	Owner  string `json:"owner"`
	SHA256 string `json:"sha256"`
	Scope  scope  `json:"scope"`
}

// ledgerOf returns the ledger in the last folder that all owners share.
func ledgerOf(pattern string) ledger {
	before, _, _ := strings.Cut(pattern, Placeholder)
	folder, _ := filepath.Split(before)
	return ledger{path: filepath.Join(folder, ledgerName), key: filepath.ToSlash(pattern[len(folder):])}
}

// read returns the records by their output's key, and then by their file's name.
func (l ledger) read() (map[string]map[string]record, error) {
	var records map[string]map[string]record
	content, err := os.ReadFile(l.path)
	if err == nil {
		err = json.Unmarshal(content, &records)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s should list the files of earlier runs; remove it to go on without: %w", l.path, err)
	}
	if records == nil {
		records = map[string]map[string]record{}
	}
	return records, nil
}

// Close records what was written and removed. It reads the ledger again, which other outputs share.
func (s *Set) Close(ctx context.Context) error {
	if len(s.written)+len(s.Former) == 0 {
		return nil
	}
	records, err := s.ledger.read()
	if err != nil {
		return err
	}
	own := map[string]record{}
	for name, earlier := range records[s.ledger.key] {
		if _, err := os.Lstat(s.file("", name).Path); err == nil {
			own[name] = earlier
		}
	}
	maps.Copy(own, s.written)
	records[s.ledger.key] = own
	// What was written before an interruption must be recorded too.
	return outfile.Write(context.WithoutCancel(ctx), nil, s.ledger.path, func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		return encoder.Encode(records)
	})
}

// digestOf returns "" for anything but a plain file.
func digestOf(path string) (string, error) {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return "", err
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	digest := sha256.Sum256(content)
	return hex.EncodeToString(digest[:]), nil
}

// shareMark is in every format of an owner's share, with its apostrophe escaped in one way or another.
var shareMark = regexp.MustCompile(`this is one owner.{1,6}s share`)

// looksLikeShare recognizes a file that no ledger vouches for: one from an earlier release, or from a cache that
// leaves out hidden files.
func looksLikeShare(path string) bool {
	content, err := os.ReadFile(path)
	return err == nil && shareMark.Match(content)
}
