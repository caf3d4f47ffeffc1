package inventory

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

func TestOffset(t *testing.T) {
	all := []string{"a", "b", "c"}
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Contains(t, r.URL.RawQuery, query+";x&")
		from, _ := strconv.Atoi(r.URL.Query().Get("skip"))
		assert.NoError(t, json.NewEncoder(w).Encode(all[from:min(from+2, len(all))]))
	})
	for paging, want := range map[[2]string]string{
		{"skip", ""}: "a b c", {"skip", "3"}: "a b c", {"skip", "4"}: "announced 4 records and gave 3", {"ignored", "4"}: "the pages loop",
	} {
		require.Contains(t, read(t, newReader(t, address, func(s *spec) {
			s.Source.URL += ";x"
			s.Source.Paging = v1alpha1.Paging{Offset: &v1alpha1.Offset{Parameter: paging[0]}, Total: v1alpha1.Expression(paging[1])}
		})), want)
	}
}

func TestACursorThatStandsStill(t *testing.T) {
	require.Contains(t, read(t, newReader(t, serve(t, sending(`["a"]`)), func(s *spec) {
		s.Source.Paging.Cursor = &v1alpha1.Cursor{Next: "body[0]", Parameter: "after"}
	})), "the pages loop")
}

func TestConfirmSeesTheTime(t *testing.T) {
	for age, want := range map[string]string{"1h": "a", "-1h": "Incomplete: page 1: spec.source.confirm: is false, so the answer is partial or out of date"} {
		require.Equal(t, want, read(t, newReader(t, serve(t, sending(`["a"]`)), func(s *spec) {
			s.Source.Confirm = v1alpha1.Expression(fmt.Sprintf("now - timestamp('%s') < duration('%s')", time.Now().Format(time.RFC3339), age))
		})))
	}
}

func TestETags(t *testing.T) {
	bodies := []string{`["a","b"]`, `["c"]`}
	var statuses []int
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		number, _ := strconv.Atoi(r.URL.Path[1:])
		etag := strconv.Quote(bodies[number-1])
		if r.Header.Get("If-None-Match") == etag {
			statuses = append(statuses, 304)
			w.WriteHeader(http.StatusNotModified)
			return
		}
		statuses = append(statuses, 200)
		w.Header().Set("ETag", etag)
		if number < len(bodies) {
			w.Header().Set("Link", fmt.Sprintf("</%d>; rel=next", number+1))
		}
		fmt.Fprint(w, bodies[number-1])
	})
	values := secrets{"inventory": token}
	reader, err := NewReader(newSpec(address, nil), values)
	require.NoError(t, err)
	poll := func(keys string, want ...int) {
		t.Helper()
		statuses = nil
		require.Equal(t, keys, read(t, reader))
		require.Equal(t, want, statuses)
	}
	poll("a b c", 200, 200)
	poll("a b c", 304, 304)
	bodies[1] = `["d","e"]`
	poll("a b d e", 304, 200)
	bodies = append(bodies, `["f"]`) // The full last page gains a successor, and keeps its ETag.
	poll("a b d e f", 304, 200, 200)
	values["inventory"] = "rotated"
	poll("a b d e f", 200, 200, 200)
	for range 9 { // Every tenth poll asks for whole pages.
		poll("a b d e f", 304, 304, 304)
	}
	poll("a b d e f", 200, 200, 200)

	require.Contains(t, read(t, newReader(t, serve(t, status(304, "")), nil)), "answered 304")
}

func TestCSVSettings(t *testing.T) {
	table := func(layout v1alpha1.CSV) func(*spec) {
		return func(s *spec) {
			s.Source.Format, s.Source.CSV = v1alpha1.FormatCSV, layout
			s.Select = v1alpha1.Selection{Where: "!has(item.Retired) || item['RETIRED'] == ''", Key: "item['Node Class']"}
		}
	}
	titled := serve(t, sending("Classes\t2024\t\n\nretired\tnote\tnode-class\n\t\ta\nyes\t\tb\n"))
	require.Equal(t, "a", read(t, newReader(t, titled, table(v1alpha1.CSV{Separator: "\t", SkipRows: 2}))))
	require.Regexp(t, "no such key: Node Class.*csv.skipRows", read(t, newReader(t, titled, table(v1alpha1.CSV{Separator: "\t"}))))
}

func TestLenientFormatsNeedAnEnd(t *testing.T) {
	hangUp := func(w http.ResponseWriter, _ *http.Request) {
		connection, _, _ := http.NewResponseController(w).Hijack()
		fmt.Fprint(connection, "HTTP/1.1 200 OK\r\n\r\n- a\n- gen")
		connection.Close()
	}
	labelled := withHeaders(sending("Please sign in"), "Content-Type: text/html")
	for _, format := range []v1alpha1.Format{"YAML", "CSV", "Lines"} {
		for want, handler := range map[string]http.HandlerFunc{"one that was cut": hangUp, "HTML page": labelled} {
			require.Contains(t, read(t, newReader(t, serve(t, handler), func(s *spec) { s.Source.Format = format })), want)
		}
	}
}
