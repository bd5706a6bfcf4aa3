package sluicebox

import (
	"reflect"
	"slices"
	"strings"
)

type field struct {
	name  string
	index []int
}

var structFields = map[reflect.Type][]field{}

// structure takes names from json tags. It ignores omitempty, since a statement needs each
// parameter that it names.
func (e *encoder) structure(v reflect.Value, depth int) {
	fields, known := structFields[v.Type()]
	if !known {
		fields = fieldsOf(v.Type())
		structFields[v.Type()] = fields
	}
	e.counted(tagMap, len(fields))
	for _, field := range fields {
		e.text(tagText, field.name)
		// Through a nil embedded pointer, this is the zero Value, and so null.
		value, _ := v.FieldByIndexErr(field.index)
		e.value(value, depth+1)
	}
}

func fieldsOf(t reflect.Type) (fields []field) {
	var closed []int // The latest field whose own fields are not the struct's.
	for _, f := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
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
			fields = append(fields, field{name, f.Index})
		}
	}
	return fields
}

func isStruct(t reflect.Type) bool {
	return t.Kind() == reflect.Struct || t.Kind() == reflect.Pointer && isStruct(t.Elem())
}
