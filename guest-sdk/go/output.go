package sluicebox

import (
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"strings"
	"unicode/utf8"
)

// output is all that a function made of a batch.
type output struct {
	queries    []string
	indexes    map[string]uint32
	statements []uint32
	origins    []int32
	parameters encoder
	rejections []rejection
}

// run applies the function. An error fails the whole batch.
func (f function) run(messages []Message) (*output, error) {
	out := &output{indexes: map[string]uint32{}}
	if f.batch != nil {
		return out, out.call(-1, func() ([]Statement, error) { return f.batch(messages) })
	}
	for i := range messages {
		err := out.call(int32(i), func() ([]Statement, error) { return f.each(&messages[i]) })
		if err != nil {
			return nil, err
		}
	}
	return out, nil
}

// call adds the result of one call, which is about the message origin, or -1 for the batch.
func (o *output) call(origin int32, transform func() ([]Statement, error)) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = o.fail(origin, fmt.Errorf("panic: %v%s", cause, stack()))
		}
	}()
	statements, err := transform()
	if err != nil {
		if err = o.fail(origin, err); err != nil || origin != -1 {
			return err
		}
	}
	for _, statement := range statements {
		if err := o.add(statement, origin); err != nil {
			return err
		}
	}
	return nil
}

func (o *output) add(statement Statement, origin int32) error {
	if statement.Message != nil {
		origin = statement.Message.index
	}
	parameters := encoder{bytes: o.parameters.bytes}
	if parameters.value(reflect.Indirect(reflect.ValueOf(statement.Params)), 0); parameters.err != nil {
		return o.fail(origin, parameters.err)
	}
	index, known := o.indexes[statement.Query]
	if !known {
		if !utf8.ValidString(statement.Query) {
			return o.fail(origin, errors.New("the query is not UTF-8 text"))
		}
		index = uint32(len(o.queries))
		o.indexes[statement.Query], o.queries = index, append(o.queries, statement.Query)
	}
	o.parameters = parameters
	o.statements, o.origins = append(o.statements, index), append(o.origins, origin)
	return nil
}

// fail notes an error as rejections, or returns it if no message is to blame.
func (o *output) fail(origin int32, err error) error {
	if _, is := errors.AsType[misconfigured](err); is {
		return err
	}
	if joined, is := err.(interface{ Unwrap() []error }); is && origin == -1 {
		for _, err := range joined.Unwrap() {
			if err := o.fail(origin, err); err != nil {
				return err
			}
		}
		return nil
	}
	if named, is := errors.AsType[rejection](err); is && origin == -1 {
		origin = named.message
	}
	if origin == -1 {
		return err
	}
	o.rejections = append(o.rejections, rejection{origin, err})
	return nil
}

// stack gives the transform's own frames of the panic under way.
func stack() string {
	var text strings.Builder
	callers := make([]uintptr, 32)
	frames := runtime.CallersFrames(callers[:runtime.Callers(0, callers)])
	for frame, more := frames.Next(); more; frame, more = frames.Next() {
		if owner, _, dotted := strings.Cut(frame.Function, "."); dotted && owner != "runtime" && owner != "sluicebox" {
			fmt.Fprintf(&text, "\n  at %s (%s:%d)", frame.Function, frame.File, frame.Line)
		}
	}
	return text.String()
}
