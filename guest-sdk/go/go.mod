module sluicebox

go 1.27

require github.com/goccy/go-json v0.12.0
