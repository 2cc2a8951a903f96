package airline

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

type route struct {
	From string `json:"from" jsonschema:"The city to leave from."`
	To   string `json:"to" jsonschema:"The city to fly to."`
	Date string `json:"date,omitempty" jsonschema:"The day, as YYYY-MM-DD. The default is tomorrow."`
}

type flight struct {
	route
	Number  string `json:"number"`
	Departs string `json:"departs"`
	Arrives string `json:"arrives"`
	Minutes int    `json:"minutes"`
	Euros   int    `json:"euros"`
}

func (f flight) String() string {
	return fmt.Sprintf("%s from %s to %s on %s, %s to %s, €%d", f.Number, f.From, f.To, f.Date, f.Departs, f.Arrives, f.Euros)
}

// flights invents a timetable, which is the same each time for a route and day.
func (r route) flights() (flights []flight) {
	random := rand.New(rand.NewChaCha8(sha256.Sum256([]byte(strings.ToLower(r.From + "\n" + r.To + "\n" + r.Date)))))
	minutes := 70 + 5*random.IntN(30)
	for i, hour := range []int{6, 11, 17} {
		departs, takes := time.Date(2000, 1, 1, hour, 5*random.IntN(24), 0, 0, time.UTC), minutes+5*random.IntN(4)
		flights = append(flights, flight{
			route: r, Number: fmt.Sprint("PP", 100*(i+1)+random.IntN(100)), Minutes: takes, Euros: minutes/2 + random.IntN(140),
			Departs: departs.Format("15:04"), Arrives: departs.Add(time.Duration(takes) * time.Minute).Format("15:04"),
		})
	}
	return flights
}

// find goes by the timetable rather than the state, in which a client could write its own price.
func (r route) find(number string) (flight, bool) {
	flights := r.flights()
	i := slices.IndexFunc(flights, func(f flight) bool { return strings.EqualFold(f.Number, strings.TrimSpace(number)) })
	if i < 0 {
		return flight{}, false
	}
	return flights[i], true
}
