package chart

import (
	"fmt"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/test/harness"
)

const (
	otherField = "may only poll, approve, override and except"
	tooLong    = "for at most 2h at a time"
	ownStamps  = "may not write the times in metadata.managedFields"
)

func inHours(hours float64) string {
	return time.Now().Add(time.Duration(hours * float64(time.Hour))).UTC().Format(time.RFC3339)
}

func overrideUntil(until string) string {
	return fmt.Sprintf(`"spec":{"override":{"until":%q,"reason":"why"}}`, until)
}

func exceptionUntil(name, until string) string {
	return fmt.Sprintf(`"spec":{"exceptions":[{"key":"busybox","kind":"Deployment","namespace":"shop","name":%q,"until":%q,"reason":"why"}]}`, name, until)
}

// stampedAt is a patch's own managedFields: so many entries that each claim the fields at that time.
func stampedAt(at, fields string, count int) string {
	var entries []string
	for n := range count {
		entries = append(entries, fmt.Sprintf(
			`{"manager":"m%d","operation":"Update","apiVersion":"vapmirror.io/v1alpha1","time":%q,"fieldsType":"FieldsV1","fieldsV1":{"f:spec":{%s}}}`, n, at, fields))
	}
	return `"metadata":{"managedFields":[` + strings.Join(entries, ",") + `]}`
}

// patchAs returns a function that sends the members of a merge patch for the starter's mirror.
func (i installation) patchAs(user string) func(members string, options ...client.PatchOption) error {
	c := i.clientAs(user)
	return func(members string, options ...client.PatchOption) error {
		m := &v1alpha1.InventoryMirror{ObjectMeta: metav1.ObjectMeta{Name: starterMirror}}
		return c.Patch(i.t.Context(), m, client.RawPatch(types.MergePatchType, []byte("{"+members+"}")), options...)
	}
}

