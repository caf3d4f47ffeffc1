package spool

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestContentSurvivesTheMoveToAFile(t *testing.T) {
	for name, usable := range map[string]bool{"in a file that has no name": true, "in memory, with no TMPDIR": false} {
		t.Run(name, func(t *testing.T) {
			folder := t.TempDir()
			t.Setenv("TMPDIR", folder)
			if !usable {
				t.Setenv("TMPDIR", filepath.Join(folder, "absent"))
			}
			require.Equal(t, usable, CheckTempDir() == nil)

			s := New(4)
			defer s.Close()
			for i, part := range []string{"abc", "def", "ghi"} {
				offset, err := s.Append([]byte(part))
				require.NoError(t, err)
				require.EqualValues(t, 3*i, offset)
				require.Equal(t, usable && i > 0, s.file != nil)
			}
			text, err := io.ReadAll(io.NewSectionReader(s, 2, 100))
			require.NoError(t, err)
			require.Equal(t, "cdefghi", string(text))
			left, err := os.ReadDir(folder)
			require.NoError(t, err)
			require.Empty(t, left)
		})
	}
}

func TestAFailedWriteFailsEveryLaterOne(t *testing.T) {
	readOnly, err := os.Open(os.DevNull)
	require.NoError(t, err)
	defer readOnly.Close()
	s := &Spool{file: readOnly, triedFile: true}
	_, err = s.Append([]byte("a"))
	require.ErrorContains(t, err, "needs room in TMPDIR")
	s.file = nil
	_, err = s.Append([]byte("b"))
	require.ErrorContains(t, err, "needs room in TMPDIR")
}
