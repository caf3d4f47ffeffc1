// Package bundle holds the built-in sets of policies.
package bundle

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/vapmirror/vapmirror/internal/util/yamlout"
)

// Prefix marks the name of a bundle where a path is expected, as in -p bundle:pss-baseline.
const Prefix = "bundle:"

// Bundle is a named set of ValidatingAdmissionPolicies with Deny bindings.
type Bundle struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// includes names another bundle, whose policies come first in this one. They keep their names, so installing both
	// bundles creates each policy only once.
	includes string
}

// List returns every bundle.
func List() []Bundle {
	return []Bundle{
		{Name: "pss-baseline", Description: "Pod Security Standards, baseline: no known ways to escalate privileges"},
		{Name: "pss-restricted", Description: "Pod Security Standards, restricted: baseline, and hardened non-root Pods", includes: "pss-baseline"},
		{Name: "best-practices", Description: "Pinned images, resource requests, memory limits, readiness probes, read-only roots"},
	}
}

// Manifests returns a bundle as YAML that is ready to install.
func Manifests(name string) ([]byte, error) {
	objects, err := objectsOf(name)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	if err := yamlout.Write(&out, objects); err != nil {
		return nil, err
	}
	return out.Bytes(), nil
}

func objectsOf(name string) ([]any, error) {
	b, err := find(name)
	if err != nil {
		return nil, err
	}
	var objects []any
	if b.includes != "" {
		if objects, err = objectsOf(b.includes); err != nil {
			return nil, err
		}
	}
	policies, err := readPolicies(name)
	if err != nil {
		return nil, err
	}
	for _, policy := range policies {
		objects = append(objects, policy, denyBinding(policy))
	}
	return objects, nil
}

func find(name string) (Bundle, error) {
	var known []string
	bundles := List()
	for _, b := range bundles {
		known = append(known, b.Name)
	}
	if i := slices.Index(known, name); i >= 0 {
		return bundles[i], nil
	}
	return Bundle{}, fmt.Errorf("there is no bundle %q; the bundles are %s", name, strings.Join(known, ", "))
}
