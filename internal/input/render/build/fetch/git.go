package fetch

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Git names a revision of a remote repository. SemVer counts if Ref is empty, or names no reference.
type Git struct{ URL, Ref, SemVer string }

// asCommitted overrides a repository's .gitattributes, which could hide files from `git archive`, or have it run
// one of the user's filters.
const asCommitted = "* -export-ignore -export-subst -filter -ident -text -working-tree-encoding\n"

// Git returns a folder with the files of a revision. A commit that is in the cache needs no request, but a branch
// or a tag does. It runs the user's git, so that their credentials and SSH settings apply.
func (f *Fetcher) Git(ctx context.Context, source Git) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, f.limits.Timeout, f.tooSlow())
	defer cancel()
	id, err := f.objectID(ctx, source)
	if err != nil {
		return "", err
	}
	return f.cached("git", []string{source.URL, id}, func(dir string) error {
		bare := dir + ".git"
		if _, err := output(ctx, git(ctx, "init", "--quiet", "--bare", "--template=", bare)); err != nil {
			return err
		}
		if err := os.Mkdir(filepath.Join(bare, "info"), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(bare, "info", "attributes"), []byte(asCommitted), 0o600); err != nil {
			return err
		}
		if err := f.download(ctx, bare, source.URL, id); err != nil {
			return err
		}
		return f.export(ctx, bare, id, dir)
	})
}

const fullID = 40

func isHex(text string, least int) bool {
	return len(text) >= least && len(text) <= fullID && strings.Trim(text, "0123456789abcdef") == ""
}

func (f *Fetcher) objectID(ctx context.Context, source Git) (string, error) {
	if isHex(source.Ref, fullID) {
		return source.Ref, nil
	}
	ids, err := f.references.Get(source.URL, func() (map[string]string, error) {
		listed, err := output(ctx, git(ctx, "ls-remote", "--", source.URL))
		ids := map[string]string{}
		for line := range strings.Lines(listed) {
			if id, name, _ := strings.Cut(strings.TrimSpace(line), "\t"); isHex(id, fullID) {
				ids[name] = id
			}
		}
		return ids, err
	})
	if err != nil {
		return "", err
	}
	ref := source.Ref
	if source.SemVer == "" {
		ref = cmp.Or(ref, "HEAD")
	}
	if id := cmp.Or(ids[ref], ids["refs/tags/"+ref], ids["refs/heads/"+ref]); id != "" {
		return id, nil
	}
	if isHex(ref, 7) {
		return ref, nil
	}
	if source.SemVer == "" {
		return "", fmt.Errorf("it has no branch or tag %q", ref)
	}
	var tags []string
	for _, name := range slices.Sorted(maps.Keys(ids)) {
		if tag, ok := strings.CutPrefix(name, "refs/tags/"); ok {
			tags = append(tags, tag)
		}
	}
	tag, err := highest(tags, source.SemVer)
	return ids["refs/tags/"+tag], err
}

func (f *Fetcher) download(ctx context.Context, bare, url, id string) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() { // Git has no limit of its own.
		for ctx.Err() == nil {
			if diskUsage(bare) > f.limits.Git {
				cancel(tooLarge(f.limits.Git))
			}
			time.Sleep(200 * time.Millisecond)
		}
	}()
	what := []string{"--depth=1", "--", url, id}
	if !isHex(id, fullID) { // A server doesn't look up an abbreviated commit, so we need its whole history.
		what = []string{"--", url, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"}
	}
	_, err := output(ctx, git(ctx, append([]string{"--git-dir", bare, "fetch", "--quiet", "--no-tags", "--no-auto-gc"}, what...)...))
	return err
}

func diskUsage(dir string) (total int64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil { // Git renames its files as we count.
			total += info.Size()
		}
		return nil
	})
	return total
}

func (f *Fetcher) export(ctx context.Context, bare, id, dir string) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	command := git(ctx, "--git-dir", bare, "archive", "--format=tar", id)
	reader, writer := io.Pipe()
	command.Stdout = writer
	go func() { writer.CloseWithError(run(ctx, command)) }()
	defer reader.Close()
	return unpack(reader, dir, f.limits.Git)
}

// git returns a command that asks no question, runs no hook, and takes only URLs of the network.
func git(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, "git", append([]string{"-c", "core.hooksPath=" + os.DevNull}, args...)...)
	// Git must not use the configuration of the repository that is being checked. So it runs outside that repository,
	// and without the variables that point to it under a Git hook.
	command.Dir = filepath.VolumeName(os.TempDir()) + string(filepath.Separator)
	command.Env = append(slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains([]string{"GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY"}, name)
	}), "GIT_ALLOW_PROTOCOL=https:http:ssh:git", "GIT_TERMINAL_PROMPT=0", "SSH_ASKPASS=false", "SSH_ASKPASS_REQUIRE=force")
	command.WaitDelay = time.Second
	return command
}

func output(ctx context.Context, command *exec.Cmd) (string, error) {
	var stdout bytes.Buffer
	command.Stdout = &stdout
	err := run(ctx, command)
	return stdout.String(), err
}

func run(ctx context.Context, command *exec.Cmd) error {
	var stderr bytes.Buffer
	command.Stderr = &stderr
	err := command.Run()
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case stderr.Len() > 0:
		message := strings.Join(strings.Fields(stderr.String()), " ")
		return errors.New("git: " + regexp.MustCompile(`://[^/@ ]*@`).ReplaceAllString(message, "://"))
	}
	return err
}
