package sources

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

const loginPage = "\n<!DOCTYPE html>\n<html><body>Sign in</body></html>"

func TestNetBox(t *testing.T) {
	const (
		ams  = `{"id":1,"slug":"ams","status":{"value":"active","label":"Active"},"tenant":{"id":4,"slug":"search"}}`
		old  = `{"id":2,"slug":"old","status":{"value":"retired","label":"Retired"},"tenant":null}`
		fra  = `{"id":3,"slug":"fra","status":{"value":"active","label":"Active"},"tenant":null}`
		page = `{"count":%s,"next":%s,"previous":null,"results":[%s]}`
	)
	// The link names another origin, and the status filter is ignored.
	p := pages{
		"":  ok(fmt.Sprintf(page, "3", `"https://127.0.0.1:1/api/dcim/sites/?limit=2&offset=2"`, ams+","+old)),
		"2": ok(fmt.Sprintf(page, "3", "null", fra)),
	}
	handler := p.by("offset", "Authorization", "Token t0ken")
	reader := mock(t, "netbox", handler)
	confirms(t, reader, entries{"ams": `{"tenant":"search"}`, "fra": `{"tenant":""}`})

	p["2"] = ok(fmt.Sprintf(page, "2", "null", ""))
	refuses(t, reader, pollerr.Incomplete, "from 3 records to 2")
	p["2"] = ok(fmt.Sprintf(page, "3", "null", old))
	refuses(t, reader, pollerr.Incomplete, "a record came twice")

	p[""] = ok(fmt.Sprintf(page, "null", "null", fra))
	refuses(t, reader, pollerr.Incomplete, "paging.total: gave no whole number")
	spec := sample(t, "netbox", serve(t, handler))
	spec.Source.Paging.Total = ""
	confirms(t, newReader(t, spec, secrets{"token": "t0ken"}), entries{"fra": `{"tenant":""}`})
}

func TestServiceNow(t *testing.T) {
	link := func(offset int) string {
		const target = "</api/now/table/cmdb_ci_business_app?sysparm_fields=sys_id,number&sysparm_offset=%d>"
		return fmt.Sprintf(target+`;rel="first",`+target+`;rel="next",`+target+`;rel="last"`, 0, offset, 4)
	}
	const last = `{"result":[{"sys_id":"b","number":"APM002","operational_status":"1"},{"sys_id":"c","number":"APM003","operational_status":"6"}]`
	// Access rules hide three rows, and with them all of one page.
	p := pages{
		"":  ok(`{"result":[{"sys_id":"a","number":"APM001","operational_status":"1"}]}`, "Link", link(2), "X-Total-Count", "6"),
		"2": ok(`{"result":[]}`, "Link", link(4), "X-Total-Count", "6"),
		"4": ok(last+"}", "X-Total-Count", "6"),
	}
	mux := http.NewServeMux()
	mux.Handle("/api/", p.by("sysparm_offset", "Authorization", "Bearer granted"))
	mux.HandleFunc("POST /oauth_token.do", func(w http.ResponseWriter, r *http.Request) {
		if r.PostFormValue("client_secret") != "s3cret" {
			answer(401, `{"error_description":"access_denied","error":"server_error"}`)(w, r)
			return
		}
		ok(`{"access_token":"granted","token_type":"Bearer","expires_in":1799}`, "Content-Type", "application/json")(w, r)
	})
	reader := mock(t, "servicenow", mux)
	confirms(t, reader, entries{"APM001": "{}", "APM002": "{}"})

	p["4"] = ok(last+`,"error":{"message":"Transaction cancelled: maximum execution time exceeded"},"status":"failure"}`, "X-Total-Count", "6")
	refuses(t, reader, pollerr.Incomplete, "page 3: spec.source.confirm")
	p["4"] = ok(last+"}", "X-Total-Count", "5")
	refuses(t, reader, pollerr.Incomplete, "changed while it was listed")
	p["4"] = ok(loginPage)
	refuses(t, reader, pollerr.Malformed, "HTML page")
	p["4"] = answer(429, `{"error":{"message":"Rate limit exceeded"}}`, "Retry-After", "3600")
	refuses(t, reader, pollerr.BadStatus, "429")
}

func TestBackstage(t *testing.T) {
	const item = `{"items":[{"metadata":{"namespace":"default","name":%q},"spec":{"owner":"search"}}],"totalItems":2,"pageInfo":{%s}}`
	p := pages{"": ok(fmt.Sprintf(item, "api", `"nextCursor":"ey+J/9=="`)), "ey+J/9==": ok(fmt.Sprintf(item, "web", `"prevCursor":"e30="`))}
	reader := mock(t, "backstage", p.by("cursor", "Authorization", "Bearer t0ken"))
	confirms(t, reader, entries{"default/api": `{"owner":"search"}`, "default/web": `{"owner":"search"}`})

	p[""] = ok(`{"items":[],"totalItems":0,"pageInfo":{}}`)
	refuses(t, reader, pollerr.TooFewEntries, "0 entries")
}

