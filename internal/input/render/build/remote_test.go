package build

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// server counts its requests. While private is set it wants a password, and otherwise it must be sent none.
type server struct {
	*httptest.Server
	requests atomic.Int64
	private  atomic.Bool
}

func startServer(t *testing.T, handler http.Handler) *server {
	s := &server{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.requests.Add(1)
		user, password, given := r.BasicAuth()
		assert.False(t, given && !s.private.Load(), "%s was sent a password", r.URL)
		if s.private.Load() && (user != "user" || password != "secret") {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(s.Close)
	return s
}

// isolate hides the user's own settings, and returns the folder that has taken their place.
func isolate(t *testing.T) string {
	home := t.TempDir()
	for name, file := range map[string]string{
		"HELM_REPOSITORY_CONFIG": "repositories.yaml", "HELM_REGISTRY_CONFIG": "registry.json", "DOCKER_CONFIG": "docker", "GIT_CONFIG_GLOBAL": "gitconfig",
	} {
		t.Setenv(name, filepath.Join(home, file))
	}
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	return home
}

func online(t *testing.T, cache string) *Builder {
	return newBuilder(t, Options{Fetch: true, CacheDir: cache})
}

func requireChart(t *testing.T, b *Builder, chart Chart, names ...string) {
	t.Helper()
	got, err := b.Helm(t.Context(), HelmRequest{Chart: chart})
	require.NoError(t, err)
	require.ElementsMatch(t, names, namesOf(t, got))
}

// chartRepository serves three versions of the chart "db". The index points to elsewhere for the archives.
func chartRepository(t *testing.T, elsewhere string) *server {
	served := files{"index.yaml": "entries:\n  db:\n", "schema.json": `{"required": ["host"]}`}
	for _, version := range []string{"1.0.0", "2.0.0-rc.1", "1.1.0"} {
		served["index.yaml"] += fmt.Sprintf("  - {version: %s, urls: ['%s%[1]s.tgz']}\n", version, elsewhere)
		served[version+".tgz"] = string(smallChart("db", version).pack(t))
	}
	return startServer(t, http.StripPrefix("/charts", http.FileServer(http.Dir(served.write(t)))))
}

func TestChartRepository(t *testing.T) {
	isolate(t)
	s, cache := chartRepository(t, ""), t.TempDir()
	db := func(version string) Chart { return Chart{Repository: s.URL + "/charts", Name: "db", Version: version} }
	b := online(t, cache)
	for version, want := range map[string]string{"": "db-1.1.0", "1.0.0": "db-1.0.0", "1.x": "db-1.1.0", ">=2.0.0-0": "db-2.0.0-rc.1"} {
		requireChart(t, b, db(version), want)
	}
	_, err := b.Helm(t.Context(), HelmRequest{Chart: db("3.x")})
	_ = failure[*FetchError](t, err, `the chart db 3.x from `+s.URL+`/charts: no version matches "3.x"`)
	assert.EqualValues(t, 4, s.requests.Swap(0), "the index and each archive, once")

	b = online(t, cache)
	requireChart(t, b, db("1.0.0"), "db-1.0.0")
	assert.Zero(t, s.requests.Load(), "a version is reused")
	requireChart(t, b, db("1.x"), "db-1.1.0")
	assert.EqualValues(t, 1, s.requests.Load(), "a range needs the index")
}

func TestRemotePartsOfALocalChart(t *testing.T) {
	isolate(t)
	url := chartRepository(t, "").URL + "/charts"
	chart := smallChart("a", "1.0.0")
	chart["Chart.yaml"] += "dependencies: [{name: db, version: 1.x, repository: '" + url + "'}]"
	root, b := chart.write(t), online(t, t.TempDir())
	requireChart(t, b, Chart{Root: root, Path: root}, "a-1.0.0", "db-1.1.0")
	files{"Chart.lock": "dependencies: [{name: db, version: 1.0.0}]"}.writeTo(t, root)
	requireChart(t, b, Chart{Root: root, Path: root}, "a-1.0.0", "db-1.0.0")

	files{"values.schema.json": `{"$ref": "` + url + `/schema.json"}`}.writeTo(t, root)
	_, err := b.Helm(t.Context(), HelmRequest{Chart: Chart{Root: root, Path: root}})
	_ = failure[*Error](t, err, "missing property 'host'")
}

func TestAPasswordGoesToItsOwnHost(t *testing.T) {
	home := isolate(t)
	public := chartRepository(t, "")
	redirecting := startServer(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, public.URL+r.URL.Path, http.StatusFound)
	}))
	for _, s := range []*server{chartRepository(t, ""), chartRepository(t, public.URL+"/charts/"), redirecting} {
		s.private.Store(true)
		chart := Chart{Repository: s.URL + "/charts", Name: "db"}
		_, err := online(t, t.TempDir()).Helm(t.Context(), HelmRequest{Chart: chart})
		_ = failure[*FetchError](t, err, "401 Unauthorized")

		files{"repositories.yaml": "repositories: [{name: own, url: '" + s.URL + "/charts/', username: user, password: secret}]"}.writeTo(t, home)
		b := online(t, t.TempDir())
		requireChart(t, b, chart, "db-1.1.0")
		requireChart(t, b, Chart{Repository: "@own", Name: "db"}, "db-1.1.0")
	}
}

