package main

import "sluicebox"

const query = `MERGE (u:Customer {id: $u}) SET u.name = $name
MERGE (p:Product {id: $p}) SET p.title = $title
MERGE (u)-[b:BOUGHT]->(p) SET b.qty = $qty, b.at = $at`

type order struct {
	U     int64  `json:"u"`
	Name  string `json:"name"`
	P     int64  `json:"p"`
	Title string `json:"title"`
	Qty   int64  `json:"qty"`
	At    int64  `json:"at"`
}

func orders(message *sluicebox.Message) ([]sluicebox.Statement, error) {
	var bought order
	err := message.JSON(&bought)
	return sluicebox.One(query, &bought), err
}

func init() { sluicebox.Export("orders", orders) }

func main() {}
