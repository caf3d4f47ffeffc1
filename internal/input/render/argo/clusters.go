package argo

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
)

const secretTypeLabel = "argocd.argoproj.io/secret-type" //nolint:gosec // It is a label's key.

type clusterGenerator struct {
	Selector metav1.LabelSelector `json:"selector"`
	Values   map[string]string    `json:"values"`
	FlatList bool                 `json:"flatList"`
}

// cluster is what a template may see of a cluster's Secret. It holds none of the credentials.
type cluster struct {
	Name, Server, Project string
	Labels, Annotations   map[string]string
}

// clusterList holds the clusters that are known to be registered with Argo CD.
type clusterList struct {
	Clusters []cluster
	// MayLackSome says that others may be registered too.
	MayLackSome bool
}

// findClusters reads the cluster Secrets, and records in the plan what can't be known of them.
func (p *setPlanner) findClusters() *clusterList {
	namespace := cmp.Or(p.object.Namespace, defaultNamespace)
	secrets, complete := p.cluster.Secrets(namespace, secretTypeLabel, "cluster")
	installed := installationOf(p.cluster, namespace)
	if home := installed.home(namespace); len(secrets) == 0 && home != namespace {
		secrets, complete = p.cluster.Secrets(home, secretTypeLabel, "cluster")
		p.Read = append(p.Read, installed.files...)
	}
	unchecked := func(format string, args ...any) {
		p.Steps = append(p.Steps, deploy.Step{Err: deploy.NotCheckedf(format, args...)})
	}
	list := &clusterList{}
	for i, secret := range secrets {
		if i > 0 && secrets[i-1].Name == secret.Name {
			unchecked("the repository has different versions of the cluster Secret %s; deploy one of them from the set's root", secret.Name)
		} else if c, ok := readCluster(secret); ok {
			list.Clusters = append(list.Clusters, c)
		} else {
			unchecked("the cluster Secret %s can't be read; correct it", secret.Name)
		}
	}
	switch {
	// A state with no sign of Argo CD may be that of a cluster which it deploys to.
	case complete && (len(secrets) > 0 || slices.Contains(installed.namespaces, namespace)):
	case len(secrets) == 0:
		unchecked("its clusters aren't known, since no cluster Secret was found in the namespace %s; "+
			"give each one's labels, name and server in a Secret, in the repository or with --state", namespace)
	default:
		list.MayLackSome = true
		p.LeftOut = append(p.LeftOut, "any cluster whose Secret is neither in the repository nor in the state")
	}
	if list.hasUnknowns() {
		p.Unknown = append(p.Unknown, "a value of a cluster Secret that is encrypted, or that a snapshot leaves out")
	}
	return list
}

// readCluster gives no reason for a failure, since that could quote the Secret.
func readCluster(object *deploy.Object) (cluster, bool) {
	var secret corev1.Secret
	if object.Decode(&secret) != nil {
		return cluster{}, false
	}
	value := func(key string) string { return cmp.Or(secret.StringData[key], string(secret.Data[key])) }
	c := cluster{Name: value("name"), Server: value("server"), Project: value("project"), Labels: secret.Labels, Annotations: secret.Annotations}
	// Tools such as kubectl keep a copy of the whole Secret in an annotation.
	maps.DeleteFunc(c.Annotations, func(key, text string) bool {
		return key == corev1.LastAppliedConfigAnnotation || strings.Contains(text, `"data":`) || strings.Contains(text, `"stringData":`)
	})
	// Two unknown clusters must not pass for one.
	for _, text := range []*string{&c.Name, &c.Server} {
		if *text == manifest.StandIn {
			*text += "-" + secret.Name
		}
	}
	return c, true
}

func (c cluster) hasUnknowns() bool {
	texts := slices.AppendSeq([]string{c.Name, c.Server, c.Project}, maps.Values(c.Annotations))
	return strings.Contains(strings.Join(texts, " "), manifest.StandIn)
}

func (l *clusterList) hasUnknowns() bool {
	return l != nil && slices.ContainsFunc(l.Clusters, cluster.hasUnknowns)
}

// clusters returns the parameters of each cluster that the generator selects. Argo CD's own cluster needs no Secret,
// but without one it has no labels, and any selector leaves it out.
func (e *expander) clusters(g clusterGenerator) (all []parameters, err error) {
	if e.Clusters == nil {
		e.result.NeedsClusters = true
		return nil, nil
	}
	selector, err := metav1.LabelSelectorAsSelector(&g.Selector)
	if err != nil {
		return nil, fmt.Errorf("a selector of clusters: %w", err)
	}
	byName := map[string]cluster{}
	for _, c := range e.Clusters.Clusters {
		if !selector.Matches(labels.Set(c.Labels)) {
			continue
		}
		if _, isRepeat := byName[c.Name]; isRepeat { // Argo CD keeps one of them, by chance.
			e.leaveUnchecked("two cluster Secrets give the name " + c.Name + "; rename one")
		}
		byName[c.Name] = c
	}
	if len(byName) == 0 && !selector.Empty() && e.Clusters.MayLackSome {
		e.leaveUnchecked("a selector matches none of the cluster Secrets that were found, and there may be others; give one that it matches, or a snapshot")
	}
	addsOwn := selector.Empty()
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		all = append(all, e.clusterParameters(byName[name]))
		addsOwn = addsOwn && byName[name].Server != ownClusterServer
	}
	if addsOwn {
		all = append(all, parameters{"name": ownClusterName, "nameNormalized": ownClusterName, "server": ownClusterServer, "project": ""})
	}
	for _, values := range all {
		if err := e.addValues(values, g.Values); err != nil {
			return nil, err
		}
	}
	if g.FlatList {
		return []parameters{{"clusters": all}}, nil
	}
	return all, nil
}

func (e *expander) clusterParameters(c cluster) parameters {
	// A template, a selector or a merge may choose by such a value, so the Applications that it gives aren't certain.
	const unknown = "a cluster Secret's values are encrypted, or a snapshot leaves them out; give its name and server in plain text"
	if c.hasUnknowns() {
		e.leaveUnchecked(unknown)
	}
	values := parameters{"name": c.Name, "nameNormalized": normalize(c.Name), "server": c.Server, "project": c.Project}
	metadata, prefix := values, "metadata."
	if e.goTemplate {
		metadata, prefix = parameters{}, ""
		values["metadata"] = metadata
	}
	// A merge writes into the maps that it is given.
	e.addMap(metadata, prefix+"labels", maps.Clone(c.Labels))
	e.addMap(metadata, prefix+"annotations", maps.Clone(c.Annotations))
	return values
}

func (e *expander) leaveUnchecked(reason string) {
	if !slices.Contains(e.result.Unchecked, reason) {
		e.result.Unchecked = append(e.result.Unchecked, reason)
	}
}