func TestRegistry(t *testing.T) {
	home := isolate(t)
	digest := func(text string) string { return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(text))) }
	const manifestType = "application/vnd.oci.image.manifest.v1+json"
	served := files{"tags/list": `{"tags": ["1.0.0", "1.1.0_b", "stable"]}`}
	for tag, version := range map[string]string{"1.0.0": "1.0.0", "1.1.0_b": "1.1.0+b", "stable": "0.9.0"} {
		archive := string(smallChart("db", version).pack(t))
		manifest := fmt.Sprintf(`{"layers": [{"mediaType": "application/vnd.cncf.helm.chart.content.v1.tar+gzip", "digest": %q, "size": %d}]}`, digest(archive), len(archive))
		served["blobs/"+digest(archive)], served["manifests/"+tag], served["manifests/"+digest(manifest)] = archive, manifest, manifest
	}
	s := startServer(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		text, found := served[strings.TrimPrefix(r.URL.Path, "/v2/charts/db/")]
		if !found {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", manifestType)
		w.Header().Set("Content-Length", fmt.Sprint(len(text)))
		w.Header().Set("Docker-Content-Digest", digest(text))
		fmt.Fprint(w, text)
	}))
	host := s.Listener.Addr().String()
	b, url := online(t, t.TempDir()), "oci://"+host+"/charts"
	for version, want := range map[string]string{"": "db-1.1.0+b", "1.0.0": "db-1.0.0", "~1.0": "db-1.0.0", "stable": "db-0.9.0"} {
		requireChart(t, b, Chart{Repository: url, Name: "db", Version: version}, want)
	}
	requireChart(t, b, Chart{Repository: url, Name: "db", Version: "1.x", TagFilter: `^1\.0`}, "db-1.0.0")
	pinned := Chart{Repository: url + "/db", Digest: digest(served["manifests/1.0.0"]), PlainHTTP: true}
	requireChart(t, b, pinned, "db-1.0.0")

	s.private.Store(true)
	b = online(t, t.TempDir())
	_, err := b.Helm(t.Context(), HelmRequest{Chart: pinned})
	_ = failure[*FetchError](t, err, "credential")
	files{"registry.json": fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, host, base64.StdEncoding.EncodeToString([]byte("user:secret")))}.writeTo(t, home)
	requireChart(t, online(t, t.TempDir()), pinned, "db-1.0.0")
}

