package fetch

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"sigs.k8s.io/yaml"
)

// Chart names a chart in a chart repository or an OCI registry.
type Chart struct {
	Repository, Name, Version, TagFilter, Digest string
	PlainHTTP                                    bool
}

// Chart returns the path of a chart's archive. A version that is in the cache needs no request, but a range does.
func (f *Fetcher) Chart(ctx context.Context, chart Chart) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, f.limits.Timeout, f.tooSlow())
	defer cancel()
	if strings.HasPrefix(chart.Repository, "oci://") {
		return f.fromRegistry(ctx, chart)
	}
	repo, err := f.repository(chart.Repository)
	if err != nil {
		return "", err
	}
	version := chart.Version
	if !isExact(version) {
		found, err := f.find(ctx, repo, chart.Name, version)
		if err != nil {
			return "", err
		}
		version = found.Version
	}
	return f.cachedChart([]string{repo.URL, chart.Name, version}, func() ([]byte, error) {
		found, err := f.find(ctx, repo, chart.Name, version)
		if err != nil {
			return nil, err
		}
		if len(found.URLs) == 0 {
			return nil, errors.New("the index gives no URL for it")
		}
		address, err := resolve(repo.URL, found.URLs[0])
		if err != nil {
			return nil, err
		}
		if address.Scheme == "oci" { // Some indexes only point into a registry.
			name, tag, _ := strings.Cut(address.Path, ":")
			return f.pull(ctx, Chart{Repository: "oci://" + address.Host + name}, cmp.Or(tag, found.Version))
		}
		return get(ctx, repo, address.String(), f.limits.File)
	})
}

func (f *Fetcher) cachedChart(key []string, download func() ([]byte, error)) (string, error) {
	return f.cached("charts", key, func(path string) error {
		data, err := download()
		if err != nil {
			return err
		}
		// A proxy's login page must not stay in the cache as the chart.
		if !bytes.HasPrefix(data, []byte("\x1f\x8b")) {
			return errors.New("what the server sent isn't a chart's archive")
		}
		return os.WriteFile(path, data, 0o600)
	})
}

type index struct {
	Entries map[string][]indexEntry `json:"entries"`
}

type indexEntry struct {
	Version string   `json:"version"`
	URLs    []string `json:"urls"`
}

func (f *Fetcher) find(ctx context.Context, repo repository, name, version string) (indexEntry, error) {
	all, err := f.indexes.Get(repo.URL, func() (*index, error) {
		address, err := resolve(repo.URL, "index.yaml")
		if err != nil {
			return nil, err
		}
		text, err := get(ctx, repo, address.String(), f.limits.Index)
		if err != nil {
			return nil, fmt.Errorf("the repository's index: %w", err)
		}
		var parsed index
		if err := yaml.Unmarshal(text, &parsed); err != nil {
			return nil, fmt.Errorf("the repository's index: %w", err)
		}
		return &parsed, nil
	})
	if err != nil {
		return indexEntry{}, err
	}
	entries := all.Entries[name]
	if len(entries) == 0 {
		return indexEntry{}, errors.New("the repository has no chart of that name")
	}
	var versions []string
	for _, entry := range entries {
		versions = append(versions, entry.Version)
	}
	picked, err := highest(versions, version)
	if err != nil {
		return indexEntry{}, err
	}
	return entries[slices.Index(versions, picked)], nil
}

// resolve reads a reference relative to a repository, whose query may be what grants access.
func resolve(repository, reference string) (*url.URL, error) {
	base, err := url.Parse(repository)
	if err != nil {
		return nil, err
	}
	relative, err := url.Parse(reference)
	if err != nil || relative.IsAbs() {
		return relative, err
	}
	resolved := base.JoinPath("/").ResolveReference(relative)
	resolved.RawQuery = cmp.Or(resolved.RawQuery, base.RawQuery)
	return resolved, nil
}

func isExact(version string) bool {
	_, err := semver.StrictNewVersion(strings.TrimPrefix(version, "v"))
	return err == nil
}

// highest returns wanted if it is among the versions, and otherwise the highest of them in that range.
func highest(versions []string, wanted string) (string, error) {
	if wanted != "" && slices.Contains(versions, wanted) {
		return wanted, nil
	}
	wanted = cmp.Or(wanted, "*")
	constraint, err := semver.NewConstraint(wanted)
	if err != nil {
		return "", fmt.Errorf("%q is neither a version nor a range", wanted)
	}
	var best *semver.Version
	for _, text := range versions {
		if v, err := semver.NewVersion(text); err == nil && constraint.Check(v) && (best == nil || v.GreaterThan(best)) {
			best = v
		}
	}
	if best == nil {
		return "", fmt.Errorf("no version matches %q", wanted)
	}
	return best.Original(), nil
}