func TestConsulFilteredByACLs(t *testing.T) {
	for name, test := range map[string]struct{ body, attributes string }{
		"consul-catalog": {`{"gen5":["b","a"]}`, `{"tags":["a","b"]}`},
		"consul-kv":      {`[{"Key":"node-classes/","Value":null},{"Key":"node-classes/gen5","Value":"YXZhaWxhYmxl"}]`, "{}"},
	} {
		p := pages{"": ok(test.body)}
		reader := mock(t, name, p.by("", "X-Consul-Token", "t0ken"))
		confirms(t, reader, entries{"gen5": test.attributes})
		p[""] = ok(test.body, "X-Consul-Results-Filtered-By-ACLs", "true")
		refuses(t, reader, pollerr.Incomplete, "spec.source.confirm")
	}
}

func TestGitHub(t *testing.T) {
	const repository = `[{"id":%d,"full_name":%q,"archived":%t}]`
	unchanged := 0
	p := pages{"2": ok(fmt.Sprintf(repository, 2, "example/web", false)), "": func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "application/vnd.github+json", r.Header.Get("Accept"))
		if r.Header.Get("If-None-Match") == `W/"1"` {
			unchanged++
			w.WriteHeader(http.StatusNotModified)
			return
		}
		ok(fmt.Sprintf(repository, 1, "example/api", false), "ETag", `W/"1"`, "Link", `</organizations/1/repos?page=2>; rel="next"`)(w, r)
	}}
	reader := mock(t, "github", p.by("page", "Authorization", "Bearer t0ken"))
	confirms(t, reader, entries{"example/api": "{}", "example/web": "{}"})
	p["2"] = ok(fmt.Sprintf(repository, 2, "example/web", true))
	confirms(t, reader, entries{"example/api": "{}"})
	require.Equal(t, 1, unchanged)

	p["2"] = ok(`[]`, "X-GitHub-SSO", "partial-results; organizations=1,2")
	refuses(t, reader, pollerr.Incomplete, "spec.source.confirm")
	p["2"] = answer(403, `{"message":"API rate limit exceeded"}`, "X-RateLimit-Remaining", "0")
	refuses(t, reader, pollerr.BadStatus, "403 Forbidden, for a rate limit")
}

func TestGitHubGraphQL(t *testing.T) {
	const teams = `{"data":{"organization":{"teams":{"totalCount":2,"nodes":[{"slug":%q}],"pageInfo":{"hasNextPage":%t,"endCursor":%[1]q}}}}}`
	p := pages{"": ok(fmt.Sprintf(teams, "ads", true)), "ads": ok(fmt.Sprintf(teams, "search", false))}
	reader := mock(t, "github-graphql", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Variables struct{ Org, After string } }
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&request))
		assert.Equal(t, "POST example", r.Method+" "+request.Variables.Org)
		p[request.Variables.After](w, r)
	}))
	confirms(t, reader, entries{"ads": "{}", "search": "{}"})
	p["ads"] = ok(`{"errors":[{"type":"RATE_LIMITED"}]}`)
	refuses(t, reader, pollerr.Incomplete, "spec.source.confirm")
}

func TestAWSRanges(t *testing.T) {
	const ranges = `{"syncToken":"%d","prefixes":[
		{"ip_prefix":"192.0.2.0/24","region":"eu-west-1","service":"AMAZON"},
		{"ip_prefix":"192.0.2.0/24","region":"eu-west-1","service":"EC2"},
		{"ip_prefix":"198.51.100.0/24","region":"us-east-1","service":"EC2"}],"ipv6_prefixes":[]}`
	want := entries{"192.0.2.0/24": `{"region":"eu-west-1"}`}
	p := pages{"": ok(fmt.Sprintf(ranges, 1700000200))}
	reader := mock(t, "aws-ip-ranges", p.by("", "Authorization", ""))
	confirms(t, reader, want)
	p[""] = ok(fmt.Sprintf(ranges, 1700000100))
	refuses(t, reader, pollerr.OutOfDate, "older")
	refuses(t, reader, pollerr.OutOfDate, "older")
	p[""] = ok(fmt.Sprintf(ranges, 1700000200))
	confirms(t, reader, want)
}

func TestSpreadsheet(t *testing.T) {
	p := pages{"": ok("\ufeffNode Class,Status,Teams\r\ngen5,Available,\"ads, search\"\r\n,,\r\ngen4,retired,\r\ngeneral,available,")}
	reader := mock(t, "spreadsheet", answer(307, "", "Location", serve(t, p.by("", "Referer", ""))))
	confirms(t, reader, entries{"gen5": `{"teams":["ads","search"]}`, "general": `{"teams":[]}`})
	p[""] = ok(loginPage)
	refuses(t, reader, pollerr.Malformed, "HTML page")
}

func TestTextInBase64MustSayWhereItEnds(t *testing.T) {
	spec := sample(t, "s3", serve(t, ok(`{"content": "WyJhIl0="}`)))
	spec.Source.Auth, spec.Source.Confirm, spec.Select.Items = nil, "", "json.decode(string(base64.decode(body.content)))"
	refuses(t, newReader(t, spec, nil), pollerr.InvalidSpec, "set spec.source.paging.single")
	spec.Source.Paging.Single = true
	confirms(t, newReader(t, spec, nil), entries{"a": "{}"})
}