// gitServer serves one repository at /acme/apps. Its function commits files, and returns the commit.
func gitServer(t *testing.T) (*server, func(f files, tag string) string) {
	top := t.TempDir()
	run(t, top, "git", "init", "-q", "-b", "main", "acme/apps")
	dir := filepath.Join(top, "acme", "apps")
	git, err := exec.LookPath("git")
	require.NoError(t, err)
	s := startServer(t, &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + top, "GIT_HTTP_EXPORT_ALL=1"}})
	return s, func(f files, tag string) string {
		f.writeTo(t, dir)
		for _, args := range [][]string{{"add", "."}, {"commit", "-qm", tag}, {"tag", "-am", tag, tag}} {
			run(t, dir, "git", append([]string{"-c", "user.name=a", "-c", "user.email=a@example.com"}, args...)...)
		}
		return strings.TrimSpace(string(run(t, dir, "git", "rev-parse", "HEAD")))
	}
}

func TestCheckout(t *testing.T) {
	home := isolate(t)
	s, commit := gitServer(t)
	url, cache := s.URL+"/acme/apps", t.TempDir()
	first := commit(files{"version": "1", ".gitattributes": "* export-ignore filter=shout"}, "v1.0.0")
	commit(files{"version": "2"}, "v2.0.0")
	files{"gitconfig": "[filter \"shout\"]\nsmudge = echo filtered\n"}.writeTo(t, home)
	version := func(b *Builder, source GitSource) string {
		source.URL = url
		dir, err := b.Checkout(t.Context(), source)
		require.NoError(t, err)
		text, err := os.ReadFile(filepath.Join(dir, "version"))
		require.NoError(t, err)
		return string(text)
	}
	b := online(t, cache)
	for source, want := range map[GitSource]string{
		{}: "2", {Ref: "main"}: "2", {Ref: "refs/tags/v1.0.0"}: "1", {Ref: "v1.0.0"}: "1", {Ref: first}: "1", {Ref: first[:8]}: "1",
		{SemVer: "1.x"}: "1", {Ref: "main", SemVer: "main"}: "2", {Ref: "*", SemVer: "*"}: "2",
	} {
		assert.Equal(t, want, version(b, source), "%+v", source)
	}
	_, err := b.Checkout(t.Context(), GitSource{URL: url, Ref: "other"})
	_ = failure[*FetchError](t, err, `no branch or tag "other"`)
	_, err = b.Checkout(t.Context(), GitSource{URL: "file://" + home})
	_ = failure[*FetchError](t, err, "not allowed")

	commit(files{"version": "3"}, "v3.0.0")
	s.requests.Store(0)
	b = online(t, cache)
	assert.Equal(t, "1", version(b, GitSource{Ref: first}))
	assert.Zero(t, s.requests.Load(), "a commit is reused")
	assert.Equal(t, "3", version(b, GitSource{Ref: "main"}))

	s.private.Store(true)
	_, err = online(t, cache).Checkout(t.Context(), GitSource{URL: strings.Replace(url, "://", "://user:wrong@", 1)})
	assert.NotContains(t, failure[*FetchError](t, err, "Authentication failed").Error(), "wrong")
	files{"gitconfig": "[credential]\nhelper = store --file " + home + "/store\n", "store": strings.Replace(s.URL, "://", "://user:secret@", 1) + "\n"}.writeTo(t, home)
	assert.Equal(t, "3", version(online(t, t.TempDir()), GitSource{}))
}

