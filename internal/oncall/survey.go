package oncall

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/report"
)

// Survey is the state of some mirrors at one moment.
type Survey struct {
	// Time is on the API server's clock.
	Time    time.Time `json:"time"`
	Mirrors []Status  `json:"mirrors"`
	// Leftovers are the installed policies that their rules no longer have.
	Leftovers []Leftover `json:"leftovers,omitempty"`
	// LeftOut says what the user's rights didn't let the survey see.
	LeftOut []string `json:"leftOut,omitempty"`
}

// ExitCode is 1 if any mirror needs attention or a policy is left behind, and otherwise 2 if the health of a mirror couldn't be told.
func (s *Survey) ExitCode() int {
	if len(s.Leftovers) > 0 {
		return report.ExitRejected
	}
	code := report.ExitClean
	for _, status := range s.Mirrors {
		if status.Reason == reasonControllerUnseen || status.Reason == reasonListUnseen {
			code = report.ExitUndecided
		} else if !status.Healthy {
			return report.ExitRejected
		}
	}
	return code
}

// Survey reads the named mirrors. With no names it reads all, and also reports each that a binding names and that
// doesn't exist.
func (c *Client) Survey(ctx context.Context, names []string, commands Commands) (*Survey, error) {
	mirrors, err := c.named(ctx, names)
	if err != nil {
		return nil, err
	}
	survey := &Survey{Mirrors: []Status{}}
	dependents, err := c.dependents(ctx, mirrors)
	if apierrors.IsForbidden(err) {
		survey.LeftOut = append(survey.LeftOut, "the rules that depend on each mirror, for which the role vapmirror-explainer is enough: "+err.Error())
	} else if err != nil {
		return nil, err
	}
	if dependents != nil {
		if survey.Leftovers, err = c.leftovers(ctx, names, dependents); err != nil {
			return nil, err
		}
	}
	heads, headsErr := c.heads(ctx)
	if apierrors.IsForbidden(headsErr) {
		survey.LeftOut = append(survey.LeftOut, "the leases that rendered rules enforce, for which the Role vapmirror-explainer is enough: "+headsErr.Error())
	} else if headsErr != nil {
		return nil, headsErr
	}
	around := surroundings{operatorNamespace: c.operatorNamespace, commands: commands}
	around.absence, around.leaseErr = c.controllerAbsence(ctx)
	survey.Time = c.Now()
	around.now = survey.Time
	for _, m := range mirrors {
		if dependents != nil {
			around.rules = append([]Dependent{}, dependents[m.Name]...)
		}
		around.head, err = strictest(heads[m.Name])
		around.headErr = cmp.Or(headsErr, err)
		survey.Mirrors = append(survey.Mirrors, around.assess(m))
		delete(dependents, m.Name)
	}
	if len(names) == 0 {
		for _, name := range slices.Sorted(maps.Keys(dependents)) {
			survey.Mirrors = append(survey.Mirrors, missing(name, dependents[name]))
		}
	}
	if len(survey.Mirrors)+len(survey.Leftovers) == 0 {
		return nil, errors.New("this cluster has no mirrors")
	}
	survey.Time = survey.Time.UTC().Truncate(time.Second)
	return survey, nil
}

func (c *Client) named(ctx context.Context, names []string) (mirrors []*v1alpha1.InventoryMirror, err error) {
	if len(names) == 0 {
		return c.Mirrors(ctx)
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		m, err := c.Mirror(ctx, name)
		if err != nil {
			return nil, err
		}
		mirrors = append(mirrors, m)
	}
	return mirrors, nil
}
