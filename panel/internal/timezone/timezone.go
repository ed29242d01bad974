// Package timezone loads time zones, from an embedded database where the system has none, and
// lists the zones from which daylight saving rules are inferred.
package timezone

import (
	"sync"
	"time"
	_ "time/tzdata" // containers and Windows often have no zone database
)

var locationsByName sync.Map

// Load is [time.LoadLocation] with a cache.
func Load(name string) (*time.Location, error) {
	if location, ok := locationsByName.Load(name); ok {
		return location.(*time.Location), nil
	}
	location, err := time.LoadLocation(name)
	if err == nil {
		locationsByName.Store(name, location)
	}
	return location, err
}

// ListCandidates returns one zone for each common pair of UTC offset and daylight saving rule.
var ListCandidates = sync.OnceValue(func() []*time.Location {
	var locations []*time.Location
	for _, name := range []string{
		"Europe/Berlin", "Europe/London", "Europe/Helsinki", "Europe/Moscow",
		"America/New_York", "America/Chicago", "America/Denver", "America/Los_Angeles", "America/Anchorage", "America/Halifax",
		"America/Mexico_City", "America/Sao_Paulo", "America/Santiago",
		"Australia/Sydney", "Australia/Adelaide", "Pacific/Auckland", "Asia/Jerusalem", "Asia/Tehran", "Africa/Cairo",
	} {
		if location, err := Load(name); err == nil {
			locations = append(locations, location)
		}
	}
	return locations
})
