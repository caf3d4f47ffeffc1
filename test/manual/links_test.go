// Package manual checks that the manual's links lead somewhere, and that a reader can reach every page.
// It reads only the checkout: a link to another site isn't followed.
package manual

import (
	"errors"
	"fmt"
	"go/scanner"
	"go/token"
	"io/fs"
	"net/url"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
)

// ownSite starts the address of a file of this project, as an alert's runbook_url gives it.
const ownSite = "https://github.com/vapmirror/vapmirror/blob/main/"

// namedPage finds a page's path or address in text that isn't Markdown.
var namedPage = regexp.MustCompile(`(?:https?://[\w./-]+/|\b)docs/[\w./-]+\.md(?:#[\w-]+)?`)

// manual holds a checkout's pages, and the links of each file that has any, by the file's path.
type manual struct {
	files fs.FS
	pages map[string]page
	links map[string][]string
}

func (m manual) read(name string, entry fs.DirEntry, err error) error {
	switch {
	case err != nil:
		return err
	case entry.IsDir() && (name == "bin" || name == "dist" || name == ".git" || entry.Name() == "testdata"):
		return fs.SkipDir
	case !entry.Type().IsRegular():
		return nil
	}
	extension := path.Ext(name)
	isPage := extension == ".md" && (path.Dir(name) == "." || strings.HasPrefix(name, "docs/"))
	if !isPage && extension != ".go" && extension != ".cel" && !strings.HasPrefix(name, "config/") {
		return nil
	}
	source, err := fs.ReadFile(m.files, name)
	if err != nil {
		return err
	}
	if isPage {
		m.pages[name], err = parsePage(source)
		m.links[name] = m.pages[name].links
		return err
	}
	if extension == ".go" {
		source = comments(source)
	}
	for _, link := range namedPage.FindAllString(string(source), -1) {
		if strings.HasPrefix(link, "docs/") {
			link = "/" + link
		}
		m.links[name] = append(m.links[name], link)
	}
	return nil
}

// comments returns a Go file's comments. Its strings are left out, since those of a test may name made-up files.
func comments(source []byte) (all []byte) {
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(source)), source, nil, scanner.ScanComments)
	for {
		_, kind, literal := s.Scan()
		if kind == token.EOF {
			return all
		}
		if kind == token.COMMENT {
			all = append(all, literal+"\n"...)
		}
	}
}

// follow returns the file that a link leads to, or "" if it leads to another site.
func (m manual) follow(from, link string) (string, error) {
	if rest, own := strings.CutPrefix(link, ownSite); own {
		link = "/" + rest
	}
	address, err := url.Parse(link)
	if err != nil || address.IsAbs() {
		return "", err
	}
	target := path.Join(path.Dir(from), address.Path)
	switch {
	case address.Path == "":
		target = from
	case path.IsAbs(address.Path):
		target = path.Join(".", address.Path)
	}
	if _, err := fs.Stat(m.files, target); err != nil {
		return "", errors.New("no such file")
	}
	if address.Fragment != "" && !m.pages[target].anchors[address.Fragment] {
		return target, errors.New("no such heading")
	}
	return target, nil
}

// faults returns each broken link, and each file under docs that no chain of links from the README leads to.
func faults(t *testing.T, files fs.FS) (found []string) {
	t.Helper()
	m := manual{files: files, pages: map[string]page{}, links: map[string][]string{}}
	require.NoError(t, fs.WalkDir(files, ".", m.read))

	targets := map[string][]string{}
	for from, links := range m.links {
		for _, link := range links {
			target, err := m.follow(from, link)
			if err != nil {
				found = append(found, fmt.Sprintf("%s: %s: %v", from, link, err))
			}
			if _, isPage := m.pages[from]; isPage {
				targets[from] = append(targets[from], target)
			}
		}
	}

	reached := map[string]bool{}
	for queue := []string{"README.md"}; len(queue) > 0; queue = queue[1:] {
		if !reached[queue[0]] {
			reached[queue[0]] = true
			queue = append(queue, targets[queue[0]]...)
		}
	}
	require.NoError(t, fs.WalkDir(files, "docs", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !reached[name] && !strings.HasPrefix(entry.Name(), ".") {
			found = append(found, name+": no link leads here from README.md")
		}
		return err
	}))
	return found
}

func TestLinks(t *testing.T) {
	for _, fault := range faults(t, os.DirFS("../..")) {
		t.Error(fault)
	}
}

func TestBrokenLinksAreFound(t *testing.T) {
	files := fstest.MapFS{}
	for name, content := range map[string]string{
		"README.md": "[a](docs/a/a.md#top) [away](https://example.com/gone.md) `[code](gone.md)` [by name][ref]\n\n[ref]: docs/gone.md",
		"docs/a/a.md": "# Top\n\n| [self](#top) | [lost](#bottom) |\n| --- | --- |\n\n" +
			"![picture](gone.png) [folder](../../config) [outside](../../../README.md) " + ownSite + "docs/moved.md",
		"docs/one.md":        "[other](other.md)",
		"docs/other.md":      "[one](one.md)",
		"config/alerts.yaml": "good: " + ownSite + "docs/a/a.md#top\nbad: " + ownSite + "docs/a/a.md#alert\naway: https://example.com/docs/gone.md",
		"a/a.go":             "// See docs/a/a.md, docs/one.md and docs/old.md.\npackage a\n\nconst fixture = \"docs/made-up.md\"",
	} {
		files[name] = &fstest.MapFile{Data: []byte(content)}
	}
	require.ElementsMatch(t, []string{
		"README.md: docs/gone.md: no such file",
		"docs/a/a.md: #bottom: no such heading",
		"docs/a/a.md: gone.png: no such file",
		"docs/a/a.md: ../../../README.md: no such file",
		"docs/a/a.md: " + ownSite + "docs/moved.md: no such file",
		"config/alerts.yaml: " + ownSite + "docs/a/a.md#alert: no such heading",
		"a/a.go: /docs/old.md: no such file",
		"docs/one.md: no link leads here from README.md",
		"docs/other.md: no link leads here from README.md",
	}, faults(t, files))
}
