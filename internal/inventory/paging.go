package inventory

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/vapmirror/vapmirror/internal/inventory/auth"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

// noMorePages is returned in place of a request when there are no more pages.
var noMorePages pageRequest

func (l *listing) firstPage() pageRequest {
	source := &l.reader.source
	if offset := source.Paging.Offset; offset != nil {
		return pageRequest{withParameter(l.reader.first, offset.Parameter, "0"), source.Body}
	}
	return pageRequest{l.reader.first.String(), source.Body}
}

func (l *listing) nextPage(ctx context.Context, reply *reply, page variables, records int) (pageRequest, error) {
	switch {
	case l.reader.source.Paging.Single:
		return noMorePages, nil
	case l.programs.cursor != nil:
		return l.nextByCursor(ctx, page)
	case l.reader.source.Paging.Offset != nil:
		return l.nextByOffset(reply, records)
	default:
		return l.nextByLink(ctx, reply, page)
	}
}

func (l *listing) nextByCursor(ctx context.Context, page variables) (pageRequest, error) {
	value, err := l.programs.cursor.evalName(ctx, page)
	if err != nil || value == "" {
		return noMorePages, err
	}
	source := &l.reader.source
	cursor := source.Paging.Cursor
	if cursor.Variable == "" {
		return pageRequest{withParameter(l.reader.first, cursor.Parameter, value), source.Body}, nil
	}
	body, err := withVariable(source.Body, cursor.Variable, value)
	return pageRequest{l.reader.first.String(), body}, err
}

// nextByOffset goes on after a short page, since a server may cap the page size without saying so.
func (l *listing) nextByOffset(reply *reply, records int) (pageRequest, error) {
	digest := sha256.Sum256(reply.body)
	if l.bodies[digest] {
		return noMorePages, pollerr.Errorf(pollerr.Incomplete, "the pages loop: this one repeats an earlier one; check spec.source.paging.offset.parameter")
	}
	l.bodies[digest] = true
	if records == 0 || l.total != nil && int64(l.records) >= *l.total {
		return noMorePages, nil
	}
	source := &l.reader.source
	return pageRequest{withParameter(l.reader.first, source.Paging.Offset.Parameter, strconv.Itoa(l.records)), source.Body}, nil
}

func (l *listing) nextByLink(ctx context.Context, reply *reply, page variables) (pageRequest, error) {
	var link string
	var err error
	if l.programs.nextURL != nil {
		link, err = l.programs.nextURL.evalText(ctx, page)
	} else {
		link, err = nextLink(reply.header.Values("Link"))
	}
	if err != nil || link == "" {
		return noMorePages, err
	}
	next, err := reply.address.Parse(link)
	if err != nil {
		return noMorePages, pollerr.Errorf(pollerr.Incomplete, "the link to the next page is not a URL")
	}
	// Asked without credentials, another host could answer with a plausible but different list.
	if own := auth.Origin(l.reader.first); auth.Origin(next) != own && auth.Origin(next) != auth.Origin(reply.address) {
		return noMorePages, pollerr.Errorf(pollerr.Incomplete, "the next page is not at %s; if a proxy is the cause, keep only the link's query in spec.source.paging.nextURL", own)
	}
	next.Fragment, next.RawQuery = "", strings.ReplaceAll(next.RawQuery, " ", "%20")
	return pageRequest{next.String(), l.reader.source.Body}, nil
}

// withParameter leaves the rest of the query as written: url.Values would drop a filter that holds a semicolon.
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
	if _, err := parseJSON([]byte(body), &meter{}); err == nil {
		decoder := json.NewDecoder(strings.NewReader(body))
		decoder.UseNumber()
		_ = decoder.Decode(&parsed) // parseJSON has checked it.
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
