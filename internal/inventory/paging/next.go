package paging

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/auth"
	"github.com/vapmirror/vapmirror/internal/inventory/fetch"
	"github.com/vapmirror/vapmirror/internal/inventory/memory"
	"github.com/vapmirror/vapmirror/internal/inventory/page"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

// First returns the request for the first page.
func (p *Pager) First() fetch.Request {
	source := p.source
	if offset := source.Paging.Offset; offset != nil {
		return fetch.Request{URL: withParameter(p.first, offset.Parameter, "0"), Body: source.Body}
	}
	return fetch.Request{URL: p.first.String(), Body: source.Body}
}

func (p *Pager) nextPage(ctx context.Context, reply *fetch.Reply, parsed page.Page, records int) (fetch.Request, error) {
	switch {
	case p.source.Paging.Single:
		return Done, nil
	case p.programs.Cursor != nil:
		return p.nextByCursor(ctx, parsed)
	case p.source.Paging.Offset != nil:
		return p.nextByOffset(reply, records)
	default:
		return p.nextByLink(ctx, reply, parsed)
	}
}

func (p *Pager) nextByCursor(ctx context.Context, parsed page.Page) (fetch.Request, error) {
	value, err := p.programs.Cursor.EvalID(ctx, parsed.Variables())
	if err != nil || value == "" {
		return Done, err
	}
	source := p.source
	cursor := source.Paging.Cursor
	if cursor.Variable == "" {
		return fetch.Request{URL: withParameter(p.first, cursor.Parameter, value), Body: source.Body}, nil
	}
	body, err := withVariable(source.Body, cursor.Variable, value)
	return fetch.Request{URL: p.first.String(), Body: body}, err
}

// nextByOffset goes on after a short page, since a server may cap the page size without saying so.
func (p *Pager) nextByOffset(reply *fetch.Reply, records int) (fetch.Request, error) {
	digest := sha256.Sum256(reply.Text)
	if p.bodies[digest] {
		return Done, pollerr.Errorf(pollerr.Incomplete, "the pages loop: this one repeats an earlier one; check spec.source.paging.offset.parameter")
	}
	p.bodies[digest] = true
	if records == 0 || p.total != nil && int64(p.records) >= *p.total {
		return Done, nil
	}
	source := p.source
	return fetch.Request{URL: withParameter(p.first, source.Paging.Offset.Parameter, strconv.Itoa(p.records)), Body: source.Body}, nil
}

func (p *Pager) nextByLink(ctx context.Context, reply *fetch.Reply, parsed page.Page) (fetch.Request, error) {
	var link string
	var err error
	if p.programs.NextURL != nil {
		link, err = p.programs.NextURL.EvalText(ctx, parsed.Variables())
	} else {
		link, err = nextLink(reply.Header.Values("Link"))
	}
	if err != nil || link == "" {
		return Done, err
	}
	next, err := reply.URL.Parse(link)
	if err != nil {
		return Done, pollerr.Errorf(pollerr.Incomplete, "the link to the next page is not a URL")
	}
	// Another host would be asked without credentials, and could answer with a plausible but different list.
	own := auth.Origin(p.first)
	if auth.Origin(next) != own && auth.Origin(next) != auth.Origin(reply.URL) {
		return Done, pollerr.Errorf(pollerr.Incomplete, "the next page is not at %s; if a proxy is the cause, keep only the link's query in spec.source.paging.nextURL", own)
	}
	next.Fragment, next.RawQuery = "", strings.ReplaceAll(next.RawQuery, " ", "%20")
	return fetch.Request{URL: next.String(), Body: p.source.Body}, nil
}

// withParameter sets one query parameter, and leaves the others as written: url.Values would drop a filter that holds a semicolon.
func withParameter(address *url.URL, name, value string) string {
	pairs := slices.DeleteFunc(strings.Split(address.RawQuery, "&"), func(pair string) bool {
		written, _, _ := strings.Cut(pair, "=")
		unescaped, _ := url.QueryUnescape(written)
		return pair == "" || unescaped == name
	})
	changed := *address
	changed.RawQuery = strings.Join(append(pairs, url.QueryEscape(name)+"="+url.QueryEscape(value)), "&")
	return changed.String()
}

// withVariable sets one variable of a GraphQL request.
func withVariable(body, name, value string) (string, error) {
	var parsed any
	if _, err := page.ParseJSON([]byte(body), &memory.Meter{}); err == nil {
		decoder := json.NewDecoder(strings.NewReader(body))
		decoder.UseNumber()
		_ = decoder.Decode(&parsed) // ParseJSON has checked it.
	}
	request, isObject := parsed.(map[string]any)
	variables, hasVariables := request["variables"].(map[string]any)
	if !isObject || !hasVariables && request["variables"] != nil {
		return "", pollerr.Errorf(pollerr.InvalidSpec, `spec.source.body: must be a JSON object, as must its "variables", for spec.source.paging.cursor.variable`)
	}
	if !hasVariables {
		variables = map[string]any{}
	}
	variables[name], request["variables"] = value, variables
	text, err := json.Marshal(request)
	return string(text), err
}

// Validate checks the part of a source's paging that its CRD can't.
func Validate(source *v1alpha1.Source) error {
	if cursor := source.Paging.Cursor; cursor != nil && cursor.Variable != "" {
		_, err := withVariable(source.Body, cursor.Variable, "")
		return err
	}
	return nil
}
