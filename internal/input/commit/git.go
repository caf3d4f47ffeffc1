package commit

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// repository is the top of a working tree. Git is asked only for its commits and objects, and never to look at the
// working tree, so no attribute, filter or hook has a say.
type repository string

// find returns the repository that holds a folder. Git itself would also take a folder that merely looks like a bare
// repository, which a change can add along with a configuration for it.
func find(folder string) (repository, error) {
	for ; !repository(folder).exists(); folder = filepath.Dir(folder) {
		if folder == filepath.Dir(folder) {
			return "", errors.New("the working folder is in no Git repository; run it in a clone, or leave the flag out")
		}
	}
	return repository(folder), nil
}

func (r repository) exists() bool {
	_, err := os.Lstat(filepath.Join(string(r), ".git"))
	return err == nil
}

func (r repository) git(ctx context.Context, stdin string, args ...string) ([]byte, error) {
	command := exec.CommandContext(ctx, "git", append([]string{"--no-replace-objects", "-C", string(r)}, args...)...)
	// Git sets these for a hook, and they would lead away from a submodule.
	command.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "GIT_DIR=") || strings.HasPrefix(variable, "GIT_WORK_TREE=")
	})
	command.Env = append(command.Env, "GIT_TERMINAL_PROMPT=0")
	command.Stdin = strings.NewReader(stdin)
	output, err := command.Output()
	if failure, ok := errors.AsType[*exec.ExitError](err); ok && len(failure.Stderr) > 0 {
		return nil, fmt.Errorf("git %s: %s", args[0], bytes.TrimSpace(failure.Stderr))
	}
	return output, err
}

func (r repository) answer(ctx context.Context, args ...string) (string, error) {
	output, err := r.git(ctx, "", args...)
	return strings.TrimSpace(string(output)), err
}

// mergeBase returns the latest commit that both HEAD and a ref descend from.
func (r repository) mergeBase(ctx context.Context, ref string) (string, error) {
	shallow, err := r.answer(ctx, "rev-parse", "--is-shallow-repository")
	if errors.Is(err, exec.ErrNotFound) {
		return "", errors.New("it needs the program git; install it, or leave the flag out")
	} else if err != nil {
		return "", err
	}
	const deepen = "fetch the history with git fetch --unshallow, or check out with fetch-depth: 0 on GitHub or GIT_DEPTH: 0 on GitLab"
	if strings.HasPrefix(ref, "-") || strings.HasPrefix(ref, "^") { // Git would read an option, or a commit to exclude.
		return "", errors.New("that is no ref; name a branch, a tag or a commit")
	}
	named, err := r.answer(ctx, "rev-parse", "--verify", "--quiet", ref+"^{commit}")
	if err != nil {
		advice := "name a branch, a tag or a commit that it has, such as origin/main, or get it with git fetch"
		if shallow == "true" {
			advice += "; the clone is shallow, so also " + deepen
		}
		return "", errors.New("the repository has no such ref; " + advice)
	}
	// Git would prefer a tag or a local branch, which the change's author may have named after the base.
	refs, _ := r.answer(ctx, "for-each-ref", "--format=%(refname) %(objectname)", "refs/tags/"+ref, "refs/heads/"+ref, "refs/remotes/"+ref)
	if meanings := regexp.MustCompile(`(?m)^refs/\w+/`+regexp.QuoteMeta(ref)+` `).FindAllString(refs, -1); len(meanings) > 1 {
		return "", fmt.Errorf("it may mean %sor %s; give its full name", meanings[0], strings.TrimSpace(meanings[1]))
	}
	base, err := r.answer(ctx, "merge-base", named, "HEAD")
	switch {
	case err == nil:
		return base, nil
	case shallow == "true":
		return "", errors.New("the clone is shallow, and lacks the merge base; " + deepen)
	default:
		return "", fmt.Errorf("it has no commit in common with HEAD (%w); name the branch that the change is to be merged into", err)
	}
}

// The modes of a tree's entries, other than those of files.
const (
	modeLink      = "120000"
	modeSubmodule = "160000"
)

// entry is a file or a link of a commit.
type entry struct {
	from     repository
	mode, id string
}

// list returns a commit's entries by their paths. A submodule's are among them if it is checked out and has its commit.
// Otherwise all that its folder holds counts as added.
func (r repository) list(ctx context.Context, commit string) (map[string]entry, error) {
	output, err := r.git(ctx, "", "ls-tree", "-r", "-z", "--full-tree", commit)
	if err != nil {
		return nil, err
	}
	entries := map[string]entry{}
	for line := range strings.SplitSeq(strings.TrimSuffix(string(output), "\x00"), "\x00") {
		about, path, _ := strings.Cut(line, "\t")
		fields := strings.Fields(about)
		path = filepath.FromSlash(path)
		if len(fields) != 3 || !mayCheckOut(path) {
			continue
		}
		if fields[0] != modeSubmodule {
			entries[path] = entry{from: r, mode: fields[0], id: fields[2]}
		} else if submodule := repository(filepath.Join(string(r), path)); submodule.exists() {
			below, _ := submodule.list(ctx, fields[2])
			for name, e := range below {
				entries[filepath.Join(path, name)] = e
			}
		}
	}
	return entries, nil
}

// mayCheckOut is false for a path that Git can store, and refuses to write.
func mayCheckOut(path string) bool {
	isGit := func(name string) bool { return strings.EqualFold(name, ".git") }
	return filepath.IsLocal(path) && filepath.Clean(path) == path && !slices.ContainsFunc(strings.Split(path, string(filepath.Separator)), isGit)
}

// blobs returns the contents of objects by their IDs.
func (r repository) blobs(ctx context.Context, ids []string) (map[string][]byte, error) {
	output, err := r.git(ctx, strings.Join(ids, "\n")+"\n", "cat-file", "--batch")
	if err != nil {
		return nil, err
	}
	contents, reader := map[string][]byte{}, bufio.NewReader(bytes.NewReader(output))
	for _, id := range ids {
		var size int
		if _, err := fmt.Fscanf(reader, id+" blob %d\n", &size); err != nil {
			return nil, fmt.Errorf("the repository lacks the object %s; fetch it with git fetch --refetch", id)
		}
		content := make([]byte, size+1) // A line break follows each.
		if _, err := io.ReadFull(reader, content); err != nil {
			return nil, err
		}
		contents[id] = content[:size]
	}
	return contents, nil
}
