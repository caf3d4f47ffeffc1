package selection

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestDatesAsPeopleWriteThem(t *testing.T) {
	for want, texts := range map[string][]string{
		"2027-03-24T00:00:00Z": {
			"2027-03-24", "2027/03/24", "2027/3/24", "2027.03.24", "2027. 3. 24.", "24 Mar 2027", "24-MAR-2027", "24\u00a0March\u00a02027", "Mar 24, 2027",
			"March 24, 2027", "Wednesday, March 24, 2027", "24/03/2027", "24.03.2027", "3/24/2027",
		},
		"2027-03-04T00:00:00Z": {"2027/03/04", "4 Mar 2027", "Mar 4 2027"},
		"2027-04-04T00:00:00Z": {"04/04/2027"},
		"2027-09-01T00:00:00Z": {"1 Sept 2027", "1 Sep 2027", "1 September 2027"},
		"2027-03-24T10:00:00Z": {
			"2027-03-24T10:00:00Z", "2027-03-24 10:00:00Z", "2027-03-24T15:30:00+0530", "2027-03-24 11:00:00.5+01", "2027-03-24 05:00:00 -0500", "2027-03-24 10:00:00 UTC",
		},
	} {
		for _, text := range texts {
			end, err := parseEnd(text)
			require.NoError(t, err, text)
			require.Equal(t, want, end.UTC().Format(time.RFC3339), text)
		}
	}
}

func TestDatesAreNeverGuessed(t *testing.T) {
	for cause, texts := range map[string][]string{
		"either the day or the month": {"03/04/2027", "3/4/2027", "03.04.2027", "12-01-2027"},
		"four digits":                 {"24/03/27", "27-03-24", "24-Mar-27", "Mar 24, 27"},
		"count of days":               {"46470", "46470.5", "20270324"},
		"no time zone":                {"2027-03-24T10:00:00", "2027-03-24 10:00", "3/24/2027 1:00 PM"},
		"neither a time":              {" ", "never", "Mar 2027", "31 Feb 2027", "2027/24/03", "13/13/2027", "24 Mär 2027", "2027-03-24 10:00:00 CST", "2027-03-24 10"},
	} {
		for _, text := range texts {
			_, err := parseEnd(text)
			require.ErrorContains(t, err, cause, text)
		}
	}
}
