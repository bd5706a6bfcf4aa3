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
	// As JSON, where the stream has decoded them by their schemas.
	DecodedKey, DecodedValue []byte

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

// Text gives the payload, which must be UTF-8, or the decoded value as JSON.
func (m *Message) Text() (string, error) {
	text, err := m.value()
	return string(text), err
}

// JSON reads the payload, or the decoded value, as encoding/json does. Where the target is any, a
// number becomes a [json.Number], which stays an integer or a float as a parameter.
func (m *Message) JSON(target any) error {
	text, err := m.value()
	if err != nil {
		return err
	}
	return m.read("payload", text, target)
}

// KeyJSON does the same for the key.
func (m *Message) KeyJSON(target any) error {
	switch {
	case m.DecodedKey != nil:
		return m.read("key", m.DecodedKey, target)
	case m.Key == nil:
		return m.Reject("the message has no key")
	}
	return m.read("key", m.Key, target)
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

func (m *Message) value() ([]byte, error) {
	switch {
	case m.DecodedValue != nil:
		return m.DecodedValue, nil
	case m.Payload == nil:
		return nil, m.Reject("the message is a tombstone; check its Payload before reading it")
	case !utf8.Valid(m.Payload):
		return m.Payload, m.Reject("the payload is not UTF-8 text")
	}
	return m.Payload, nil
}

func (m *Message) read(part string, text []byte, target any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(target); err != nil {
		return m.Reject("the %s is not the expected JSON: %w", part, err)
	}
	if len(bytes.TrimSpace(text[decoder.InputOffset():])) > 0 {
		return m.Reject("the %s is not the expected JSON: there is more after the value", part)
	}
	return nil
}
