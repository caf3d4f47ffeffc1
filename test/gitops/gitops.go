// Package gitops generates a repository with overlays and charts that Flux and Argo CD deploy, and changes it at random.
//
// Its Applications need Remote as a Git remote. It has no CRDs, so check it with --ignore-missing-schemas.
package gitops

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
)

// Remote is the repository's own URL.
const Remote = "https://git.example/acme/deploy.git"

// Policy is a rule to give with -p. Its message quotes all that it reads, as does that of the deployed policy.
const Policy = `apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: registry}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}]}
  validations:
  - expression: "object.spec.containers.all(c, c.image.startsWith('good.example/'))"
    messageExpression: "'not all of these are ours: ' + object.spec.containers.map(c, c.image).join(' ')"
`

var environments = [...]string{"prod", "staging"}

const teams = 2

// Repository is a model of the files.
type Repository struct {
	random   *rand.Rand
	apps     []app
	clusters [len(environments)]cluster
	// loose are the images of Deployments that nothing deploys. One that is "" has been deleted.
	loose []string
}

type deployer int

const (
	nobody deployer = iota
	flux
	argo
	deployers
)

// app is a chart, or else a base with an overlay for each environment.
type app struct {
	isChart bool
	// image may hold the variable REGISTRY, which only Flux substitutes.
	image, sidecar string
	replicas       int
	// lacksSettings deletes the ConfigMap that the Deployment refers to. lacksFile deletes a file that is still listed.
	lacksSettings, lacksFile bool
	targets                  [len(environments)]target
}

// target is how an app reaches one environment.
type target struct {
	deployer deployer
	// source is the app whose files are deployed.
	source int
	// image, if set, is given by a patch or by values.
	image                   string
	lacksOverlay, lacksBase bool
}

type cluster struct {
	registry string
	// enforced says which teams' Namespaces have the label that the deployed binding selects.
	enforced [teams]bool
	// maxReplicas is the limit of the deployed policy, or 0 if there is none.
	maxReplicas int
	// lacksShared deletes the ConfigMaps that every Deployment refers to, from another unit.
	lacksShared bool
}

// New returns a repository with that many apps, each of about 7 files and 2 units. Some of them break a policy.
func New(seed uint64, apps int) *Repository {
	r := &Repository{random: rand.New(rand.NewPCG(seed, 0))} //nolint:gosec // It is to be repeatable.
	for i := range r.clusters {
		r.clusters[i] = cluster{registry: "good.example", enforced: [teams]bool{true, false}, maxReplicas: 3}
	}
	for range apps {
		r.addApp()
	}
	r.loose = []string{r.image(), r.image()}
	return r
}

// addApp goes through the kinds of app and of deployer in turn, so that a small repository has them all.
func (r *Repository) addApp() {
	n := len(r.apps)
	a := app{isChart: n%3 == 2, image: r.image(), replicas: 1 + r.random.IntN(4)}
	if n%3 == 0 {
		a.image = "${REGISTRY}/app:1"
	}
	for e := range a.targets {
		a.targets[e] = target{deployer: flux, source: n}
		if n%3 != 0 {
			a.targets[e].deployer = deployer((n + n/3 + e) % int(deployers))
		}
	}
	r.apps = append(r.apps, a)
}

// image returns one that is forbidden once in three times.
func (r *Repository) image() string {
	registry := []string{"good.example", "good.example", "other.example"}[r.random.IntN(3)]
	return fmt.Sprintf("%s/app:%d", registry, r.random.IntN(1000))
}

// Clone returns a copy that can be changed by itself. Both draw from the same random numbers.
func (r *Repository) Clone() *Repository {
	clone := *r
	clone.apps, clone.loose = slices.Clone(r.apps), slices.Clone(r.loose)
	return &clone
}

// Write makes a folder hold the repository's files and no others, apart from .git.
func (r *Repository) Write(folder string) error {
	entries, err := os.ReadDir(folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var faults []error
	for _, entry := range entries {
		if entry.Name() != ".git" {
			faults = append(faults, os.RemoveAll(filepath.Join(folder, entry.Name())))
		}
	}
	for name, text := range r.Files() {
		path := filepath.Join(folder, name)
		faults = append(faults, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600))
	}
	return errors.Join(faults...)
}