func TestRemoteBases(t *testing.T) {
	isolate(t)
	s, commit := gitServer(t)
	url := s.URL + "/acme/apps"
	commit(files{
		"base/kustomization.yaml": "resources: [map.yaml]", "base/map.yaml": configMap("base"),
		"outer/kustomization.yaml": "{namePrefix: outer-, resources: ['" + url + "//base?ref=v1']}",
		"loop/kustomization.yaml":  "resources: ['" + url + "//loop?ref=v1']",
		"chart/Chart.yaml":         smallChart("c", "1.0.0")["Chart.yaml"], "chart/templates/map.yaml": configMap("from-git"),
	}, "v1")
	plain := startServer(t, http.FileServer(http.Dir(files{"a/b/map.yaml": configMap("file"), "a/b/bare": configMap("bare"), "env": "A=remote"}.write(t))))
	root := files{"kustomization.yaml": fmt.Sprintf(`
resources: ['%s//outer?ref=v1', '%[1]s/base', '%s/a/b/map.yaml', '%[2]s/a/b/bare']
configMapGenerator: [{name: env, envs: ['%[2]s/env'], options: {disableNameSuffixHash: true}}]
helmCharts: [{name: db, version: 1.0.0, repo: '%s/charts'}]`, url, plain.URL, chartRepository(t, "").URL)}.write(t)
	b := online(t, filepath.Join(root, "cache"))
	got, err := b.Kustomize(t.Context(), KustomizeRequest{Root: root, Dir: root})
	require.NoError(t, err)
	require.Equal(t, []string{"bare", "base", "db-1.0.0", "env", "file", "outer-base"}, namesOf(t, got))
	assert.Equal(t, url+"//base/map.yaml", got.Objects[1].Source)
	assert.Empty(t, got.Objects[1].File)
	assert.Equal(t, below(root, "kustomization.yaml"), got.Files)

	files{"kustomization.yaml": "resources: ['" + url + "//loop?ref=v1']"}.writeTo(t, root)
	_, err = b.Kustomize(t.Context(), KustomizeRequest{Root: root, Dir: root})
	_ = failure[*Error](t, err, "cycle detected")
	top, err := b.Checkout(t.Context(), GitSource{URL: url})
	require.NoError(t, err)
	requireChart(t, b, Chart{Root: top, Path: filepath.Join(top, "chart")}, "from-git")
}

func TestNothingIsFetchedUnasked(t *testing.T) {
	s := startServer(t, http.NotFoundHandler())
	notFetched := func(err error) {
		t.Helper()
		assert.Contains(t, failure[*NotFetchedError](t, err, "--fetch").What, s.Listener.Addr().String())
	}
	for _, text := range []string{
		"resources: ['URL/a/b//c?ref=v1']", "bases: ['URL/a/b.git']", "components: ['URL/a/b/c']", "transformers: ['URL/a/b//c']", "resources: ['URL/a.yaml']",
		"patches: [{path: 'URL/p.yaml'}]", "patchesStrategicMerge: ['URL/p.yaml']", "openapi: {path: 'URL/s.json'}", "crds: ['URL/c.json']",
		"configMapGenerator: [{name: a, files: ['URL/f']}]", "helmCharts: [{name: a, repo: 'URL'}]",
	} {
		root := files{"kustomization.yaml": strings.ReplaceAll(text, "URL", s.URL)}.write(t)
		_, err := offline.Kustomize(t.Context(), KustomizeRequest{Root: root, Dir: root})
		notFetched(err)
	}
	dependent, checked := smallChart("a", "1.0.0"), smallChart("a", "1.0.0")
	dependent["Chart.yaml"] += "dependencies: [{name: db, repository: '" + s.URL + "'}]"
	checked["values.schema.json"] = `{"$ref": "` + s.URL + `/schema.json"}`
	charts := []Chart{{Repository: s.URL, Name: "a"}, {Repository: "oci://" + s.Listener.Addr().String(), Name: "a"}}
	for _, root := range []string{dependent.write(t), checked.write(t)} {
		charts = append(charts, Chart{Root: root, Path: root})
	}
	for _, chart := range charts {
		_, err := offline.Helm(t.Context(), HelmRequest{Chart: chart})
		notFetched(err)
	}
	_, err := offline.Checkout(t.Context(), GitSource{URL: s.URL})
	notFetched(err)
	assert.Zero(t, s.requests.Load())
}
