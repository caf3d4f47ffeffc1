package manifest

import (
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

// repeatFinder collects the paths of the keys that are given twice.
type repeatFinder struct {
	paths []string
	// bytes is the length of all paths. It is limited, since each path of a deep document can be as long as the document.
	bytes int
}

func repeatedKeys(root *yaml.Node) []string {
	var finder repeatFinder
	if root != nil {
		finder.visit(root, nil)
	}
	return finder.paths
}

// visit appends to path in place, so that going down a level copies nothing.
func (f *repeatFinder) visit(node *yaml.Node, path []byte) {
	parent := len(path)
	if node.Kind == yaml.SequenceNode {
		for i, child := range node.Content {
			path = fmt.Appendf(path[:parent], "[%d]", i)
			f.visit(child, path)
		}
		return
	}
	seen := map[string]bool{}
	for i := 0; i+1 < len(node.Content) && f.bytes < MaxDocumentBytes; i += 2 {
		name := node.Content[i].Value
		path = append(append(path[:parent], '.'), name...)
		if seen[name] && name != "<<" {
			f.paths = append(f.paths, strings.TrimPrefix(string(path), "."))
			f.bytes += len(path)
		}
		seen[name] = true
		f.visit(node.Content[i+1], path)
	}
}

// below returns the rest of each path that starts with the prefix.
func below(prefix string, paths []string) (rests []string) {
	for _, path := range paths {
		if rest, found := strings.CutPrefix(path, prefix); found {
			rests = append(rests, rest)
		}
	}
	return rests
}

// byItem groups a List's paths by their first step, such as "items[3].", and keeps the rest of each.
func byItem(paths []string) map[string][]string {
	rests := map[string][]string{}
	for _, path := range paths {
		step := strings.IndexByte(path, '.') + 1
		rests[path[:step]] = append(rests[path[:step]], path[step:])
	}
	return rests
}
