package pattern

import (
	"cmp"
	_ "crypto/sha256" // The reference library accepts only the digests whose hash is linked.
	_ "crypto/sha512"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/distribution/reference"
)

// DigestSyntax is the regular expression of a digest that a container runtime accepts.
const DigestSyntax = `(?:sha256:[a-f0-9]{64}|sha384:[a-f0-9]{96}|sha512:[a-f0-9]{128})`

// NamedSyntax is the regular expression of a reference without its digest. It says what the reference library's does, and
// is short enough for one line of a policy.
const NamedSyntax = `^(([a-zA-Z0-9]+(([.]|-+)[a-zA-Z0-9]+)*|\[[a-fA-F0-9:]+\])(:[0-9]+)?/)?[a-z0-9]+(([._/]|__|-+)[a-z0-9]+)*(:\w[\w.-]{0,127})?$`

// IDSyntax is the regular expression of an image's ID, or of the start of one. Given such a reference, containerd and
// CRI-O run an image that the node already has, whichever repository it came from.
const IDSyntax = `^(?:sha(?:256|384|512):)?[a-f0-9]+$`

var (
	digestSyntax = regexp.MustCompile("^" + DigestSyntax + "$")
	idSyntax     = regexp.MustCompile(IDSyntax)
)

var digestDigits = map[string]int{"sha256": 64, "sha384": 96, "sha512": 128}

// image entries cover references as a container runtime reads them.
type image struct{}

// parseImage reads a reference as a container runtime does, and normalizes the case of its registry, since DNS ignores
// case.
func parseImage(text string) (repository, tag, digest string, err error) {
	named, err := reference.ParseNormalizedNamed(text)
	if err == nil {
		host, path, _ := strings.Cut(named.String(), "/")
		named, err = reference.ParseNormalizedNamed(normalizeCase(host) + "/" + path)
	}
	if err != nil {
		return "", "", "", err
	}
	if tagged, ok := named.(reference.Tagged); ok {
		tag = tagged.Tag()
	}
	if digested, ok := named.(reference.Digested); ok {
		digest = digested.Digest().String()
	}
	return named.Name(), tag, digest, nil
}

func (image) normalize(entry string) (string, error) {
	if bare := strings.ToLower(strings.TrimPrefix(entry, "@")); digestSyntax.MatchString(bare) {
		return bare, nil
	} else if hash, _, found := strings.Cut(bare, ":"); found && digestDigits[hash] > 0 {
		return "", fmt.Errorf("a %s digest has %d hexadecimal digits", hash, digestDigits[hash])
	}
	if stem, isPrefix := strings.CutSuffix(entry, "/*"); isPrefix {
		const below = "/any/image" // With two parts, so that Docker Hub's "library" isn't implied.
		repository, _, _, err := parseImage(stem + below)
		stem = strings.TrimSuffix(repository, below)
		if strings.Count(stem, "/") >= MaxDepth {
			err = fmt.Errorf("a prefix may have at most %d parts", MaxDepth)
		}
		return stem + "/*", err
	}
	switch repository, tag, digest, err := parseImage(entry); {
	case strings.Contains(entry, "*"):
		return "", errors.New("a * may stand only after a final /, as in ghcr.io/acme/*")
	case err != nil:
		return "", err
	case digest != "":
		return repository + "@" + digest, nil
	case tag != "":
		return repository + ":" + tag, nil
	default:
		return repository, nil
	}
}

func (image) covering(key string) (patterns []string) {
	if digestSyntax.MatchString(key) { // A whole ID names one image, so an entry can allow it.
		return []string{key}
	}
	if idSyntax.MatchString(key) || oddAddressSyntax.MatchString(key) {
		return nil
	}
	repository, tag, digest, err := parseImage(key)
	if folded := foldImage(repository); folded != repository {
		repository, _, _, err = parseImage(folded) // Folding may add "library/", which can make the name too long.
	}
	switch {
	case err != nil:
		return nil
	case digest != "": // The runtime then ignores the tag.
		patterns = append(patterns, repository+"@"+digest, digest)
		return append(patterns, repositoryAndAbove(repository)...)
	default:
		return append([]string{repository + ":" + cmp.Or(tag, "latest")}, repositoryAndAbove(repository)...)
	}
}

func repositoryAndAbove(repository string) []string {
	patterns := []string{repository}
	for i := len(repository) - 1; i > 0; i-- {
		if repository[i] == '/' {
			patterns = append(patterns, repository[:i]+"/*")
		}
	}
	return patterns
}

// splitImage cuts a pattern in normal form before its tag or its digest. A digest alone has no repository.
func splitImage(pattern string) (repository, version string) {
	if !strings.Contains(pattern, "/") {
		return "", "@" + pattern
	}
	lastPart := strings.LastIndex(pattern, "/")
	if i := strings.IndexAny(pattern[lastPart:], ":@"); i >= 0 {
		return pattern[:lastPart+i], pattern[lastPart+i:]
	}
	return pattern, ""
}

// ImageForms returns the forms of an entry that isn't a path, the most specific first. A pinned one has both a repository
// and a digest.
func ImageForms() []string { return []string{"pinned", "digest", "tag", "repository"} }

// ImageForm returns which of ImageForms an entry has.
func ImageForm(entry string) string {
	switch repository, version := splitImage(entry); {
	case repository == "":
		return "digest"
	case version == "":
		return "repository"
	case version[0] == '@':
		return "pinned"
	default:
		return "tag"
	}
}

func (image) overlap(a, b string) bool {
	repositoryA, versionA := splitImage(a)
	repositoryB, versionB := splitImage(b)
	return (repositoryA == "" || repositoryB == "" || prefix{}.overlap(repositoryA, repositoryB)) && (versionA == "" || versionB == "" || versionA == versionB)
}

func (image) example(pattern string) string {
	if stem, isPrefix := strings.CutSuffix(pattern, "*"); isPrefix {
		return stem + "any/image"
	}
	if _, version := splitImage(pattern); version == "" {
		return pattern + ":any"
	}
	return pattern
}
