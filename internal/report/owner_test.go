package report_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/vapmirror/vapmirror/internal/report"
)

func owned(owner, name string) report.Result {
	result := judged(name, report.SeverityDeny)
	result.Owner = owner
	return result
}

func TestOwners(t *testing.T) {
	r := scanOf("eu")
	r.Results, r.Fixed = append(r.Results, owned("", "stray")), []report.Result{owned("gone", "old")}
	assert.Equal(t, []string{"", "gone", "pay", "shop"}, r.Owners())
}

func TestAShareNamesNothingOfOtherOwners(t *testing.T) {
	eu := scanOf("eu")
	eu.ObjectsByOwner["secret-team"] = 5
	eu.Results = append(eu.Results, owned("secret-team", "secret-app"), owned("", "secret-stray"))
	eu.Usage = []report.EntryUse{{Mirror: "images", Key: "gen4", Users: []report.Object{{Kind: "Deployment", Name: "secret-app"}}}}
	eu.Record(report.Gap{Grade: report.LeftOut, About: report.AboutStep, What: "StatefulSet secret-ns/secret-db", Namespace: "secret-ns", Reason: "no revision"})
	fleet := fleetOf(t, eu, scanOf("us"))
	fleet.Fixed = []report.Result{owned("secret-team", "secret-old"), owned("shop", "old")}

	share := fleet.ShareOf("shop")
	assert.NotContains(t, asJSON(t, share), "secret")
	assert.Equal(t, report.Summary{Objects: 4, Reject: 2, Fixed: 1, LeftOut: 4}, share.Summary())
	assert.Equal(t, 2, share.Clusters[0].Objects)
	assert.Equal(t, new("shop"), share.Basis.Owner)
	assert.Contains(t, asJSON(t, fleet), "secret-app", "the whole report is left as it was")
}

func TestTheExitCodeOfAShare(t *testing.T) {
	assert.Equal(t, report.ExitRejected, scanOf("eu").ShareOf("shop").ExitCode())
	assert.Equal(t, report.ExitClean, scanOf("eu").ShareOf("pay").ExitCode())
	assert.Equal(t, report.ExitUndecided, scanOf("eu").ShareOf("pya").ExitCode(), "a mistyped owner must not look clean")

	incomplete := scanOf("eu")
	incomplete.Record(unlistedKind)
	assert.Equal(t, report.ExitUndecided, incomplete.ShareOf("pay").ExitCode(), "the kind may hold this owner's objects")

	unlabelled := scanOf("eu")
	unlabelled.OwnersUnknown = "namespaces couldn't be read"
	assert.Equal(t, report.ExitUndecided, unlabelled.ShareOf("pay").ExitCode(), "the findings without an owner may be this one's")
}
