package sluicebox

import (
	"encoding"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strings"
	"time"
)

// The tags of the contract's postcard encoding.
const (
	tagNull byte = iota
	tagBool
	tagInt
	tagFloat
	tagText
	tagList
	tagMap
	tagBytes
	tagDate
	tagLocalTime
	tagTime
	tagLocalDateTime
	tagDateTime
	tagZonedDateTime
	tagDuration
	tagPoint2D
	tagPoint3D
	tagJSON
)

// Beyond the host's own limit. It ends a value that holds itself.
const maxDepth = 200

type encoder struct {
	bytes []byte
	err   error
}

func (e *encoder) tag(tag byte, ints ...int64) {
	e.bytes = append(e.bytes, tag)
	e.ints(ints...)
}

func (e *encoder) ints(ints ...int64) {
	for _, n := range ints {
		e.bytes = binary.AppendVarint(e.bytes, n)
	}
}

func (e *encoder) counted(tag byte, count int) {
	e.bytes = binary.AppendUvarint(append(e.bytes, tag), uint64(count))
}

func (e *encoder) text(tag byte, text string) {
	e.counted(tag, len(text))
	e.bytes = append(e.bytes, text...)
}

func (e *encoder) floats(floats ...float64) {
	for _, f := range floats {
		e.bytes = binary.LittleEndian.AppendUint64(e.bytes, math.Float64bits(f))
	}
}

func (e *encoder) value(v reflect.Value, depth int) {
	kind := v.Kind()
	switch {
	case e.err != nil:
	case depth > maxDepth:
		e.err = errors.New("a parameter is nested too deeply")
	case kind == reflect.Invalid:
		e.tag(tagNull)
	case kind == reflect.Pointer && !v.IsNil() && marshalsByPointer(v.Type()):
		e.special(v.Interface())
	case kind == reflect.Pointer || kind == reflect.Interface:
		e.value(v.Elem(), depth+1)
	case isBuiltIn(v.Type()) || !e.special(v.Interface()):
		e.plain(v, depth)
	}
}

// marshalsByPointer is true of such as *big.Int, whose methods its element lacks.
func marshalsByPointer(t reflect.Type) bool {
	marshals := func(t reflect.Type) bool {
		return t.NumMethod() > 0 && (t.Implements(reflect.TypeFor[json.Marshaler]()) ||
			t.Implements(reflect.TypeFor[encoding.TextMarshaler]()))
	}
	return marshals(t) && !marshals(t.Elem())
}

// isBuiltIn spares the commonest types the slower look at their methods.
func isBuiltIn(t reflect.Type) bool {
	return t == stringType || t == int64Type || t == intType || t == float64Type
}

var (
	stringType, float64Type = reflect.TypeFor[string](), reflect.TypeFor[float64]()
	intType, int64Type      = reflect.TypeFor[int](), reflect.TypeFor[int64]()
)

func (e *encoder) plain(v reflect.Value, depth int) {
	switch kind := v.Kind(); {
	case kind == reflect.String:
		e.text(tagText, v.String())
	case v.CanInt():
		e.tag(tagInt, v.Int())
	case v.CanUint() && v.Uint() <= math.MaxInt64:
		e.tag(tagInt, int64(v.Uint()))
	case v.CanUint():
		e.err = fmt.Errorf("%d does not fit 64 bits, so pass it as text", v.Uint())
	case v.CanFloat():
		e.tag(tagFloat)
		e.floats(v.Float())
	case kind == reflect.Bool && v.Bool():
		e.bytes = append(e.bytes, tagBool, 1)
	case kind == reflect.Bool:
		e.bytes = append(e.bytes, tagBool, 0)
	case (kind == reflect.Slice || kind == reflect.Map) && v.IsNil():
		e.tag(tagNull)
	case kind == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
		e.text(tagBytes, string(v.Bytes()))
	case kind == reflect.Slice || kind == reflect.Array:
		e.counted(tagList, v.Len())
		for i := range v.Len() {
			e.value(v.Index(i), depth+1)
		}
	case kind == reflect.Map && v.Type().Key().Kind() == reflect.String:
		e.counted(tagMap, v.Len())
		for entries := v.MapRange(); entries.Next(); {
			e.text(tagText, entries.Key().String())
			e.value(entries.Value(), depth+1)
		}
	case kind == reflect.Struct:
		e.structure(v, depth)
	default:
		e.err = fmt.Errorf("a parameter cannot be of type %s", v.Type())
	}
}

// special writes a value whose type, not only its kind, says what it is.
func (e *encoder) special(value any) bool {
	switch v := value.(type) {
	case time.Time:
		e.dateTime(v)
	case Date:
		e.tag(tagDate, wallClock(time.Time(v)).Truncate(24*time.Hour).Unix()/86400)
	case LocalTime:
		e.tag(tagLocalTime, sinceMidnight(time.Time(v)))
	case Time:
		e.tag(tagTime, sinceMidnight(time.Time(v)), offset(time.Time(v)))
	case LocalDateTime:
		e.instant(tagLocalDateTime, wallClock(time.Time(v)))
	case time.Duration:
		e.tag(tagDuration, 0, 0, int64(v/time.Second), int64(v%time.Second))
	case Duration:
		e.tag(tagDuration, v.Months, v.Days, v.Seconds, v.Nanos)
	case Point:
		e.counted(tagPoint2D, int(v.SRID))
		e.floats(v.X, v.Y)
	case Point3D:
		e.counted(tagPoint3D, int(v.SRID))
		e.floats(v.X, v.Y, v.Z)
	case json.Number, json.Marshaler, encoding.TextMarshaler:
		var text []byte
		text, e.err = json.Marshal(v)
		e.text(tagJSON, string(text))
	default:
		return false
	}
	return true
}

func (e *encoder) instant(tag byte, t time.Time) {
	e.tag(tag, t.Unix())
	e.bytes = binary.AppendUvarint(e.bytes, uint64(t.Nanosecond()))
}

func (e *encoder) dateTime(t time.Time) {
	if zone := t.Location().String(); strings.Contains(zone, "/") {
		e.instant(tagZonedDateTime, t)
		e.bytes = append(binary.AppendUvarint(e.bytes, uint64(len(zone))), zone...)
	} else {
		e.instant(tagDateTime, t)
		e.ints(offset(t))
	}
}

func offset(t time.Time) int64 {
	_, seconds := t.Zone()
	return int64(seconds)
}

func wallClock(t time.Time) time.Time {
	return t.UTC().Add(time.Duration(offset(t)) * time.Second)
}

func sinceMidnight(t time.Time) int64 {
	clock := wallClock(t)
	return int64(clock.Sub(clock.Truncate(24 * time.Hour)))
}
