package render

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
)

// placeOf returns where an object is written.
func (r *repository) placeOf(object *deploy.Object) deploy.Place {
	if object.Origin == "" {
		return object.Edits[len(object.Edits)-1]
	}
	if object.Rendered == nil {
		return deploy.Place{File: object.Origin, Line: object.Line()}
	}
	_, line := object.Rendered.Locate("")
	return deploy.Place{File: object.Origin, Line: line}
}

// locator returns an object's Rendered.Locate. The tools don't say which file set a field, so it looks for where the
// field's value is written: in the object's own file, and then in each of its edits. file is "" if it was fetched.
func (r *repository) locator(object *deploy.Object, file string, anchor deploy.Place) func(string) (string, int) {
	origin := sync.OnceValues(func() (deploy.Place, *manifest.Document) {
		if file == "" {
			return anchor, nil
		}
		return r.originOf(object.Document, file)
	})
	return func(path string) (string, int) {
		place, written := origin()
		if path == "" {
			return r.shown(place.File), place.Line
		}
		key, value := valueAt(object.Document, path)
		if written != nil {
			if _, own := valueAt(written, path); own == value {
				return r.shown(place.File), written.Locate(path).Line
			}
		}
		if line := r.search(place, func(k, v string) int { return exactScore(key, value, k, v) }); line > 0 {
			return r.shown(place.File), line
		}
		for _, edit := range object.Edits {
			if line := r.search(edit, func(k, v string) int { return likenessScore(key, value, k, v) }); line > 0 {
				return r.shown(edit.File), line
			}
		}
		if written != nil {
			return r.shown(place.File), written.Locate(path).Line
		}
		if line := r.search(place, func(k, _ string) int { return exactScore(key, "", k, "") }); line > 0 {
			place.Line = line
		}
		return r.shown(place.File), place.Line
	}
}

// originOf finds an object in its file, where its name may lack a prefix or a suffix. written is nil if the file has no
// such document, as when it is a template.
func (r *repository) originOf(document *manifest.Document, file string) (place deploy.Place, written *manifest.Document) {
	for _, candidate := range r.parsed[file] {
		fit := func(d *manifest.Document) int {
			switch {
			case d.Name == document.Name && d.Namespace == document.Namespace:
				return len(d.Name) + 1
			case strings.Contains(document.Name, d.Name):
				return len(d.Name)
			default:
				return 0
			}
		}
		if candidate.Kind == document.Kind && (written == nil || fit(candidate) > fit(written)) {
			written = candidate
		}
	}
	if written != nil {
		return deploy.Place{File: file, Line: written.Line()}, written
	}
	place.File = file
	place.Line = r.search(place, func(key, value string) int {
		return 2*exactScore("kind", document.Kind, key, value) + exactScore("name", strings.TrimRight(document.Name, "-"), key, value)
	})
	return place, nil
}

// valueAt returns the last key of a path and, if the field holds a single value, its text.
func valueAt(document *manifest.Document, path string) (key, text string) {
	var value any
	_ = document.Decode(&value) // Without a value, the key alone is looked for.
	for path != "" {
		path = strings.TrimPrefix(path, ".")
		if list, isList := value.([]any); isList {
			digits, rest, _ := strings.Cut(strings.TrimPrefix(path, "["), "]")
			index, err := strconv.Atoi(digits)
			if err != nil || index < 0 || index >= len(list) {
				return key, ""
			}
			value, path = list[index], rest
			continue
		}
		// A key may hold dots, so the longest one that the path starts with wins.
		fields, _ := value.(map[string]any)
		rest := path
		for name, child := range fields {
			for _, spelling := range []string{name, "[" + name + "]"} {
				if after, found := strings.CutPrefix(path, spelling); found && len(after) < len(rest) && (after == "" || after[0] == '.' || after[0] == '[') {
					key, value, rest = name, child, after
				}
			}
		}
		if rest == path {
			return key, ""
		}
		path = rest
	}
	switch value.(type) {
	case map[string]any, []any, nil:
		return key, ""
	default:
		return key, fmt.Sprint(value)
	}
}

// pair matches a key with its value. Text is searched, and not parsed as YAML, so that values in templates and inline
// patches are found too.
var pair = regexp.MustCompile(`(?:([\w./-]+)"?(?:: +|:$|=)|- +)["']?((?:[^\s"',{}\[\]:=]|[:=][^\s"',{}\[\]])*)(:?)`)

// search scores each key and value that is written in a place, and returns the line of the best one, or 0.
func (r *repository) search(place deploy.Place, score func(key, value string) int) (line int) {
	lines, best := r.lines(place.File), 0
	start, end := 0, len(lines)
	for i := 0; i < len(lines) && i < end && place.Line > 0; i++ {
		if strings.HasPrefix(lines[i], "---") && i < place.Line {
			start = i
		} else if strings.HasPrefix(lines[i], "---") {
			end = i
		}
	}
	for i := start; i < end; i++ {
		for text := lines[i]; !strings.HasPrefix(strings.TrimSpace(text), "#"); {
			match := pair.FindStringSubmatchIndex(text)
			if match == nil {
				break
			}
			key, value := text[max(match[2], 0):max(match[3], 0)], text[match[4]:match[5]]
			if match[7] > match[6] { // What followed the dash is a key.
				text = text[match[4]:]
				continue
			}
			// Argo CD writes an image as old=new.
			for _, part := range []string{value, value[strings.Index(value, "=")+1:]} {
				if points := score(key, part); points > best {
					line, best = i+1, points
				}
			}
			text = text[match[1]:]
		}
	}
	return line
}

func exactScore(key, value, writtenKey, written string) int {
	if key == writtenKey && value == written {
		return 1
	}
	return 0
}

// likenessScore scores how likely it is that a written pair gave a field its value.
func likenessScore(key, value, writtenKey, written string) int {
	const separators = "/:@."
	key, writtenKey = strings.ToLower(key), strings.ToLower(writtenKey)
	// These hold an image's old name, or a name that an image often repeats.
	names := writtenKey == "name" || writtenKey == "app" || strings.HasSuffix(writtenKey, "/name")
	distinctive := len(value) > len("false") || strings.ContainsAny(value, separators)
	related := key != "" && strings.Contains(writtenKey, strings.TrimSuffix(key, "s")) || key == "replicas" && writtenKey == "count"
	switch {
	case written == "":
		return 0
	case written == value && related:
		return 4
	case written == value && (distinctive || writtenKey == "value") && !names:
		return 3
	case names || len(written) < 2 || len(written) >= len(value):
		return 0
	case strings.HasPrefix(value, written) && strings.ContainsAny(value[len(written):][:1], separators):
		return 2
	case strings.HasSuffix(value, written) && strings.ContainsAny(value[len(value)-len(written)-1:][:1], separators):
		return 1
	default:
		return 0
	}
}
