package sluicebox

import (
	"strings"
	"unsafe"
)

// A span is a list or a string, as the component model lays it out.
type span struct{ address, length uint32 }

// What the host holds the address of. The collector cannot see that, so it is kept here.
var lent []unsafe.Pointer

// The WASI adapter asks for its stack and its state before Go can allocate.
var (
	early     [2 << 16 / 8]uint64
	earlyUsed uint32
	started   bool
)

// A component cannot call out from realloc, but Go reads the clock as it allocates. While paused,
// the adapter answers with the time that it last read.
//
//go:wasmimport wasi_snapshot_preview1 adapter_monotonic_clock_set_paused
func pauseClock(paused bool)

// A collection reads the wall clock too, so the collector runs only within apply. Go's default
// of 100 would collect many times in each batch.
const gcPercent, gcOff = 400, -1

// The host only ever asks for new memory, aligned to at most 8.
//
//go:wasmexport cabi_realloc
func realloc(_, _, _, size uint32) unsafe.Pointer {
	words := (size + 7) / 8
	if !started {
		earlyUsed += words
		return unsafe.Pointer(&early[earlyUsed-words])
	}
	pauseClock(true)
	memory := unsafe.Pointer(unsafe.SliceData(make([]uint64, max(words, 1))))
	lent = append(lent, memory)
	return memory
}

func items[T any](s span) []T {
	return unsafe.Slice((*T)(unsafe.Add(nil, s.address)), s.length)
}

func text(s span) string {
	return string(items[byte](s))
}

func lend[T any](list []T) span {
	memory := unsafe.Pointer(unsafe.SliceData(list))
	lent = append(lent, memory)
	return span{uint32(uintptr(memory)), uint32(len(list))}
}

func lendText(text string) span {
	return lend([]byte(strings.ToValidUTF8(text, "\uFFFD")))
}
