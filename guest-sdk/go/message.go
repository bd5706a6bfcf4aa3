package sluicebox

import (
	"bytes"
	"fmt"
	"time"
	"unicode/utf8"

	// Several times as quick as encoding/json in Wasm, with the same behaviour and types.
	json "github.com/goccy/go-json"
)

// A Message is one message, as a transform sees it.
type Message struct {
	// Nil for a tombstone.
	Payload []byte
	// Nil if it has none.
	Key []byte
	// In order. A name may repeat.
	Headers []Header
	// "kafka", "pulsar" or "file".
	Source string
	// For a file, its name.
	Topic     string
	Partition int32
	// For a file, the line number. For Pulsar, how many messages were read before it.
	Offset int64
	// For Pulsar, the message id, as ledger:entry:index.
	ID string
	// In UTC. Zero if it has none, as for a line of a file.
	Timestamp time.Time

	index int32
}

// A Header has a nil Value if that is absent.
type Header struct {
	Name  string
	Value []byte
}

type rejection struct {
	message int32
	error
}

// Text gives the payload, which must be UTF-8.
func (m *Message) Text() (string, error) {
	return string(m.Payload), m.checkText()
}

// JSON reads the payload as encoding/json does. Where the target is any, a number becomes a
// [json.Number], which stays an integer or a float as a parameter.
func (m *Message) JSON(target any) error {
	if err := m.checkText(); err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(m.Payload))
	decoder.UseNumber()
	if err := decoder.Decode(target); err != nil {
		return m.Reject("the payload is not the expected JSON: %w", err)
	}
	if len(bytes.TrimSpace(m.Payload[decoder.InputOffset():])) > 0 {
		return m.Reject("the payload is not the expected JSON: there is more after the value")
	}
	return nil
}

// Header gives the value of the last header with this name, or nil.
func (m *Message) Header(name string) (value []byte) {
	for _, header := range m.Headers {
		if header.Name == name {
			value = header.Value
		}
	}
	return value
}

// Reject makes an error that names this message, as [fmt.Errorf] does.
func (m *Message) Reject(format string, arguments ...any) error {
	return rejection{m.index, fmt.Errorf(format, arguments...)}
}

func (m *Message) checkText() error {
	if m.Payload == nil {
		return m.Reject("the message is a tombstone; check its Payload before reading it")
	}
	if !utf8.Valid(m.Payload) {
		return m.Reject("the payload is not UTF-8 text")
	}
	return nil
}
