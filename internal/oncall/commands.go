package oncall

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"
)

// Commands writes the command lines that are suggested to the user.
type Commands struct {
	// Program is "vapmirror" or "kubectl vapmirror".
	Program string
	// Cluster are the flags that chose the cluster. Without them, a pasted command would act on another one.
	Cluster []string
	// Operator is the flag that names the operator's namespace, if it was given.
	Operator []string
}

// Own returns a command line of vapmirror itself, for the same cluster as this run.
func (c Commands) Own(words ...string) string {
	return c.Program + " " + shellWords(slices.Concat(words, c.Cluster, c.Operator))
}

// Lint returns the command that lints the cluster's policies.
func (c Commands) Lint() string { return c.Own("lint", "--cluster") }

// Kubectl returns a command of kubectl.
func (c Commands) Kubectl(words ...string) string {
	return "kubectl " + shellWords(slices.Concat(words, c.Cluster))
}

var plainWord = regexp.MustCompile(`^[A-Za-z0-9_./:@,+-][A-Za-z0-9_./:@,+=-]*$`)

// shellWords quotes each word that a shell would otherwise expand, split or run.
func shellWords(words []string) string {
	quoted := slices.Clone(words)
	for i, word := range words {
		if !plainWord.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

// Timestamp writes a time as the API does.
func Timestamp(moment time.Time) string { return moment.UTC().Format(time.RFC3339) }

// Moment writes a time with its distance from now.
func Moment(moment, now time.Time) string {
	if moment.After(now) {
		return Timestamp(moment) + " (in " + duration.HumanDuration(moment.Sub(now).Round(time.Second)) + ")"
	}
	return Timestamp(moment) + " (" + duration.HumanDuration(now.Sub(moment)) + " ago)"
}