// testOnCall is about the role's limits. TestOnCall of test/e2e works through a whole night with this role alone.
func (i installation) testOnCall() {
	ana := i.userWith("ana", "vapmirror-on-call")
	i.userWith("ed", "vapmirror-editor")
	onCall, editor := i.patchAs("ana"), i.patchAs("ed")
	i.refuses("for at most 24h at a time", "patch", "mirror", starterMirror, "--as=ana", "--dry-run=server", "--type=merge", "-p", "{"+overrideUntil(inHours(24.1))+"}")
	i.helm("upgrade", "vapmirror", chartPath, "--set", "onCall.maxDuration=2h")
	i.refuses(tooLong, "patch", "mirror", starterMirror, "--as=ana", "--dry-run=server", "--type=merge", "-p", "{"+overrideUntil(inHours(2.1))+"}")

	for _, command := range []string{
		"status " + starterMirror, "explain deploy/web -n shop", "poll " + starterMirror + " --wait",
		"override " + starterMirror + " --for 2h --reason why", "override " + starterMirror + " --end",
		"except deploy/web -n shop --key busybox --for 2h --reason why", "except deploy/web -n shop --end",
	} {
		i.vapmirror(ana, command)
	}
	for _, right := range []string{"get secrets -n vapmirror-system", "create mirrors", "delete mirrors", "patch mirrors --subresource=status", "patch allowlists", "patch deployments -n shop"} {
		require.Equal(i.t, "no\n", i.kubectl(strings.Fields("auth can-i --as=ana "+right)...).Stdout, right)
	}

	i.t.Log("an editor's longer grants stay, and can be shortened or ended")
	week := time.Now().Add(7 * 24 * time.Hour).In(time.FixedZone("", 3600)).Format(time.RFC3339Nano) // The CLI writes this back in another form.
	require.NoError(i.t, editor(overrideUntil(week)))
	require.NoError(i.t, editor(exceptionUntil("api", week)))
	i.vapmirror(ana, "except deploy/web -n shop --key busybox --for 1h --reason why")
	for _, members := range []string{
		overrideUntil(inHours(100)), exceptionUntil("api", inHours(100)), `"spec":{"override":null,"exceptions":null}`,
		`"metadata":{"annotations":{"vapmirror.io/approve":"sha256:0"}}`,
	} {
		require.NoError(i.t, onCall(members, client.DryRunAll), members)
	}

	i.t.Log("all else is refused")
	const ownsGrants = `"f:override":{"f:until":{}},"f:exceptions":{},"f:maxStaleness":{}`
	year := inHours(365 * 24)
	for members, refusal := range map[string]string{
		`"spec":{"source":{"url":"http://127.0.0.1:1"}}`: otherField,
		`"spec":{"source":{"auth":null}}`:                otherField,
		`"spec":{"maxStaleness":"8760h"}`:                otherField,
		`"spec":{"suspend":true}`:                        otherField,
		`"spec":{"select":null}`:                         otherField,
		`"metadata":{"labels":{"a":"b"}}`:                otherField,
		`"metadata":{"annotations":{"a":"b"}}`:           otherField,
		`"metadata":{"finalizers":["example.com/a"]}`:    otherField,
		`"metadata":{"ownerReferences":[{"apiVersion":"v1","kind":"Namespace","name":"gone","uid":"0"}]}`: otherField,

		overrideUntil(year):                 tooLong,
		exceptionUntil("api", year):         tooLong,
		exceptionUntil("other", inHours(3)): tooLong,

		`"metadata":{"managedFields":[{}]}`:                                 ownStamps,
		stampedAt(year, ownsGrants, 1):                                      ownStamps,
		stampedAt(year, ownsGrants, 1) + "," + overrideUntil(year):          ownStamps,
		stampedAt(year, ownsGrants, 12) + "," + exceptionUntil("api", year): ownStamps,
		stampedAt(year, ownsGrants, 1) + `,"spec":{"exceptions":null}`:      ownStamps,
	} {
		require.ErrorContains(i.t, onCall(members, client.DryRunAll), refusal, members)
		// Under this name the server's own stamp can be merged into the requester's.
		require.ErrorContains(i.t, onCall(members, client.DryRunAll, client.FieldOwner("ancient-changes")), "'vapmirror-on-call'", members)
		require.NoError(i.t, editor(members, client.DryRunAll), members)
	}
	outcome := try(i.t, ana, "", harness.Program("vapmirror"), "override", starterMirror, "--for", "999h", "--reason", "why")
	require.Equal(i.t, 2, outcome.Code)
	require.Contains(i.t, outcome.Stderr, tooLong)
	require.NoError(i.t, onCall(`"spec":{"override":null,"exceptions":null}`))
}

// testBreakGlass acts with the group's rights alone, under both the guard and the policy for whoever is on call.
func (i installation) testBreakGlass(leader replica) {
	from := func(name, repository string) client.Object {
		deployment := harness.Deployment("shop", name, "", 0)
		deployment.Spec.Template.Spec.Containers[0].Image = "registry.example.com/" + repository + ":1"
		return deployment
	}
	i.mustKubectl("patch", "mirror", starterMirror, "--type=merge", "-p", `{"spec":{"interval":"1s","maxStaleness":"4s"}}`)
	_, err := i.WaitForState(i.t.Context(), starterMirror, v1alpha1.StateConfirmed)
	require.NoError(i.t, err)
	leader.Kill()
	i.await(probe{from("listed", "app"), "its lease ended"})

	asGroup := " --reason why --as someone --as-group " + breakGlassGroup
	i.vapmirror(i.Kubeconfig, "override "+starterMirror+" --for 1h"+asGroup)
	i.await(probe{from("listed", "app"), ""}, probe{from("hotfix", "unlisted"), "is not in the inventory"})
	i.vapmirror(i.Kubeconfig, "except deploy/hotfix -n shop --key registry.example.com/unlisted --for 1h --mirror "+starterMirror+asGroup)
	i.await(probe{from("hotfix", "unlisted"), ""}, probe{from("other", "unlisted"), "is not in the inventory"})
	for _, right := range []string{"get secrets -n vapmirror-system", "create pods -n vapmirror-system", "update mirrors", "delete mirrors", "create jobs -n shop"} {
		require.Equal(i.t, "no\n", i.kubectl(strings.Fields("auth can-i --as=someone --as-group="+breakGlassGroup+" "+right)...).Stdout, right)
	}
}
