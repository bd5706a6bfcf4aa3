package main

import "sluicebox"

const query = "MERGE (b:Bike {serial: $serial}) MERGE (d:Dock {id: $dock}) MERGE (b)-[:SEEN_AT]->(d)"

type sighting struct {
	Serial string `json:"serial"`
	Dock   int64  `json:"dock"`
}

func bikes(message *sluicebox.Message) ([]sluicebox.Statement, error) {
	var seen sighting
	if err := message.JSON(&seen); err != nil {
		return nil, err
	}
	return sluicebox.One(query, seen), nil
}

func init() { sluicebox.Export("bikes", bikes) }

// Go requires it, but it never runs.
func main() {}
