// Package duration reads the lengths of time in the charms' options.
package duration

import (
	"strconv"
	"strings"
	"time"

	"github.com/gateway-tls/gateway-tls/internal/field"
)

// Day is always 24 hours.
const Day = 24 * time.Hour

const longest = 36500 * Day

// Duration is a length of time that can be a field of a config struct.
type Duration struct{ time.Duration }

// UnmarshalText is [Parse].
func (d *Duration) UnmarshalText(text []byte) (err error) {
	d.Duration, err = Parse(string(text))
	return err
}

// Parse reads a length of time such as "90d", "1h30m" or "2 weeks", of up to
// 100 years. A number without a unit is refused, except 0.
func Parse(text string) (time.Duration, error) {
	rest := field.Trim(text)
	if rest == "0" {
		return 0, nil
	}
	var total float64
	for {
		var number, unit string
		number, rest = take(rest, "0123456789.")
		unit, rest = take(rest, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ")
		if unit == "M" {
			return 0, refuse(text, "could mean minutes or months; use m for minutes, or d for days")
		}
		count, err := strconv.ParseFloat(number, 64)
		size := unitSize(strings.ToLower(unit))
		if err != nil || size == 0 {
			return 0, refuse(text, "is not a duration; use a number and s, m, h, d, w or y, as in 10s or 90d")
		}
		total += count * float64(size)
		if total > float64(longest) {
			return 0, refuse(text, "is more than 100 years; use less")
		}
		if rest == "" {
			return time.Duration(total), nil
		}
	}
}

// take cuts a run of the given characters, and the spaces after it, from text.
func take(text, characters string) (run, rest string) {
	rest = strings.TrimLeft(text, characters)
	return text[:len(text)-len(rest)], strings.TrimSpace(rest)
}

func unitSize(unit string) time.Duration {
	switch unit {
	case "ms":
		return time.Millisecond
	case "s", "sec", "secs", "second", "seconds":
		return time.Second
	case "m", "min", "mins", "minute", "minutes":
		return time.Minute
	case "h", "hr", "hrs", "hour", "hours":
		return time.Hour
	case "d", "day", "days":
		return Day
	case "w", "week", "weeks":
		return 7 * Day
	case "y", "year", "years":
		return 365 * Day
	}
	return 0
}

func refuse(text, why string) error { return field.Invalid("%.40q %s", text, why) }
