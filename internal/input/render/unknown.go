package render

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/render/build"
	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
)

// unknownSwitch matches a chart's switch, such as "enabled", whose value is unknown. Any stand-in is text and so counts
// as true, which means that two renderings wouldn't show what the switch decides.
var unknownSwitch = regexp.MustCompile(`(?i)(enabled?|disabled?|create|install)(\\?")?[:=] ?(\\?")?` + manifest.StandIn)

// unknownCause says why some of a unit's settings are unknown, or is "" if none is.
func (u *unit) unknownCause() string {
	causes := slices.Clone(u.plan.Unknown)
	if u.deployer != nil {
		causes = append(causes, u.deployer.Causes()...)
	}
	slices.Sort(causes)
	return strings.Join(slices.Compact(causes), " or ")
}

// helmWithUnknowns renders a chart. If some values are unknown, it renders it again with other stand-ins, so that the
// caller can see which fields depend on them. It fails unless both results have the same objects, in the same order.
func (u *unit) helmWithUnknowns(request build.HelmRequest) (result, other *build.Result, err error) {
	result, err = u.helm(request)
	text, _ := json.Marshal(request) // It holds only plain data.
	_, failed := errors.AsType[*build.Error](err)
	if u.unknownCause() == "" || !bytes.Contains(text, []byte(manifest.StandIn)) || err != nil && !failed {
		return result, nil, err
	}
	const remedy = "set that value in the release or in a ConfigMap"
	if failed {
		return nil, nil, deploy.NotCheckedf("it doesn't build with a stand-in for %s (%v); %s", u.unknownCause(), err, remedy)
	}
	var variant build.HelmRequest
	if err = json.Unmarshal(bytes.ReplaceAll(text, []byte(manifest.StandIn), []byte(deploy.OtherStandIn)), &variant); err == nil {
		other, err = u.helm(variant)
	}
	if err != nil || unknownSwitch.Match(text) || !slices.EqualFunc(result.Objects, other.Objects, func(a, b build.Object) bool { return a.Source == b.Source }) {
		return nil, nil, deploy.NotCheckedf("which objects it has depends on %s; %s", u.unknownCause(), remedy)
	}
	return result, other, nil
}

const sopsMark = "ENC[AES256_GCM,"

// mayBeEncrypted is a quick test for a document with values that SOPS encrypted. It is true for every Secret, since a
// generator encodes a whole encrypted file in base64, which hides the mark.
func mayBeEncrypted(data []byte) bool {
	return bytes.Contains(data, []byte(sopsMark)) || bytes.Contains(data, []byte(`"kind":"Secret"`))
}

// dropEncrypted puts a stand-in of the right type in place of each value that SOPS encrypted.
func dropEncrypted(fields map[string]any, name string) (unknown []manifest.Unknown) {
	sops, _ := fields["sops"].(map[string]any)
	isSecret, isWhole := fields["kind"] == kinds.Secrets.Kind, sops["mac"] != nil
	if isWhole {
		delete(fields, "sops")
	}
	deploy.Rewrite(fields, func(path []string, text string) any {
		encoded, encrypted := isSecret && path[0] == "data", isWhole && strings.HasPrefix(text, sopsMark)
		if decoded, err := base64.StdEncoding.DecodeString(text); encoded && err == nil {
			encrypted = bytes.Contains(decoded, []byte(sopsMark))
		}
		if !encrypted {
			return text
		}
		unknown = append(unknown, manifest.Unknown{Path: path, Cause: fmt.Sprintf("the %s, which is encrypted", name)})
		standIn := manifest.StandIn
		if isSecret && strings.HasPrefix(path[len(path)-1], ".docker") { // The server requires JSON there.
			standIn = "{}"
		}
		switch {
		case encoded:
			return base64.StdEncoding.EncodeToString([]byte(standIn))
		case strings.HasSuffix(text, "type:int]"), strings.HasSuffix(text, "type:float]"):
			return int64(1)
		case strings.HasSuffix(text, "type:bool]"):
			return false
		default:
			return standIn
		}
	})
	return unknown
}
