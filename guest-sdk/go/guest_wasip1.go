package sluicebox

// The component's side of the contract. These structs follow wit/transform.wit field by field.

import (
	"errors"
	"log/slog"
	"runtime/debug"
	"slices"
	"time"
	_ "time/tzdata" // There is no file to load a zone from.
	"unsafe"
)

type (
	column    struct{ bytes, lengths span }
	partition struct {
		source, topic span
		number        int32
	}
	arguments struct {
		name, partitions, partitionIndexes, offsets span
		ids                                         column
		timestamps                                  span
		keys, payloads                              column
		headerCounts                                span
		headerNames, headerValues                   column
		decodedKeys, decodedValues                  column
	}
	witFunction struct {
		name      span
		decodedAs uint32
	}
	witRejection struct {
		message int32
		reason  span
	}
	success struct {
		isFailure                    uint32
		queries, statements, origins span
		encoding                     uint32
		parameters, rejections       span
	}
	failure struct {
		isFailure, kind uint32
		reason          span
	}
)

const (
	encodingJSON, encodingPostcard = 0, 1
	kindFailed, kindMisconfigured  = 0, 1
)

//go:wasmimport sluicebox:transform/host@1.0.0 settings
func hostSettings(result unsafe.Pointer)

func init() {
	started = true
	var list span
	debug.SetGCPercent(gcOff)
	hostSettings(unsafe.Pointer(&list))
	pauseClock(false)
	for _, entry := range items[[2]span](list) {
		Settings[text(entry[0])] = text(entry[1])
	}
	slog.SetDefault(slog.New(newHostLog()))
}

//go:wasmexport sluicebox:transform/transform@1.0.0#functions
func listFunctions() uint32 {
	var list []witFunction
	for _, function := range functions {
		list = append(list, witFunction{lendText(function.name), encodingJSON})
	}
	return lend([]span{lend(list)}).address
}

//go:wasmexport sluicebox:transform/transform@1.0.0#apply
func apply(pointer unsafe.Pointer) uint32 {
	pauseClock(false)
	debug.SetGCPercent(gcPercent)
	defer debug.SetGCPercent(gcOff)
	given := (*arguments)(pointer)
	name := text(given.name)
	index := slices.IndexFunc(functions, func(f function) bool { return f.name == name })
	out, err := functions[index].run(given.messages())
	if err != nil {
		result := failure{1, kindFailed, lendText(err.Error())}
		if _, is := errors.AsType[misconfigured](err); is {
			result.kind = kindMisconfigured
		}
		return lend([]failure{result}).address
	}
	var queries []span
	for _, query := range out.queries {
		queries = append(queries, lendText(query))
	}
	var rejections []witRejection
	for _, rejected := range out.rejections {
		rejections = append(rejections, witRejection{rejected.message, lendText(rejected.Error())})
	}
	var list encoder
	list.counted(tagList, len(out.statements))
	return lend([]success{{
		0, lend(queries), lend(out.statements), lend(out.origins),
		encodingPostcard, lend(append(list.bytes, out.parameters.bytes...)), lend(rejections),
	}}).address
}

//go:wasmexport cabi_post_sluicebox:transform/transform@1.0.0#apply
func afterApply(uint32) { lent = nil }

// entries gives a column's entries, and then absent ones without end.
func (c column) entries() func() []byte {
	bytes, lengths := items[byte](c.bytes), items[int32](c.lengths)
	return func() (entry []byte) {
		if len(lengths) > 0 {
			if n := lengths[0]; n >= 0 {
				entry, bytes = bytes[:n:n], bytes[n:]
			}
			lengths = lengths[1:]
		}
		return entry
	}
}

func (a *arguments) messages() []Message {
	var blanks []Message
	for _, p := range items[partition](a.partitions) {
		blanks = append(blanks, Message{Source: text(p.source), Topic: text(p.topic), Partition: p.number})
	}
	id, key, payload := a.ids.entries(), a.keys.entries(), a.payloads.entries()
	name, value := a.headerNames.entries(), a.headerValues.entries()
	decodedKey, decodedValue := a.decodedKeys.entries(), a.decodedValues.entries()
	offsets, timestamps := items[int64](a.offsets), items[int64](a.timestamps)
	headerCounts := items[uint32](a.headerCounts)
	messages := make([]Message, len(offsets))
	for i, blank := range items[uint32](a.partitionIndexes) {
		m := &messages[i]
		*m = blanks[blank]
		m.index, m.Offset, m.ID, m.Key, m.Payload = int32(i), offsets[i], string(id()), key(), payload()
		m.DecodedKey, m.DecodedValue = decodedKey(), decodedValue()
		if timestamps[i] != -1 {
			m.Timestamp = time.UnixMilli(timestamps[i]).UTC()
		}
		for range headerCounts[i] {
			m.Headers = append(m.Headers, Header{string(name()), value()})
		}
	}
	return messages
}
