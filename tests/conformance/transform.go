// The functions that README.md describes.
package main

import (
	"cmp"
	"errors"
	"log/slog"
	"math"
	"math/big"
	"slices"
	"time"

	sb "sluicebox"
)

var count int

func value(v any) []sb.Statement { return sb.One("RETURN $v", sb.Params{"v": v}) }

func fields(m *sb.Message) ([]sb.Statement, error) {
	var millis any
	if !m.Timestamp.IsZero() {
		millis = m.Timestamp.UnixMilli()
	}
	headers := [][]any{}
	for _, header := range m.Headers {
		headers = append(headers, []any{header.Name, header.Value})
	}
	content := [][]byte{m.Key, m.Payload, m.Header("h")}
	return value([]any{m.Source, m.Topic, m.Partition, m.Offset, millis, content, headers}), nil
}

type inner struct {
	Deep   [][]byte `json:"deep,omitempty"`
	Hidden int      `json:"-"`
	Empty  string   `json:"empty,omitempty"`
}

func values(*sb.Message) ([]sb.Statement, error) {
	instant := time.UnixMilli(1_700_000_000_123).UTC()
	zagreb, err := time.LoadLocation("Europe/Zagreb")
	return slices.Concat(
		value([]any{math.MinInt64, big.NewInt(math.MaxInt64), 2.0, -0.5, math.Inf(1), "é\"\n😀", true, nil}),
		value([]any{
			sb.Date(time.Date(1969, 12, 31, 23, 0, 0, 0, time.FixedZone("", -7200))),
			sb.LocalTime(time.Date(0, 1, 1, 1, 2, 3, 4000, time.UTC)),
			sb.Time(time.Date(0, 1, 1, 1, 0, 0, 0, time.FixedZone("", -1800))),
			sb.LocalDateTime(instant),
			instant.In(time.FixedZone("", 7200)),
			instant.In(zagreb),
			time.UnixMilli(-1).UTC(),
		}),
		value([]any{
			sb.Duration{Months: 14, Days: -2, Seconds: 3, Nanos: 5e8},
			sb.Point{SRID: 4326, X: 16, Y: 45.5},
			&sb.Point3D{SRID: 9157, X: 1, Y: 2, Z: 3},
		}),
		value(struct{ inner }{inner{Deep: [][]byte{{0, 255}}}}),
	), err
}

func keyed(message *sb.Message) ([]sb.Statement, error) {
	var v any
	err := message.KeyJSON(&v)
	return value(v), err
}

func echo(message *sb.Message) ([]sb.Statement, error) {
	var v any
	err := message.JSON(&v)
	return value(v), err
}

func explode() {
	panic("on purpose") // The test looks for this line.
}

func obey(message *sb.Message) ([]sb.Statement, error) {
	switch string(message.Payload) {
	case "none":
		return nil, nil
	case "two":
		return append(value(1), sb.Statement{Query: "RETURN 2"}), nil
	case "reject":
		return nil, errors.New("not wanted")
	case "explode":
		explode()
	case "log":
		slog.Warn("careful")
	}
	count++
	return value(count - 1), nil
}

func whole(messages []sb.Message) (statements []sb.Statement, err error) {
	for _, message := range messages {
		if string(message.Payload) == "reject" {
			err = errors.Join(err, message.Reject("not wanted"))
			continue
		}
		statement := value(len(messages))[0]
		statement.Message = &message
		statements = append(statements, statement)
	}
	return statements, err
}

func configured(*sb.Message) ([]sb.Statement, error) {
	first, err := sb.Setting("first")
	return value([]string{first, cmp.Or(sb.Settings["second"], "default")}), err
}

func init() {
	sb.Export("fields", fields)
	sb.Export("values", values)
	sb.Export("echo", echo)
	sb.Export("keyed", keyed)
	sb.Export("obey", obey)
	sb.ExportBatch("whole", whole)
	sb.Export("configured", configured)
}

func main() {}
