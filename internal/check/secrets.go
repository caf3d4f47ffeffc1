package check

import (
	"sync"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/render"
	"github.com/vapmirror/vapmirror/internal/input/secrets"
)

// secretsOf returns a function that gives the values of all the input's Secrets. It reads them only if a trace asks.
func secretsOf(output *render.Output, previous map[*manifest.Document]*manifest.Document) func() secrets.Values {
	return sync.OnceValue(func() secrets.Values {
		values := secrets.Values{}
		learn := func(documents []*manifest.Document) {
			for _, document := range documents {
				values.Learn(document)
				if earlier := previous[document]; earlier != nil {
					values.Learn(earlier)
				}
			}
		}
		learn(output.Documents)
		for _, c := range output.Clusters {
			learn(c.Documents)
		}
		return values
	})
}
