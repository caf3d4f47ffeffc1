package selection

import (
	"errors"
	"regexp"
	"strings"
	"time"
	"unicode"
)

// timeLayouts are RFC 3339, and the ways in which databases and spreadsheets depart from it.
var timeLayouts = []string{
	"2006-01-02T15:04:05Z07:00", "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07",
	"2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05Z0700", "2006-01-02 15:04:05Z07",
	"2006-01-02 15:04:05 Z07:00", "2006-01-02 15:04:05 Z0700", "2006-01-02 15:04:05 UTC",
}

// dateLayouts are the orders in which people write a date's parts, with a space for whatever stands between them.
var dateLayouts = []string{
	"2006 1 2", "2 1 2006", "1 2 2006",
	"2 Jan 2006", "Jan 2 2006", "2006 Jan 2",
	"2 January 2006", "January 2 2006", "Monday 2 January 2006", "Monday January 2 2006",
}

// These recognize what is refused for a cause that can be named.
var (
	timeWithoutZone = regexp.MustCompile(`(?i)\d:\d\d(\.\d+)?\s*([ap]m)?$`)
	shortYear       = regexp.MustCompile(`^(\d\d?|\pL+) (\d\d?|\pL+) \d\d?$`)
	bareNumber      = regexp.MustCompile(`^\d+([.,]\d+)?$`)
)

// parseEnd reads a time, or a date as 00:00 UTC. It never guesses: text that could mean two moments is an error.
// Its errors quote nothing of the text.
func parseEnd(text string) (time.Time, error) {
	if strings.Contains(text, ":") {
		return parseTime(text)
	}
	parts := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("-/.,", r) })
	date := strings.Replace(strings.Join(parts, " "), "sept ", "sep ", 1) // British spreadsheets write Sept.
	var end time.Time
	found := false
	for _, layout := range dateLayouts {
		reading, err := time.Parse(layout, date)
		if err != nil {
			continue
		}
		if found && !reading.Equal(end) {
			return time.Time{}, errors.New("gave an ambiguous date: as in 03/04/2027, either the day or the month could come first; " +
				"write the year first, as in 2027-04-03, or the month's name")
		}
		end, found = reading, true
		if layout == dateLayouts[0] {
			break // No other layout can fit, and this is by far the most common.
		}
	}
	switch {
	case found:
		return end, nil
	case bareNumber.MatchString(text):
		return time.Time{}, errors.New("gave text that is a bare number, perhaps a spreadsheet's count of days; format the column as dates, such as 2027-03-01")
	case shortYear.MatchString(date):
		return time.Time{}, errors.New("gave an ambiguous date, whose year doesn't have four digits; write it as in 2027-03-01")
	default:
		return time.Time{}, errNoDate
	}
}

var errNoDate = errors.New("gave text that is neither a time such as 2027-03-01T12:00:00Z nor a date such as 2027-03-01 or 1 Mar 2027")

func parseTime(text string) (time.Time, error) {
	for _, layout := range timeLayouts {
		if end, err := time.Parse(layout, text); err == nil {
			return end, nil
		}
	}
	if timeWithoutZone.MatchString(text) && !strings.Contains(text, "+") {
		return time.Time{}, errors.New("gave text with a time of day and no time zone; write it as in 2027-03-01T12:00:00Z, or give only the date")
	}
	return time.Time{}, errNoDate
}
