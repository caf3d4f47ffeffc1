package outfile_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/internal/util/outfile"
)

func TestReplaceAllIsUndoneIfARenameFails(t *testing.T) {
	folder := t.TempDir()
	first, second := filepath.Join(folder, "first"), filepath.Join(folder, "second")
	require.NoError(t, os.WriteFile(first, []byte("old"), 0o600))
	require.NoError(t, os.Mkdir(second, 0o700)) // No file can be renamed to a folder's name.

	err := outfile.ReplaceAll(t.Context(), []outfile.Replacement{{Path: first, Old: []byte("old"), New: []byte("new")}, {Path: second}})

	require.ErrorContains(t, err, "writing "+second)
	content, err := os.ReadFile(first)
	require.NoError(t, err)
	assert.Equal(t, "old", string(content))
	entries, err := os.ReadDir(folder)
	require.NoError(t, err)
	assert.Len(t, entries, 2)
}
