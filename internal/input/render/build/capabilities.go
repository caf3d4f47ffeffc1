package build

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
)

// This file has what a chart's templates can learn of the cluster and of the release's past.

func (c Capabilities) forHelm() (*common.Capabilities, error) {
	capabilities := common.DefaultCapabilities.Copy()
	if c.Exact {
		capabilities.APIVersions = nil
	}
	capabilities.APIVersions = slices.Concat(capabilities.APIVersions, c.APIVersions)
	// Helm's release build sets a whole version, and charts match it with patterns that need the third number.
	if strings.Count(capabilities.HelmVersion.Version, ".") == 1 {
		capabilities.HelmVersion.Version += ".0"
	}
	if version := c.KubeVersion; version != "" {
		if strings.Count(version, ".") == 1 { // A cluster always reports three numbers.
			version += ".0"
		}
		parsed, err := common.ParseKubeVersion(version)
		if err != nil {
			return nil, fmt.Errorf("the Kubernetes version: %w", err)
		}
		capabilities.KubeVersion = *parsed
	}
	return capabilities, nil
}

// watchedCapabilities are Helm's, except that they note which APIs a template asks for.
type watchedCapabilities struct {
	*common.Capabilities
	APIVersions watchedVersions `json:"apiVersions"`
}

// watchedVersions must be a list, since templates range over it too. That leaves no field for its notes.
type watchedVersions []string

// askedAPIs is where watchedVersions keeps them. A worker renders one chart at a time.
var askedAPIs *[]string

func watch(capabilities *common.Capabilities, asked *[]string) watchedCapabilities {
	askedAPIs = asked
	return watchedCapabilities{capabilities, watchedVersions(capabilities.APIVersions)}
}

// Has is called by templates.
func (v watchedVersions) Has(api string) bool {
	if !slices.Contains(*askedAPIs, api) {
		*askedAPIs = append(*askedAPIs, api)
	}
	return slices.Contains(v, api)
}

var (
	listsAPIs = regexp.MustCompile(`\.APIVersions([^.]|$)`)
	looksUp   = regexp.MustCompile(`[({][- ]*lookup |= *lookup |(if|with|range|not|and|or) lookup `)
)

// noteQuestions finds in a chart's text the questions to the cluster that can't be watched.
func (n *Notes) noteQuestions(c *chart.Chart) {
	for _, file := range c.Templates {
		n.ListsAPIs = n.ListsAPIs || bytes.Contains(file.Data, []byte("APIVersions")) && listsAPIs.Match(file.Data)
		n.LooksUp = n.LooksUp || bytes.Contains(file.Data, []byte("lookup ")) && looksUp.Match(file.Data)
	}
	for _, subchart := range c.Dependencies() {
		n.noteQuestions(subchart)
	}
}

// upgradeTest matches the names of the fields of .Release by which a template can tell an upgrade from an install.
var upgradeTest = regexp.MustCompile(`IsUpgrade|IsInstall|Revision`)

// mayTellUpgrades looks beyond the templates, since tpl can make a template of any value or file.
func mayTellUpgrades(c *chart.Chart) bool {
	return slices.ContainsFunc(slices.Concat(c.Templates, c.Files), func(file *common.File) bool { return upgradeTest.Match(file.Data) }) ||
		holdsUpgradeTest(c.Values) || slices.ContainsFunc(c.Dependencies(), mayTellUpgrades)
}

func holdsUpgradeTest(values map[string]any) bool { return upgradeTest.MatchString(fmt.Sprint(values)) }
