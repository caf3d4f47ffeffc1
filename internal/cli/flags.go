package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/rule/waiver"
	"github.com/vapmirror/vapmirror/internal/util/slice"
)

// choice is a flag whose value is one of a few words.
type choice struct {
	value   string
	allowed []string
}

func (c *choice) String() string { return c.value }

func (c *choice) Type() string { return "string" }

func (c *choice) Set(value string) error {
	index := slices.IndexFunc(c.allowed, func(allowed string) bool { return strings.EqualFold(allowed, value) })
	if index < 0 {
		return fmt.Errorf("must be one of %s", strings.Join(c.allowed, ", "))
	}
	c.value = c.allowed[index]
	return nil
}

func addChoice(command *cobra.Command, name, shorthand, initial string, allowed []string, usage string) *choice {
	c := &choice{value: initial, allowed: allowed}
	command.Flags().VarP(c, name, shorthand, usage+": "+strings.Join(allowed, ", "))
	_ = command.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(allowed, cobra.ShellCompDirectiveNoFileComp)) // Fails only for an unknown flag.
	return c
}

// number is a flag whose value lies within bounds.
type number struct {
	value       *int
	least, most int
}

func (n *number) String() string { return strconv.Itoa(*n.value) }

func (n *number) Type() string { return "int" }

func (n *number) Set(text string) (err error) {
	*n.value, err = strconv.Atoi(text)
	if err != nil || *n.value < n.least || *n.value > n.most {
		return fmt.Errorf("must be a whole number from %d to %d", n.least, n.most)
	}
	return nil
}

const day = 24 * time.Hour

// ageFlag is a duration that can also be given in days.
type ageFlag time.Duration

func addMaxAge(command *cobra.Command, age *time.Duration) {
	*age = 7 * day
	command.Flags().Var((*ageFlag)(age), "max-age", "the age, such as 7d or 12h, past which a snapshot counts as not checked; 0 means no limit")
}

func (*ageFlag) Type() string { return "age" }

func (a *ageFlag) String() string {
	if age := time.Duration(*a); age%day != 0 {
		return age.String()
	}
	return fmt.Sprintf("%dd", time.Duration(*a)/day)
}

func (a *ageFlag) Set(text string) error {
	age, err := parseSpan(text)
	if err != nil || age < 0 {
		return errors.New("must be a span such as 7d or 12h, or 0 for no limit")
	}
	*a = ageFlag(age)
	return nil
}

// parseSpan reads a duration, or a whole number of days.
func parseSpan(text string) (time.Duration, error) {
	count, inDays := strings.CutSuffix(text, "d")
	if !inDays {
		return time.ParseDuration(text)
	}
	days, err := strconv.ParseUint(count, 10, 16)
	return time.Duration(days) * day, err
}

type sliceFlag struct {
	*slice.Slice
}

func (sliceFlag) Type() string { return "I/N" }

func (s sliceFlag) Set(text string) error { return s.UnmarshalText([]byte(text)) }

type versionFlag struct {
	kinds.Minor
	// written is the value as it was typed. A template of --schema-location may need its patch version.
	written string
}

func addVersion(command *cobra.Command, version *versionFlag) {
	command.Flags().Var(version, "kubernetes-version", fmt.Sprintf("%s to %s; by default the cluster's or the snapshot's, or else the newest", kinds.Oldest, kinds.Newest))
}

func (v *versionFlag) Type() string { return "version" }

func (v *versionFlag) String() string {
	if v.Minor == 0 {
		return ""
	}
	return v.Minor.String()
}

func (v *versionFlag) Set(text string) (err error) {
	v.written = text
	if text == "master" { // kubeconform's word for the newest.
		text = kinds.Newest.String()
	}
	v.Minor, err = kinds.ParseMinor(text)
	if err == nil && (v.Minor < kinds.Oldest || v.Minor > kinds.Newest) {
		err = fmt.Errorf("this release knows %s to %s", kinds.Oldest, kinds.Newest)
	}
	return err
}

// dateFlag is an instant that lies ahead, given as a date, a time, or a number of days or a duration from now.
type dateFlag struct {
	time.Time
}

func (*dateFlag) Type() string { return "when" }

func (d *dateFlag) String() string {
	if d.IsZero() {
		return ""
	}
	return d.Format(time.RFC3339)
}

const maxDays = 3660

func (d *dateFlag) Set(text string) error {
	now := time.Now().UTC().Truncate(time.Second)
	span, err := parseSpan(text)
	if err == nil && span <= maxDays*day {
		d.Time = now.Add(span).Truncate(time.Second)
	} else {
		d.Time, err = waiver.ParseTime(text)
	}
	if err != nil {
		return errors.New("must be a span such as 30d or 12h, a date such as 2027-03-01, or a time such as 2027-03-01T12:00:00Z")
	}
	if !d.After(now) {
		return errors.New("must lie in the future")
	}
	return nil
}
