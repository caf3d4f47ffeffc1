package controller

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/internal/operator/mirror"
)

// requireEvents checks the Events since it was last called, each against a regular expression.
func (w *world) requireEvents(patterns ...string) {
	w.t.Helper()
	require.Len(w.t, w.events, len(patterns))
	for i, pattern := range patterns {
		require.Regexp(w.t, pattern, w.events[i])
	}
	w.events = nil
}

func TestEvents(t *testing.T) {
	for _, f := range []form{allowlist, longAllowlist} {
		t.Run(f.name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				f.apply(w)
				w.createMirror()
				w.wait(time.Second)
				w.requireEvents()
				w.approve("a", "b")
				w.requireEvents(`^Confirmed: .*; added: "a", "b", "kept"$`)

				w.wait(testLease / 2)
				w.approve("a", "b")
				w.replaceLeader()
				w.approve("a", "b")
				w.requireEvents()
				w.approve("b", "c")
				w.requireEvents(`^Updated: .*; added: "c"; withdrawn: "a"$`)

				w.delete(firstShardID)
				w.requireEvents(`^Restored: .* a shard`)
				if !w.isLong {
					w.delete(w.listID())
					w.requireEvents(`^Restored: .* the Allowlist; added: "b", "c", "kept"$`)
				}
				w.delete(checkpointID)
				w.requireEvents(`^CheckpointRebuilt: `)

				w.except(5 * time.Second)
				w.requireEvents(`^ExceptionBegan: "d" for Deployment shop/web until .*: a hotfix \(by ana\)$`)
				w.wait(5 * time.Second)
				w.requireEvents(`^ExceptionEnded: "d"`)

				w.outage()
				w.outage()
				w.requireEvents(`^Stale: the inventory is down; the list narrows at `)
				w.wait(testLease)
				w.requireEvents(`^Narrowed: the inventory is down; the lease ended at .*; withdrawn: "b", "c"$`)

				w.override(time.Hour)
				w.requireEvents(`^OverrideBegan: .*: an outage$`, `^Overridden: .*; added: "b", "c"$`)
				w.wait(time.Hour)
				w.requireEvents(`^OverrideEnded: `, `^Narrowed: .*; withdrawn: "b", "c"$`)
			})
		})
	}
}

func TestAnOrphanSaysWhenItNarrows(t *testing.T) {
	inWorld(t, func(w *world) {
		confirmed(w)
		w.bind(lookupID)
		w.events = nil
		w.delete(mirrorID)
		w.requireEvents()
		w.wait(testLease)
		w.requireEvents(`^Orphaned: the mirror is gone and the lease has ended; withdrawn: "a", "b"$`)
	})
}

func TestAnEventNamesWholeKeys(t *testing.T) {
	require.Equal(t, `; added: "1", "2", "3", "4", "5" and 2 more`, keyLists(mirror.Change{Added: strings.Fields("1 2 3 4 5 6 7")}, maxMessage))

	for _, length := range []int{1, 60, 200, 512, 5000} {
		for _, letter := range []string{"a", "é", "\x1b"} {
			var keys []string
			for i := range 7 {
				keys = append(keys, strings.Repeat(letter, length)+strconv.Itoa(i))
			}
			text := keyLists(mirror.Change{Added: keys, Withdrawn: keys, Changed: keys}, 600)
			require.LessOrEqual(t, len(text), 600)
			require.Equal(t, 3, strings.Count(text, `0"`), "each group shows how its first key ends: %s", text)
			require.Equal(t, 3, strings.Count(text, " more"), text)
			require.NotContains(t, text, "\x1b")
		}
	}

	const ecr = "123456789012.dkr.ecr.eu-central-1.amazonaws.com/payments/"
	require.Equal(t, `; withdrawn: "`+ecr+`api", "`+ecr+`web"`, keyLists(mirror.Change{Withdrawn: []string{ecr + "api", ecr + "web"}}, 600))
}
