// Package sluicebox lets a Sluicebox transform be one plain function, from a Message to
// Statements.
//
//	func bikes(message *sluicebox.Message) ([]sluicebox.Statement, error) {
//		var bike Bike
//		err := message.JSON(&bike)
//		return sluicebox.One("MERGE (:Bike {serial: $serial})", bike), err
//	}
//
//	func init() { sluicebox.Export("bikes", bikes) }
//	func main() {}
//
// It is ordinary Go, so a unit test can call it. Log with log/slog, log or fmt.
package sluicebox

// A Statement is Cypher and its parameters. Keep the text fixed and pass values as parameters:
// they can never be read as Cypher, and statements with one text are written together.
type Statement struct {
	Query string
	// A map, a struct (whose json tags give the names), or nil. It is read when the function
	// returns.
	Params any
	// In a function over the batch, the message to blame if this fails.
	Message *Message
}

// Params is the usual map of parameters.
type Params = map[string]any

// One is the result of a function that makes a single statement.
func One(query string, params any) []Statement {
	return []Statement{{Query: query, Params: params}}
}

type function struct {
	name string
	// One of these is set.
	each  func(*Message) ([]Statement, error)
	batch func([]Message) ([]Statement, error)
}

var functions []function

// Export makes a function over one message a transform of this module. Call it in init. An
// error or a panic rejects the message.
func Export(name string, transform func(*Message) ([]Statement, error)) {
	functions = append(functions, function{name: name, each: transform})
}

// ExportBatch does the same for a function over the whole batch. To reject some messages and
// keep the rest, return the statements and, by errors.Join, errors from [Message.Reject].
func ExportBatch(name string, transform func([]Message) ([]Statement, error)) {
	functions = append(functions, function{name: name, batch: transform})
}
