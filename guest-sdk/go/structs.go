package sluicebox

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
)

type field struct {
	name      string
	index     []int
	omitEmpty bool
	omitZero  bool
}

var structFields = map[reflect.Type][]field{}

// structure follows json tags. But the parameters themselves are never omitted, since a
// statement needs each one that it names.
func (e *encoder) structure(v reflect.Value, depth int) {
	fields, known := structFields[v.Type()]
	if !known {
		fields = fieldsOf(v.Type())
		structFields[v.Type()] = fields
	}
	if len(fields) == 0 && v.NumField() > 0 {
		e.err = fmt.Errorf("a parameter cannot be of type %s, which has no exported field", v.Type())
	}
	// Through a nil embedded pointer, this is the zero Value, and so null.
	value := func(f field) reflect.Value {
		value, _ := v.FieldByIndexErr(f.index)
		return value
	}
	if depth > 0 {
		fields = slices.DeleteFunc(slices.Clone(fields), func(f field) bool { return f.omits(value(f)) })
	}
	e.counted(tagMap, len(fields))
	for _, field := range fields {
		e.text(tagText, field.name)
		e.value(value(field), depth+1)
	}
}

func (f field) omits(v reflect.Value) bool {
	switch kind := v.Kind(); {
	case kind == reflect.Invalid:
		return true
	case f.omitEmpty && (kind == reflect.Slice || kind == reflect.Map):
		return v.Len() == 0
	default:
		return (f.omitZero || f.omitEmpty && kind != reflect.Struct) && v.IsZero()
	}
}

func fieldsOf(t reflect.Type) (fields []field) {
	var closed []int // The latest field whose own fields are not the struct's.
	for _, f := range reflect.VisibleFields(t) {
		name, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		if closed != nil && slices.Equal(f.Index[:min(len(closed), len(f.Index))], closed) {
			continue
		}
		if f.Anonymous && name == "" && isStruct(f.Type) {
			continue
		}
		closed = f.Index
		if name == "" {
			name = f.Name
		}
		if f.IsExported() && name != "-" {
			fields = append(fields, field{name, f.Index, strings.Contains(options, "omitempty"), strings.Contains(options, "omitzero")})
		}
	}
	return fields
}

func isStruct(t reflect.Type) bool {
	return t.Kind() == reflect.Struct || t.Kind() == reflect.Pointer && isStruct(t.Elem())
}
