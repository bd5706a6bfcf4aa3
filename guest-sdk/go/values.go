package sluicebox

import "time"

// Parameter types that Go lacks. Of its own, []byte is bytes, a [time.Time] a datetime with its
// offset or the name of its zone, and a [time.Duration] a duration.
type (
	// Date is the day of a time, in that time's own location.
	Date time.Time
	// LocalTime is its time of day.
	LocalTime time.Time
	// Time is its time of day, with its offset.
	Time time.Time
	// LocalDateTime is its day and time of day, with no zone.
	LocalDateTime time.Time

	// Duration can hold months and days.
	Duration struct{ Months, Days, Seconds, Nanos int64 }

	// Point has SRID 7203 (Cartesian) or 4326 (WGS-84, with X the longitude).
	Point struct {
		SRID uint32
		X, Y float64
	}
	// Point3D has SRID 9157 (Cartesian) or 4979 (WGS-84).
	Point3D struct {
		SRID    uint32
		X, Y, Z float64
	}
)
