package cli_test

import (
	"flag"
	"testing"

	"github.com/stretchr/testify/require"
)

// The CLI links the controller, to publish in its place. Some of controller-runtime's packages register this flag when imported.
func TestTheControllerBringsNoGlobalFlag(t *testing.T) {
	require.Nil(t, flag.Lookup("kubeconfig"))
}
