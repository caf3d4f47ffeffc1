package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/history"
	"github.com/vapmirror/vapmirror/test/harness"
)

func loggedRecords(controllers ...*harness.Process) (records []history.Record) {
	for _, controller := range controllers {
		for line := range strings.Lines(controller.Log()) {
			var entry struct {
				Msg    string
				Record history.Record
			}
			if json.Unmarshal([]byte(line), &entry) == nil && entry.Msg == "history" {
				records = append(records, entry.Record)
			}
		}
	}
	return records
}

// TestHistory runs under the chart's guard, and reads with the chart's roles.
func TestHistory(t *testing.T) {
	t.Parallel()
	const name, ecr = "images", "123456789012.dkr.ecr.eu-central-1.amazonaws.com/payments/"
	const inOperator = " -n " + harness.OperatorNamespace
	s, inventory := startShift(t), startInventory(t, "general", ecr+"api", ecr+"web")
	kubectl := func(command string) harness.Outcome { return s.kubectl(t, "", strings.Fields(command)...) }
	objects, err := harness.Objects(readFile(t, "../../config/install/vapmirror.yaml"))
	require.NoError(t, err)
	for _, object := range objects {
		if slices.Contains([]string{"vapmirror-guard", "vapmirror-shard-reader", "vapmirror-controller", "vapmirror-events"}, object.GetName()) &&
			(strings.Contains(object.GetKind(), "Role") || strings.Contains(object.GetKind(), "AdmissionPolicy")) {
			require.NoError(t, s.Create(t.Context(), object))
		}
	}
	account, err := s.AddUser(v1alpha1.DefaultController)
	require.NoError(t, err)
	start := func() *harness.Process {
		return s.startController(t, "--kubeconfig", account, "--configmap-namespaces=")
	}

	t.Log("what someone else put under the name is neither believed nor kept")
	s.createMirror(t, name, inventory.URL, quickInterval, time.Hour)
	require.Zero(t, kubectl("create configmap "+history.Name(name)+" --from-literal history.json={}"+inOperator).Code)
	s.ana.says(t, 2, "history "+name, "the controller didn't write it")
	first := start()
	s.ana.soonSays(t, "history "+name, `added      "`+ecr+`web"`)
	s.waitForEvent(t, name, "Confirmed", ecr+"api", ecr+"web")
	eventually(t, func() error {
		outcome := kubectl("delete configmap " + history.Name(name) + " --dry-run=server" + inOperator)
		return unless(strings.Contains(outcome.Stderr, "vapmirror-guard"), "the guard doesn't refuse: %+v", outcome)
	})
	require.Contains(t, kubectl("patch configmap "+history.Name(name)+` -p {"data":{"history.json":""}}`+inOperator).Stderr, "vapmirror-guard")

	t.Log("a change that is due shows in fetch --diff, and the next controller records it")
	first.Kill()
	inventory.Withdraw(ecr + "web")
	m, err := harness.SampleMirror(inventory.URL, quickInterval, time.Hour)
	require.NoError(t, err)
	m.Name = name
	text, err := yaml.Marshal(m)
	require.NoError(t, err)
	secret := m.Spec.Source.Auth.SecretRef
	diff := "fetch --diff " + writeFile(t, "mirror.yaml", string(text)) + " --secrets-dir " + secretsDir(t, secret.Name, secret.Key)
	s.ana.says(t, 1, diff, `withdrawn  "`+ecr+`web"`)
	second := start()
	s.ana.soonSays(t, "history "+name+" --key "+ecr+"web", "withdrawn")
	s.vic.says(t, 0, diff, "no change")

	t.Log("a freeze, read by a viewer")
	s.editMirror(t, name, func(m *v1alpha1.InventoryMirror) { m.Spec.Suspend, m.Spec.MaxStaleness.Duration = true, 2*time.Second })
	s.vic.says(t, 2, "history "+name, "bind the Role vapmirror-shard-reader")
	require.Zero(t, kubectl("create rolebinding vic --role vapmirror-shard-reader --user vic"+inOperator).Code)
	s.vic.soonSays(t, "history "+name, `frozen     "`+ecr+`api"`)
	var view history.View
	require.NoError(t, json.Unmarshal([]byte(s.vic.says(t, 0, "history -o json "+name)), &view))
	require.True(t, view.Complete)
	require.Len(t, view.Records, 3)
	logged := loggedRecords(first, second)
	require.Len(t, logged, 3)
	for i, shown := range view.Records {
		require.Equal(t, logged[i], shown.Record)
	}
	require.Equal(t, s.mirror(t, name).Status.Revision, logged[2].To)

	t.Log("it goes with its mirror")
	require.Zero(t, kubectl("delete inventorymirror "+name).Code)
	eventually(t, func() error {
		return unless(strings.Contains(kubectl("get configmap "+history.Name(name)+inOperator).Stderr, "NotFound"), "the history is still there")
	})
}

func secretsDir(t *testing.T, name, key string) string {
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, name), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, name, key), []byte(harness.InventoryToken), 0o600))
	return dir
}
