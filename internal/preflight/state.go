package preflight

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/vapmirror/vapmirror/internal/apiserver"
	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/report"
)

// openState leaves the builder with an evaluator that has no policies, for parsing the candidates.
func (b *builder) openState(ctx context.Context) error {
	about := b.State.About()
	version, err := ChooseVersion(b.Version, b.State)
	if err != nil {
		return err
	}
	b.notices = versionNotices(version, cmp.Or(b.Version, about.Version))
	for _, pair := range about.Superseded {
		b.gaps = append(b.gaps, report.Gap{
			Grade: report.LeftOut, About: report.AboutState, What: fmt.Sprintf("%s %s (%s)", pair.Earlier.Kind, pair.Earlier.Name, pair.Earlier.Place()),
			Reason: "a later document of the state, in " + pair.Later.File + ", takes its place",
		})
	}
	if about.Origin == cluster.OriginSnapshot && b.MaxAge > 0 && about.Time.Sub(about.TakenAt) > b.MaxAge {
		b.gaps = append(b.gaps, report.Gap{
			Grade: report.NotChecked, About: report.AboutState, What: "what has changed since the snapshot",
			Reason: fmt.Sprintf("it was taken at %s, and is older than --max-age; take it again with vapmirror snapshot", about.TakenAt.UTC().Format(time.RFC3339)),
		})
	}
	if err := apiserver.Emulate(version); err != nil {
		return err
	}
	c, err := cache.New(ctx, b.State, version)
	if err != nil {
		return err
	}
	b.Evaluator.Evaluator = apiserver.New(c, nil, b.Namespace)
	b.Evaluator, err = b.WithKinds(about.Present)
	return err
}

// Overlay returns the cache of a state in which the documents count as stored. One that the server would refuse is an
// error. Like New, it sets the Kubernetes version for the whole process.
func Overlay(ctx context.Context, state cluster.State, documents []*manifest.Document) (*cache.Cache, error) {
	b := newBuilder(Options{State: state, Documents: documents})
	if err := b.openState(ctx); err != nil {
		return nil, err
	}
	if _, err := b.addCandidates(ctx); err != nil {
		return nil, err
	}
	return b.Cache(), nil
}
